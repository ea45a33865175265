"""Keeps the robot out of its own map: by its URDF, and by learning what moves with the camera."""
