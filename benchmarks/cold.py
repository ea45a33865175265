"""Timed runs that gain nothing from the runs before them."""

from collections.abc import Sequence
from dataclasses import replace

from benchmarks.room import Room
from splatscout_ros.mapping import crop
from splatscout_ros.models.mask import Mask
from splatscout_ros.perception.lifting.lifter import VotingLifter
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import Selection


def forget_images() -> None:
    """Drop the decoded photographs and depth that an earlier run has left."""
    crop._color.cache_clear()
    crop._depth.cache_clear()


def lift_from_nothing(room: Room, masks: Sequence[Mask]) -> Selection:
    forget_images()
    fresh = [Mask(replace(mask.crop), mask.pixels) for mask in masks]
    return VotingLifter()(Scene(room.snapshot, room.renderer), fresh)
