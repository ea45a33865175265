"""Whether a part's pose is good enough to grasp it by. docs/planners.md has the method and the figures."""
