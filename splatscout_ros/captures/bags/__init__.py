"""Reads bags, in whatever state a recorder left them."""
