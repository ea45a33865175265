"""Photometric training. What trains needs a GPU; how its results enter the map, and its refusals, do not."""

import gc
import json
import subprocess
import sys
import threading
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import room
from support.scripted import scripted_scout

from splatscout_ros.captures import Correction
from splatscout_ros.errors import BadInputError, Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.mapping import background
from splatscout_ros.mapping.photometric import refinement
from splatscout_ros.mapping.photometric.seeds import colmap_points, seeds
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings
from splatscout_ros.splats.backends import cuda_fault
from splatscout_ros.splats.cpu.raster import CpuRaster
from splatscout_ros.splats.renderer import render
from splatscout_ros.splats.training.recipes import Trained

needs_gpu = pytest.mark.skipif(bool(cuda_fault()), reason=cuda_fault())
LIVE = Settings().updated({"training.live": True})


def textured(frame):
    """With a pattern on every surface, without which photographs say nothing of depth."""
    points = frame.camera.unproject(frame.camera.intrinsics.pixel_centres(), frame.depth)
    shade = 0.85 + 0.05 * np.sin(points @ [[70, 31, -45], [23, -83, 37], [-41, 19, 97]]).sum(axis=2, keepdims=True)
    return replace(frame, color=(frame.color * shade).astype(np.uint8))


def errors(scout, frame):
    """Mean colour error from 0 to 1, and median depth error in metres."""
    drawn, known = render(CpuRaster, scout.snapshot().gaussians, frame.camera), frame.depth > 0
    return np.abs(drawn.color - frame.color / 255)[known].mean(), np.median(np.abs(drawn.depth - frame.depth)[known])


def write_colmap(folder, frames):
    """A text model, whose points are a sample of the surface that the frames show."""
    (folder / "images").mkdir(parents=True)
    k, images, points = room.INTRINSICS, [], []
    for number, frame in enumerate(frames, 1):
        cv2.imwrite(str(folder / "images" / f"{frame.name}.png"), frame.color[..., ::-1])
        view = frame.camera.camera_from_world
        numbers = *Rotation.from_matrix(view[:3, :3]).as_quat(scalar_first=True), *view[:3, 3]
        images.append(f"{number} {' '.join(map(str, numbers))} 1 {frame.name}.png\n\n")
        sample = (np.random.default_rng(number).random(frame.depth.shape) < 0.004) & (frame.depth > 0)
        points += zip(frame.camera.surface(frame.depth, sample), frame.color[sample], strict=True)
    lines = [f"{n} {x} {y} {z} {r} {g} {b} 0.5{' 1 0' * (n % 3)}\n" for n, ((x, y, z), (r, g, b)) in enumerate(points)]
    (folder / "cameras.txt").write_text(f"1 PINHOLE {k.width} {k.height} {k.fx} {k.fy} {k.cx} {k.cy}\n")
    (folder / "images.txt").write_text("".join(images))
    (folder / "points3D.txt").write_text("# 3D point list\n" + "".join(lines))
    return folder


