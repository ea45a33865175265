"""A failure that says where in the world another look could cure it."""

from collections.abc import Iterable

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.perception.instance import Instance

CURABLE = Code.POOR_GEOMETRY, Code.UNSURE, Code.STALE


class LocatedError(GoalError):
    def __init__(self, code: Code, message: str, places: Iterable[Floats] = ()) -> None:
        super().__init__(code, message)
        self.places = tuple(places)
        """Each as (N, 3) points in the snapshot's world, the likeliest first."""


def place_of(instance: Instance) -> Floats:
    """(N, 3) points of it or, if the map holds none, of what its first view measured thereabouts."""
    if not instance.is_empty:
        return instance.points
    crop, box = instance.masks[0].crop, instance.masks[0].box
    around = crop.to_keyframe(box.padded(box.diagonal / 4)).whole_pixels()
    return Crop(crop.keyframe, around.intersection(crop.keyframe.camera.intrinsics.box)).foreground()
