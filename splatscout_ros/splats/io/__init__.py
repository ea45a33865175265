"""Splat and cloud files."""
