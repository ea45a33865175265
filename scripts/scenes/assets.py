"""Paths of meshes and textures inside the two asset wheels, which are never imported."""

from importlib.metadata import distribution
from pathlib import Path

_FOLDERS = {
    "gymnasium-robotics": "gymnasium_robotics/envs/assets/kitchen_franka/kitchen_assets",
    "robosuite": "robosuite/models/assets",
}


def asset_path(name: str) -> Path:
    """Locate `wheel:path/below/its/assets`."""
    wheel, _, relative = name.partition(":")
    return Path(str(distribution(wheel).locate_file(f"{_FOLDERS[wheel]}/{relative}")))
