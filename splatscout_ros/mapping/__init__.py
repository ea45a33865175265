"""Keyframes, fusion, change and the map store."""
