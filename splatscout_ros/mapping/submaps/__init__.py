"""The map in pieces the size of a room. Each moves as one, and is paged out while the camera is elsewhere."""
