"""The seeded generator of the demo kitchen and the benchmark rooms (see docs/rooms.md)."""
