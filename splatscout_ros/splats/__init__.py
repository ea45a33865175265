"""The Gaussian set, its files and its renderer."""
