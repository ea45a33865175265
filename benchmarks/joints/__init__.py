"""Joints against the truth: in generated rooms, and on real captures."""
