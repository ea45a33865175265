from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry import pose
from splatscout_ros.perception.shape.axes import BoxConfig, fit_box
from splatscout_ros.splats.cloud import Cloud

X, Y, Z = np.eye(3)


def cloud(points, normals):
    normals = np.broadcast_to(normals, points.shape).reshape(-1, 3)
    points = points.reshape(-1, 3)
    noise = np.random.default_rng(0).normal(0, 0.0005, points.shape)
    return Cloud((points + noise).astype("f4"), np.zeros(points.shape, np.uint8), normals.astype("f4"))


def sheet(centre, u, v, half=0.12):
    a, b = np.meshgrid(*[np.arange(-half, half, 0.003)] * 2)
    return cloud(centre + a[..., None] * u + b[..., None] * v, np.cross(u, v))


def tube(path, across, radius):
    """Rings about an (N, 3) path that stays at right angles to `across`."""
    side = np.cross(pose.unit(np.gradient(path, axis=0)), across)[:, None]
    angles = np.linspace(0, 2 * np.pi, max(int(radius * 2500), 12), endpoint=False)[:, None]
    normals = np.cos(angles) * across + np.sin(angles) * side
    return cloud(path[:, None] + radius * normals, normals)


def line(start, end):
    return np.linspace(start, end, int(np.linalg.norm(np.subtract(end, start)) / 0.002))


ARC = np.linspace(-np.pi / 2, np.pi / 2, 45)[:, None]
DRAWER, MUG = sheet(0.035 * Y, X, Z), tube(line(0.04 * X - 0.05 * Z, 0.04 * X + 0.05 * Z), X, 0.04)
MUG_HANDLE = tube(0.03 * (np.sin(ARC) * Z - np.cos(ARC) * X), Y, 0.005)
POT = tube(line(0.1 * X - 0.1 * Z, 0.1 * X + 0.02 * Z), X, 0.1)
LOOP = np.array([(0.008, -0.04, 0), (-0.03, -0.04, 0), (-0.03, 0.04, 0), (-0.005, 0.04, 0)])
SHAPES = {
    "bar": (tube(line(-0.08 * X, 0.08 * X), Z, 0.006), DRAWER, Y, X),
    "upright bar": (tube(line(-0.08 * Z, 0.08 * Z), X, 0.006), DRAWER, Y, Z),
    "knob": (tube(line(0.01 * Y, 0.033 * Y), X, 0.016), DRAWER, Y, None),
    "mug handle": (
        MUG_HANDLE,
        Cloud.concatenate([MUG, sheet(-0.05 * Z, X, Y)]),
        X,
        Z,
    ),
    "mug handle whose hole is filled in": (
        Cloud.concatenate([MUG_HANDLE, *(sheet(rise * Z - 0.012 * X, X, Z, 0.012) for rise in (-0.01, 0.01))]),
        Cloud.concatenate([MUG, sheet(-0.05 * Z, X, Y)]),
        X,
        Z,
    ),
    "loop on a pot that is seen from one side": (
        Cloud.concatenate([tube(line(a, b), Z, 0.005) for a, b in pairwise(LOOP)]),
        POT[POT.points[:, 1] < -0.015],
        X,
        Y,
    ),
    "kettle handle": (tube(0.08 * (np.sin(ARC) * X + np.cos(ARC) * Z), Y, 0.005), sheet(-0.002 * Z, X, Y), -Z, X),
    "pan handle": (
        tube(line(-0.16 * X + 0.03 * Z, 0.03 * Z), Z, 0.01),
        Cloud.concatenate([MUG, sheet(-0.05 * Z, X, Y)]),
        -Z,
        X,
    ),
    "square panel": (sheet(0 * X, X, Z, 0.08), sheet(0.002 * Y, X, Z), Y, None),
}


@pytest.mark.parametrize("name", SHAPES)
@settings(max_examples=4)
@given(heading=st.floats(0, 360))
def test_axes_come_from_the_carrier_whichever_way_it_faces(name, heading):
    part, around, approach, long_axis = SHAPES[name]
    turn = pose.from_rotation(Rotation.from_euler("z", heading, degrees=True).as_matrix(), (1, 2, 3))
    box = fit_box(part.transformed(turn), around.transformed(turn), pose.apply(turn, np.array([-0.3, -0.8, 0.4])))
    axes = turn[:3, :3].T @ box.pose[:3, :3]
    assert np.linalg.det(axes) == pytest.approx(1)
    assert box.approach_valid
    assert axes[:, 2] @ approach > np.cos(np.radians(5))
    assert box.long_axis_valid == (long_axis is not None)
    assert long_axis is None or abs(axes[:, 0] @ long_axis) > np.cos(np.radians(5))
    assert box.size.min() >= 0.002


def test_a_bars_box_reaches_its_drawer():
    box = fit_box(*SHAPES["bar"][:2], -Y)
    np.testing.assert_allclose(box.size, [0.16, 0.012, 0.041], atol=0.003)


def test_a_thing_that_nothing_carries_has_no_approach():
    assert not fit_box(SHAPES["bar"][0], DRAWER[:0], -Y).approach_valid


