"""Furniture and things at true size, in metres. Each faces -Y and stands on Z = 0."""
