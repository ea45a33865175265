"""A map on disk: one safetensors file, so it holds data and no code. docs/maps.md describes the format."""

from splatscout_ros.mapping.store.loading import load_map
from splatscout_ros.mapping.store.saving import check_target, is_unchanged, save_map

__all__ = ["check_target", "is_unchanged", "load_map", "save_map"]
