"""Whether a result is enough to open a drawer or a door, or to move a thing. docs/grasps.md has the method."""
