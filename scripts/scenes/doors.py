"""Writes a room with varied doors: a rough scan, its labels, and a short scan after each of several moves."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from . import labels, truth
from .arrays import Floats, unit
from .benchmark import write_rough_scans
from .cameras import hand_held
from .caster import Caster
from .lighting import bake
from .moves import after_move, follow_up_folder
from .prop import Prop
from .rooms import furnished, generators
from .rough import RoughScan

SCAN_FRAMES, FOLLOW_UP_FRAMES = 100, 8
PAUSE_FRAMES = 20
"""Between the scan and a follow-up."""
RANGE_M, SIDESTEP_M = 1.0, 0.35
"""A follow-up passes this far in front of the panel, and this far to either side."""
EYE_HEIGHT_M = (1.0, 1.6)


class Filming:
    """A room with its light, and the rough camera that scans it."""

    def __init__(self, scene_id: str) -> None:
        """Build the room and plan its scan."""
        _, self.path_rng, _, _, self.rng = generators(scene_id)
        self.room = furnished(scene_id)
        self.scan = RoughScan.of(hand_held(self.room.scan, SCAN_FRAMES, self.path_rng), self.rng)
        self.caster = Caster(self.room.contents)
        self.light = bake(self.room.contents, self.caster)

    def revisit(self, paths: Mapping[Path, Floats], first: int, panel: str = "") -> None:
        """Film each of the (N, 4, 4) `paths` into a folder of its own, after the move of `panel` if one is named."""
        contents, caster, light = self.room.contents, self.caster, self.light
        if panel:
            contents, owner = after_move(contents, panel), panel.partition("/")[0]
            caster, light = Caster(contents), light.copy()
            light[truth.vertex_indices(contents, owner)] = bake(contents.only(owner), caster, contents)
        scans = {folder / "iphone": self.scan.revisit(poses, self.rng) for folder, poses in paths.items()}
        write_rough_scans(scans, contents, caster, light, self.rng, first)


def write_door_room(root: Path, scene_id: str) -> None:
    """Write one room under `root`, in the layout of the benchmark but without stills."""
    film, scene = Filming(scene_id), root / "data" / scene_id
    contents = film.room.contents
    labels.write_scans(scene / "scans", scene_id, contents)
    labels.write_partref(root / "partref", scene_id, film.room)
    write_rough_scans({scene / "iphone": film.scan}, contents, film.caster, film.light, film.rng)
    for panel in film.room.moved:
        path = _pass_by(contents, panel, film.path_rng)
        film.revisit({follow_up_folder(root, scene_id, panel): path}, SCAN_FRAMES + PAUSE_FRAMES, panel)


def _pass_by(room: Prop, panel: str, rng: np.random.Generator) -> Floats:
    """Give poses on a short line in front of a panel, which look between its middle and its pull."""
    part = room.only(panel)
    pull = Prop(tuple(piece for piece in part.pieces if piece.grip))
    assert pull.pieces[0].grip is not None
    target = (part.pieces[0].vertices.mean(axis=0) + pull.vertices.mean(axis=0)) / 2
    outwards = unit(-pull.pieces[0].grip.approach * (1, 1, 0))
    eyes = target + RANGE_M * outwards + np.outer((-SIDESTEP_M, SIDESTEP_M), np.cross(outwards, (0, 0, 1)))
    eyes[:, 2] = np.clip(target[2] + 0.4, *EYE_HEIGHT_M)
    low, high = room.vertices.min(axis=0) + 0.3, room.vertices.max(axis=0) - 0.3
    return hand_held([(eye.clip(low, high), target) for eye in eyes], FOLLOW_UP_FRAMES, rng)
