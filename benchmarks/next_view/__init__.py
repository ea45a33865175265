"""Whether one suggested view turns a refusal into a right answer. docs/next-view.md has the method and the figures."""
