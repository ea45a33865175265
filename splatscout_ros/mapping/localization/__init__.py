"""Keeps the map true while the robot's localiser corrects, loses and recovers its pose. docs/maps.md has the cases."""
