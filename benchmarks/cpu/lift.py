"""Lifts a handle from 12 true masks, in the product's crops and in whole frames. Each lift starts with nothing kept."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np

from benchmarks.cold import lift_from_nothing
from benchmarks.cpu.rooms import SIZES, VGA, room_of
from benchmarks.room import INTRINSICS, Room, likeness
from benchmarks.timing import Clock, heading, millions, ms, row, timed, timed_once
from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.mask import Mask
from splatscout_ros.perception.scene import Scene

SAME_IOU = 0.9


class WholeFrame(Crop):
    """At the photograph's own size, where a `Crop` of all of it would lose detail."""

    @property
    def zoom(self) -> float:
        return 1.0


def table(clock: Clock) -> bool:
    heading("Frame", "Gaussians", "Mask, of the frame", "Whole frames", "Crops", "Times faster", "IoU of the two")
    ious = [_compare(room_of(size, lens), clock) for lens, size in product((VGA, INTRINSICS), SIZES)]
    return min(ious) >= SAME_IOU


def _compare(room: Room, clock: Clock) -> float:
    whole = _masks(room, [WholeFrame.whole(keyframe) for keyframe in room.snapshot.keyframes[::2]])
    cropped = _masks(room, [Crop.around(mask.crop.keyframe, Box.around_mask(mask.pixels)) for mask in whole])
    ours, answer = timed(partial(lift_from_nothing, room, cropped), clock, runs=3)
    base, base_answer = timed_once(partial(lift_from_nothing, room, whole), clock)
    iou = likeness(Scene(room.snapshot, room.renderer), answer, base_answer)
    case = "{}x{}".format(*whole[0].crop.size), millions(room.snapshot.size)
    row(
        *case, f"{np.mean([mask.pixels for mask in whole]):.1%}", ms(base), ms(ours), f"{base / ours:.1f}", f"{iou:.3f}"
    )
    return iou


def _masks(room: Room, crops: Sequence[Crop]) -> list[Mask]:
    return list(map(Mask, crops, room.masks("handle", [crop.camera for crop in crops])))
