"""What an arm can do with a part: grasps, opening paths, places, and where to look from."""
