"""A run's figures, tables and images."""
