"""Cameras, poses and frames. docs/conventions.md fixes the axes and units."""
