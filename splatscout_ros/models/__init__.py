"""Pretrained models behind small protocols. They take images and text, and know nothing of maps."""
