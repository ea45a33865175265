"""Writes rooms as a ScanNet++ download with PartRef labels."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from shutil import copytree, ignore_patterns

import numpy as np

from . import labels, rough, sensor, stills, streams
from .arrays import Floats
from .cameras import RGBD_CAMERA, Pinhole, hand_held
from .caster import Caster
from .files import write_json, write_lines
from .lighting import bake
from .painter import paint_views
from .prop import Prop
from .rooms import ROOMS, generators

SCAN_FRAMES = 128
TRAIN_STILLS = 8
SMALL_DEPTH = Pinhole(256, 192, RGBD_CAMERA.focal * 256 / RGBD_CAMERA.width)
"""The depth camera of ScanNet++'s iPhone, over the same field as the colour."""
FLOOR_PX, LEAST_TEST_FRAMES = 300, 2


def write_benchmark(root: Path, small_root: Path, rough_root: Path, scene_ids: Sequence[str]) -> Iterator[str]:
    """Write each room under `root`, with 256x192 depth under `small_root`, and with a rough scan under `rough_root`.

    Yields its id when done.
    """
    for count, scene_id in enumerate(scene_ids, 1):
        small_depth = _write_room(root, rough_root, scene_id)
        write_lines(root / "partref" / "scenes.txt", scene_ids[:count])
        write_lines(root / "splits" / "nvs_sem_val.txt", scene_ids[:count])
        for folder in (f"data/{scene_id}", "partref", "splits"):
            copytree(root / folder, small_root / folder, dirs_exist_ok=True)
            copytree(root / folder, rough_root / folder, ignore=ignore_patterns("iphone"), dirs_exist_ok=True)
        (small_root / "data" / scene_id / "iphone" / "depth.bin").write_bytes(small_depth)
        yield scene_id


def _write_room(root: Path, rough_root: Path, scene_id: str) -> bytes:
    """Write one room and its rough scan, and return the contents of its small `depth.bin`."""
    layout_rng, path_rng, stills_rng, noise_rng, rough_rng = generators(scene_id)
    room = ROOMS[scene_id](layout_rng)
    contents, scene = room.contents, root / "data" / scene_id
    caster = Caster(contents)
    targets = sorted({target for query in room.queries for target in query.targets})
    scan = hand_held(room.scan, SCAN_FRAMES, path_rng)
    tests = stills.choose_test_poses(contents, caster, targets, scan, stills_rng)
    _require_visible(contents, caster, targets, tests)

    light = bake(contents, caster)
    reported = np.array([sensor.noisy_pose(pose, noise_rng) for pose in scan])
    streams.write_iphone(scene / "iphone", paint_views(contents, light, RGBD_CAMERA, scan), reported)
    _write_true_poses(scene / "iphone", scan)
    full, small = zip(*(_depth_records(contents, caster, pose, noise_rng) for pose in scan), strict=True)
    (scene / "iphone" / "depth.bin").write_bytes(b"".join(full))
    poses = np.concatenate([scan[:: SCAN_FRAMES // TRAIN_STILLS], tests])
    stems = streams.write_dslr(scene / "dslr", paint_views(contents, light, stills.DSLR, poses), poses, TRAIN_STILLS)
    write_lines(root / "partref" / "test_frames" / f"{scene_id}.txt", stems)
    labels.write_scans(scene / "scans", scene_id, contents)
    labels.write_partref(root / "partref", scene_id, room)
    rough_scan = rough.RoughScan.of(scan, rough_rng)
    write_rough_scans({rough_root / "data" / scene_id / "iphone": rough_scan}, contents, caster, light, rough_rng)
    return b"".join(small)


def write_rough_scans(
    scans: Mapping[Path, rough.RoughScan],
    room: Prop,
    caster: Caster,
    light: Floats,
    rng: np.random.Generator,
    first: int = 0,
) -> None:
    """Write each scan into its `iphone/` folder, stamped as if `first` frames had gone before."""
    poses = np.concatenate([scan.colour_poses() for scan in scans.values()])
    with closing(paint_views(room, light, RGBD_CAMERA, poses)) as pictures:
        for folder, scan in scans.items():
            streams.write_iphone(folder, scan.exposed(islice(pictures, len(scan.true))), scan.reported, first)
            _write_true_poses(folder, scan.colour_poses())
            records = (_depth_records(room, caster, pose, rng, rough.DEPTH_SCALE)[0] for pose in scan.true)
            (folder / "depth.bin").write_bytes(b"".join(records))


def _write_true_poses(folder: Path, poses: Floats) -> None:
    write_json(folder / "true_poses.json", {f"frame_{n:06d}": pose.tolist() for n, pose in enumerate(poses)})


def _require_visible(room: Prop, caster: Caster, targets: list[str], tests: Floats) -> None:
    members = stills.membership(room, targets)
    counts = np.array([stills.pixel_counts(members, caster.view(stills.DSLR, pose)[1]) for pose in tests])
    hidden = np.array(targets)[(counts >= FLOOR_PX).sum(axis=0) < LEAST_TEST_FRAMES]
    if hidden.size:
        raise ValueError(f"too few test frames show {', '.join(hidden)}")


def _depth_records(
    room: Prop, caster: Caster, pose: Floats, rng: np.random.Generator, scale: float = 1.0
) -> list[bytes]:
    """Measure one frame at both sizes. The small one loses the same places at edges as the large one."""
    depthless = np.array([piece.material.depthless for piece in room.pieces])
    views = [caster.view(camera, pose) for camera in (RGBD_CAMERA, SMALL_DEPTH)]
    dropped = sensor.edge_dropouts(views[0][0], rng)
    records = []
    for depth, pieces in views:
        nearest = (((np.arange(n) + 0.5) * m / n).astype(int) for n, m in zip(depth.shape, dropped.shape, strict=True))
        lost = dropped[np.ix_(*nearest)] | depthless[pieces]
        records.append(streams.depth_record(np.where(lost, 0, scale * sensor.noisy_depth(depth, rng))))
    return records
