"""Writes a room with varied doors: a rough scan, its labels, and a short scan after each of several moves."""

from pathlib import Path

import numpy as np

from . import labels, truth
from .arrays import Floats, unit
from .benchmark import write_rough_scan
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


def write_door_room(root: Path, scene_id: str) -> None:
    """Write one room under `root`, in the layout of the benchmark but without stills."""
    _, path_rng, _, _, rng = generators(scene_id)
    room, scene = furnished(scene_id), root / "data" / scene_id
    contents, caster = room.contents, Caster(room.contents)
    light, scan = bake(contents, caster), RoughScan.of(hand_held(room.scan, SCAN_FRAMES, path_rng), rng)
    labels.write_scans(scene / "scans", scene_id, contents)
    labels.write_partref(root / "partref", scene_id, room)
    write_rough_scan(scene / "iphone", contents, caster, light, scan, rng)
    for panel in room.moved:
        moved, owner = after_move(contents, panel), panel.partition("/")[0]
        caster, relit = Caster(moved), light.copy()
        relit[truth.vertex_indices(moved, owner)] = bake(moved.only(owner), caster, moved)
        again = scan.revisit(_pass_by(contents, panel, path_rng), rng)
        folder = follow_up_folder(root, scene_id, panel) / "iphone"
        write_rough_scan(folder, moved, caster, relit, again, rng, SCAN_FRAMES + PAUSE_FRAMES)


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
