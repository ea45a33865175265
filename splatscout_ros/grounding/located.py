"""A failure that says where in the world another look could cure it."""

from collections.abc import Iterable

import numpy as np

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.perception.instance import Instance

CURABLE = Code.POOR_GEOMETRY, Code.UNSURE, Code.STALE
MARGINS = 0.25, 1.0, 3.0  # diagonals about a mask, in which depth is sought in turn


class LocatedError(GoalError):
    def __init__(self, code: Code, message: str, places: Iterable[Floats] = ()) -> None:
        super().__init__(code, message)
        self.places = tuple(places)
        """Each as (N, 3) points in the snapshot's world, the likeliest first."""


def place_of(instance: Instance) -> Floats:
    """(N, 3) points of it or, if the map holds none, its first mask at the depth that was measured about it."""
    if not instance.is_empty:
        return instance.points
    mask = instance.masks[0]
    keyframe, box = mask.crop.keyframe, mask.crop.to_keyframe(mask.box)
    for margin in MARGINS:
        around = box.padded(margin * box.diagonal).whole_pixels().intersection(keyframe.camera.intrinsics.box)
        if len(points := Crop(keyframe, around).foreground()):
            depth = float(np.median(keyframe.camera.project(points)[1]))
            return mask.crop.camera.surface(np.where(mask.pixels, depth, 0))
    return points
