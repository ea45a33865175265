"""Photometric training of Gaussians."""
