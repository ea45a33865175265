"""How drawers and doors move: judged from their shape, or fitted to a motion."""