def run_map(source, output, *options):
    command = [sys.executable, "-m", "splatscout_ros", "map", source, "-o", output, "--json", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, json.loads(done.stdout)


@pytest.fixture
def scripted_training(monkeypatch):
    """In place of the GPU: all turns white, the first Gaussian is pruned and the second is split. Lists each step."""
    steps = []

    def train(start, keyframes, recipe, budget, seen):
        for _ in range(3):
            budget.between_steps(0.5)
            steps.append(time.monotonic())
        sources = np.array([1, *range(1, len(start))])
        return Trained(replace(start[sources], colors=np.ones((len(sources), 3))), sources, sources == 1, 3)

    monkeypatch.setattr(refinement, "train", train)
    monkeypatch.setattr("splatscout_ros.scout.require_cuda", lambda *_: None)
    monkeypatch.setattr(background, "PAUSE", 0.02)
    return steps


def once(action):
    waiting = [action]
    return lambda progress: waiting and waiting.pop()()


def test_refinement_keeps_ids_and_never_reuses_one(scripted_training):
    scout = scripted_scout(frames=room.frames(2))
    before = scout.snapshot()
    scout.refine(1)
    after = scout.snapshot()
    assert sorted(after.gaussians.ids) == [*sorted(before.gaussians.ids[2:]), before.next_id, before.next_id + 1]
    assert (after.next_id, after.revision) == (before.next_id + 2, before.revision + 1)
    assert after.gaussians.colors.min() == 1 > before.gaussians.colors.max()
    assert set(after.records["seen"]) == set(before.records["seen"])


def test_what_is_fused_during_refinement_stands(scripted_training):
    scout, plain = (scripted_scout(frames=room.frames(4)) for _ in range(2))
    later = room.frames(4, room.furniture(cube=False), first=10)
    scout.refine(1, once(lambda: [each.add(frame) for frame in later for each in (scout, plain)]))
    records, expected = scout.snapshot().records, plain.snapshot().records
    assert len(np.unique(records["id"])) == len(records)
    assert set(records["id"][records["id"] < plain.snapshot().next_id]) <= set(expected["id"])
    fresh, wanted = (np.sort(each[each["seen"] >= later[0].stamp], order="id") for each in (records, expected))
    assert len(fresh) > 1000
    assert np.array_equal(fresh, wanted)


def test_a_map_that_is_moved_or_reset_meanwhile_is_left_alone(scripted_training):
    scout = scripted_scout(frames=[replace(frame, map_from_odom=np.eye(4)) for frame in room.frames(2)])
    scout.refine(1, once(lambda: scout.add(Correction(pose.from_rotation(np.eye(3), (1, 0, 0))))))
    assert scout.snapshot().gaussians.colors.max() < 1
    scout.refine(1, once(scout.reset))
    assert scout.snapshot().size == 0


def test_refinement_waits_for_a_goal(scripted_training):
    scout, begun = scripted_scout(frames=room.frames(2)), threading.Event()
    scout.tools.policy.hang_seconds = 0.5
    goal = threading.Thread(target=scout.ground, args=("hang", lambda progress: begun.set()))
    started = time.monotonic()
    goal.start()
    assert begun.wait(30)
    scout.refine(1)
    goal.join()
    assert scripted_training[0] - started >= 0.5


def test_a_live_map_is_refined_once_until_it_changes_and_the_thread_ends_with_it(scripted_training):
    scout = scripted_scout(LIVE, room.frames(8))
    revision, before = scout.snapshot().revision, set(threading.enumerate())
    scout.prepare()
    (thread,) = (each for each in set(threading.enumerate()) - before if each.name == "splatscout-refinement")
    deadline = time.monotonic() + 30
    while scout.snapshot().revision == revision and time.monotonic() < deadline:
        time.sleep(0.02)
    time.sleep(0.2)
    assert scout.snapshot().revision == revision + 1
    del scout
    gc.collect()
    thread.join(10)
    assert not thread.is_alive()


def test_live_refinement_without_a_gpu_is_refused():
    with pytest.raises(BadInputError, match=r"training\.live needs an NVIDIA GPU"):
        scripted_scout(LIVE.updated({"compute.device": "cpu"})).prepare()


def test_seeds_lie_in_the_plane_of_their_points(tmp_path):
    points, colors = colmap_points(write_colmap(tmp_path, room.frames(4)))
    start = seeds(np.vstack([points, points[:5], [np.nan] * 3]), np.vstack([colors, colors[:6]]), 10**6)
    assert len(start) == len(points)
    wall = (np.abs(start.means[:, 1] - 1.3) < 1e-3) & (np.abs(start.means[:, 0]) > 0.5) & (start.means[:, 2] > 0.3)
    assert np.median(np.abs(start.normals[wall, 1])) > 0.999
    np.testing.assert_allclose(np.median(start.colors[wall], axis=0) * 255, (200, 200, 195), atol=0.1)
    assert len(seeds(points, colors, 100)) == 100


def test_binary_and_text_points_agree(tmp_path):
    pycolmap = pytest.importorskip("pycolmap")
    model = pycolmap.synthesize_dataset(pycolmap.SyntheticDatasetOptions())
    tables = []
    for name, write in (("text", model.write_text), ("binary", model.write_binary)):
        (tmp_path / name).mkdir()
        write(tmp_path / name)
        tables.append(np.unique(np.hstack(colmap_points(tmp_path / name)), axis=0))
    assert len(tables[0]) == model.num_points3D() > 0
    np.testing.assert_allclose(*tables)


@pytest.mark.parametrize(("text", "message"), [("# none\n", "has 0 points"), ("1 2 three\n", "expected ID X Y Z")])
def test_unusable_points_are_refused(tmp_path, text, message):
    (tmp_path / "points3D.txt").write_text(text)
    with pytest.raises(BadInputError, match=message):
        seeds(*colmap_points(tmp_path), 100)


def test_without_a_gpu_a_capture_with_no_depth_is_told_what_it_needs(tmp_path):
    source = write_colmap(tmp_path / "scene", room.frames(2))
    status, result = run_map(source, tmp_path / "a.map", "--set", "compute.device=cpu")
    assert status == 2
    assert all(words in result["message"] for words in ("has no depth", "--splat", "NVIDIA GPU"))
    assert not (tmp_path / "a.map").exists()


@needs_gpu
def test_a_colmap_capture_is_trained_into_a_map_that_grounds(tmp_path):
    frames = [textured(frame) for frame in room.frames(25)]
    held_out = frames.pop(12)
    status, _ = run_map(
        write_colmap(tmp_path / "scene", frames),
        tmp_path / "a.map",
        "--keep-all-frames",
        "--set",
        "training.seconds=20",
    )
    assert status == 0
    scout = scripted_scout()
    scout.load(tmp_path / "a.map")
    color, depth = errors(scout, held_out)
    assert color < 0.02
    assert depth < 0.01
    assert len(np.unique(scout.snapshot().gaussians.ids)) == scout.snapshot().size
    outcome = scout.ground("cube")
    assert outcome.code == Code.NONE, outcome.message
    (part,) = outcome.parts
    assert np.linalg.norm(part.pose[:3, 3] - room.CUBE_CENTRE) < 0.03


@needs_gpu
def test_a_scannetpp_scene_is_trained_from_its_mesh(test_data, tmp_path):
    pytest.importorskip("embreex")
    scene, options = next((test_data / "scannetpp-tiny/data").iterdir()), ("--stream", "dslr", "--train")
    status, result = run_map(scene, tmp_path / "a.map", *options, "--set", "training.seconds=5", "--refine", "1")
    assert status == 0, result
    assert Scout.open(tmp_path / "a.map").snapshot().size == result["gaussians"] > 100


@needs_gpu
def test_refinement_improves_an_unseen_view_and_keeps_the_part_in_place():
    frames = [textured(frame) for frame in room.frames(13)]
    held_out = frames.pop(6)
    scout = scripted_scout(frames=frames)
    before, (fused,) = errors(scout, held_out), scout.ground("handle").parts
    scout.refine(4)
    after, (refined,) = errors(scout, held_out), scout.ground("handle").parts
    assert after[0] < 0.8 * before[0]
    assert after[1] < 0.001
    assert np.linalg.norm(refined.pose[:3, 3] - fused.pose[:3, 3]) < 0.003


@needs_gpu
def test_refinement_keeps_a_thing_that_most_keyframes_were_taken_without():
    frames = room.frames(12, room.furniture(cube=False)) + room.frames(2, first=20)
    scout = scripted_scout(Settings().updated({"map.keep_all_frames": True}), frames)
    scout.refine(3)
    drawn = render(CpuRaster, scout.snapshot().gaussians, frames[-1].camera)
    cube = (frames[-1].color == room.GREEN).all(axis=2)
    kept = (np.abs(drawn.color[cube] * 255 - room.GREEN).max(axis=1) < 40).mean()
    assert kept > 0.85


@needs_gpu
def test_goals_and_frames_are_served_while_a_live_map_is_refined():
    scout = scripted_scout(LIVE.updated({"training.round_seconds": 2, "map.keep_all_frames": True}), room.frames(10))
    scout.prepare()
    deadline, goals = time.monotonic() + 60, 0
    while np.ptp(scout.snapshot().gaussians.opacities) == 0:  # fusion makes all alike
        assert time.monotonic() < deadline
        scout.add(room.frames(1, first=20 + goals)[0])
        (part,) = scout.ground("handle").parts
        assert np.linalg.norm(part.pose[:3, 3] - room.HANDLE_BOX_CENTRE) < 0.005
        goals += 1
        time.sleep(0.2)
    assert goals > 3


@needs_gpu
def test_a_full_gpu_is_an_error_code_and_the_map_survives():
    import torch

    scout = scripted_scout(frames=room.frames(4))
    size = scout.snapshot().size
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6)
    hoard = []
    try:
        with pytest.raises(torch.OutOfMemoryError):  # what is left in blocks that are already reserved
            hoard.extend(torch.empty(1 << 17, device="cuda") for _ in range(1 << 20))
        assert scout.ground("handle").code == Code.OUT_OF_MEMORY
        with pytest.raises(GoalError) as caught:
            scout.refine(1)
        assert caught.value.code == Code.OUT_OF_MEMORY
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert scout.snapshot().size == size
    assert scout.ground("handle").code == Code.NONE
