"""Things over time: when two sightings are of one thing, and where it has moved."""
