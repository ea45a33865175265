"""Detail, cost and memory in a building, against those in one room."""
