"""The node: its lifecycle, action, services and the threads behind them."""
