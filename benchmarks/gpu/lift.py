"""Lifts one thing from 24 true masks. Each side starts with the map on the device and its masks where it keeps them."""

from collections.abc import Sequence

import numpy as np
import torch

from benchmarks.cold import lift_from_nothing
from benchmarks.gpu.baseline import Autograd, timed_on_device
from benchmarks.room import NEAR_VIEWS, Room, likeness
from benchmarks.timing import heading, ms, row
from splatscout_ros.geometry.arrays import Ints
from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.mask import Mask
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import Selection
from splatscout_ros.splats.renderer import Renderer

SIZES = 1_000_000, 4_000_000


def table(renderer: Renderer) -> None:
    heading(
        "Gaussians", "Mask, of the frame", "Method", "Time", "Times faster", "IoU with the baseline", "With the truth"
    )
    for size in SIZES:
        room = Room(size, NEAR_VIEWS, renderer)
        for thing in ("handle", "cabinet"):
            _compare(room, thing)


def _compare(room: Room, thing: str) -> None:
    keyframes, scene = room.snapshot.keyframes, Scene(room.snapshot, room.renderer)
    cameras = [keyframe.camera for keyframe in keyframes]
    whole = room.masks(thing, cameras)
    crops = [Crop.around(keyframe, Box.around_mask(pixels)) for keyframe, pixels in zip(keyframes, whole, strict=True)]
    masks = list(map(Mask, crops, room.masks(thing, [crop.camera for crop in crops])))
    autograd, on_device = Autograd(scene.gaussians, tuned=True), [torch.from_numpy(mask).cuda() for mask in whole]

    def selected(rows: Ints) -> Selection:
        return Selection.of_rows(scene.gaussians, rows)

    base, base_rows = timed_on_device(lambda: autograd.lift(cameras, on_device))
    same, same_rows = timed_on_device(lambda: _same_rule(scene, masks))
    results = {
        "Tuned autograd baseline": (base, selected(base_rows)),
        "Its rule on our renderer": (same, selected(same_rows)),
        "The product's Lifter": timed_on_device(lambda: lift_from_nothing(room, masks)),
    }
    case = f"{len(scene.gaussians) / 1e6:.0f}M", f"{np.mean(whole):.1%}"
    for name, (seconds, answer) in results.items():
        ious = (likeness(scene, answer, selected(rows)) for rows in (base_rows, np.flatnonzero(room.members(thing))))
        row(*case, name, ms(seconds), f"{base / seconds:.1f}", *(f"{value:.3f}" for value in ious))


def _same_rule(scene: Scene, masks: Sequence[Mask]) -> Ints:
    """The baseline's sums, through the renderer interface and in the product's crops."""
    balance = np.zeros(len(scene.gaussians), np.float32)
    for mask in masks:
        raster = scene.renderer(scene.gaussians, mask.crop.camera)
        signs = mask.pixels[..., None] * np.float32(2) - 1
        np.add.at(balance, raster.rows, raster.accumulate(signs)[:, 0] / np.float32(mask.crop.zoom**2))
    return np.flatnonzero(balance > 0)