@settings(max_examples=4)
@given(heading=st.floats(0, 360))
def test_a_cupboard_seen_on_two_sides_gets_an_upright_box(heading):
    sides = [sheet(-0.12 * Y + z * Z, X, Z) for z in (0, 0.24)] + [sheet(0.12 * X + 0.1 * Z, Y, Z)]
    turn = pose.from_rotation(Rotation.from_euler("z", heading, degrees=True).as_matrix(), (0, 0, 0))
    part, wall = Cloud.concatenate(sides).transformed(turn), sheet(0.14 * Y + 0.1 * X, X, Z, 0.03).transformed(turn)
    box = fit_box(part, wall, pose.apply(turn, np.array([0.8, -0.8, 0.6])))
    assert np.abs(turn[:3, :3].T @ box.pose[:3, :3]).max(axis=0).min() > np.cos(np.radians(2))


@settings(max_examples=6)
@given(heading=st.floats(0, 360))
def test_two_equal_sides_of_a_fridge_are_not_boxed_along_their_diagonal(heading):
    sides = [sheet(centre + z * Z, u, Z, 0.3) for centre, u in ((-0.3 * Y, X), (0.3 * X, Y)) for z in (0, 0.6)]
    turn = pose.from_rotation(Rotation.from_euler("z", heading, degrees=True).as_matrix(), (0, 0, 0))
    part = Cloud.concatenate(sides)[::7].transformed(turn)
    box = fit_box(part, part[:0], pose.apply(turn, np.array([2, -1.8, 0.6])))
    assert np.abs(turn[:3, :3].T @ box.pose[:3, :3]).max(axis=0).min() > np.cos(np.radians(2))


def test_a_label_beside_an_edge_is_met_by_its_face():
    label = sheet(0 * X, X, Z, 0.02)
    box = fit_box(label, tube(line(0.035 * X - 0.05 * Z, 0.035 * X + 0.05 * Z), X, 0.012), -Y)
    assert box.pose[1, 2] > np.cos(np.radians(5))


def test_on_a_rough_door_the_approach_is_into_the_door():
    rng = np.random.default_rng(0)
    normals = pose.unit(DRAWER.normals + rng.normal(0, 1.0, DRAWER.normals.shape)).astype("f4")
    door = Cloud(DRAWER.points + rng.normal(0, 0.003, DRAWER.points.shape).astype("f4"), DRAWER.colors, normals)
    curtain = sheet(0.02 * Y - 0.012 * Z, X, pose.unit(Y - Z), 0.012)
    box = fit_box(SHAPES["bar"][0], Cloud.concatenate([door, curtain]), -Y + Z, 0.007)
    assert box.approach_valid
    assert box.pose[1, 2] > np.cos(np.radians(3))


@pytest.mark.parametrize("height", [0.025, 0.03, 0.05])
@pytest.mark.parametrize("slope", [8, 14, 25])
@settings(max_examples=4)
@given(heading=st.floats(0, 360))
def test_a_sloping_pan_handle_is_boxed_along_its_slope(slope, height, heading):
    """It leaves the pan at that height above the counter."""
    along = np.sin(np.radians(slope)) * Z - np.cos(np.radians(slope)) * X
    root, downwards = 0.01 * Z, np.cross(along, Y)
    whole = tube(line(root, root + 0.16 * along), Y, 0.01)
    handle = whole[whole.normals @ downwards < 0.5]  # no camera sees its underside
    foot = root - height * Z
    pan = Cloud.concatenate([tube(line(0.12 * X + foot, 0.12 * X + 0.02 * Z), X, 0.12), sheet(foot, X, Y, 0.2)])
    turn = pose.from_rotation(Rotation.from_euler("z", heading, degrees=True).as_matrix(), (0, 0, 0))
    box = fit_box(handle.transformed(turn), pan.transformed(turn), pose.apply(turn, np.array([-0.3, -0.8, 0.6])))
    found = turn.T @ box.pose
    assert box.approach_valid
    assert np.linalg.norm(found[:3, 3] - root - 0.08 * along) < 0.01
    assert min(abs(found[:3, 0] @ along), found[:3, 2] @ downwards) > np.cos(np.radians(10))
    np.testing.assert_allclose(box.size, [0.16, 0.02, 0.02], atol=0.01)


def test_a_taps_lever_is_not_carried_by_a_facet_of_the_tap():
    facet = sheet(-0.05 * X + 0.012 * Y, pose.unit(X + 0.35 * Y), Z, 0.012)
    box = fit_box(tube(line(-0.04 * X, 0.045 * X), Z, 0.007), facet, -0.6 * Y + 0.2 * Z)
    assert abs(box.pose[0, 0]) > 0.99
    np.testing.assert_allclose(box.size, [0.085, 0.014, 0.014], atol=0.003)


def test_the_thresholds_can_be_set():
    bar = SHAPES["bar"][0]
    assert fit_box(bar, DRAWER, -Y).approach_valid
    assert not fit_box(bar, DRAWER, -Y, config=BoxConfig(standoff=0.02)).approach_valid


@settings(max_examples=6)
@given(heading=st.floats(0, 360))
def test_a_round_kettle_is_boxed_along_its_spout(heading):
    body, spout = tube(line(0 * Z, 0.12 * Z), X, 0.08), tube(line(0.08 * X + 0.1 * Z, 0.17 * X + 0.1 * Z), Y, 0.015)
    turn = pose.from_rotation(Rotation.from_euler("z", heading, degrees=True).as_matrix(), (0, 0, 0))
    kettle, table = Cloud.concatenate([body[::2], spout]).transformed(turn), sheet(0 * Z, X, Y, 0.2)
    box = fit_box(kettle, table, np.array([0.3, -0.5, 0.8]))
    assert abs(box.pose[:3, 0] @ turn[:3, 0]) > np.cos(np.radians(3))
    assert box.size[1] == pytest.approx(0.16, abs=0.005)
