"""Planes, axes and boxes."""
