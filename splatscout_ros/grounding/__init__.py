"""The closed loop: goals, budgets, the trace and the two policies."""
