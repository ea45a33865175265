import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support import room, table

from splatscout_ros.errors import BadInputError, Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.manipulation.hand import lattice
from splatscout_ros.planners import footprint, grasp_pose, release_pose


@pytest.fixture(scope="module")
def scout():
    return table.scout_with(table.THING, table.CLUTTER)


@pytest.fixture(scope="module")
def surface(scout):
    return table.found_table(scout).id


@pytest.fixture(scope="module")
def thing(scout):
    return scout.ground("the cube").parts[0]


def assert_fits(place, size, obstacles):
    points = pose.apply(place, lattice(np.array([(-0.5, -0.5, 0.05), (0.5, 0.5, 1)]) * size, 0.005))
    assert place[2, 2:] == pytest.approx((1, table.HEIGHT), abs=0.003)
    assert (np.abs(points[:, :2]) < table.TOP[1][:2]).all()
    assert not any(table.inside(points, block).any() for block in obstacles)


def code_of(call, *arguments, **options):
    with pytest.raises(GoalError) as raised:
        call(*arguments, **options)
    return raised.value.code


@pytest.mark.parametrize("size", [(0.05, 0.05, 0.1), (0.3, 0.1, 0.05)])
def test_each_place_is_supported_and_clear(scout, surface, size):
    places = scout.find_placement(surface, size=size)
    assert len(places) > 1
    for place in places:
        assert_fits(place, size, [table.THING, table.CLUTTER])


def test_a_known_thing_is_released_just_above_its_place(scout, surface, thing):
    assert footprint(thing).size == pytest.approx((0.12, 0.04, 0.1), abs=0.012)
    place, grasp = scout.find_placement(surface, thing.id)[0], grasp_pose(thing)
    assert_fits(place, footprint(thing).size, [table.THING, table.CLUTTER])
    base = pose.apply(release_pose(thing, grasp, place) @ pose.invert(grasp), np.array([-0.2, 0, table.HEIGHT]))
    assert base == pytest.approx(place[:3, 3] + (0, 0, 0.01), abs=0.004)


@given(st.floats(-180, 180), st.floats(-5, 5))
def test_a_footprint_is_the_same_in_any_upright_frame(thing, degrees, shift):
    new_from_old = pose.from_rotation(Rotation.from_euler("z", degrees, degrees=True).as_matrix(), (shift,) * 3)
    assert footprint(thing.transformed(new_from_old)).pose == pytest.approx(
        new_from_old @ footprint(thing).pose, abs=1e-3
    )


def test_a_release_needs_a_level_pose(thing):
    for place in (np.zeros((4, 4)), np.diag([1.0, -1, -1, 1])):
        with pytest.raises(BadInputError):
            release_pose(thing, grasp_pose(thing), place)


@pytest.mark.parametrize("size", [(0.8, 0.1, 0.1), (0.45, 0.45, 0.1), (0.1, 0.1, 2), (5, 5, 5)])
def test_what_is_too_large_or_reaches_into_unseen_space_has_no_place(scout, surface, size):
    assert code_of(scout.find_placement, surface, size=size) == Code.NOT_FOUND


def test_a_slope_has_no_place():
    sloping = table.scout_with(tilt=12, azimuths=(0, 30, 60))
    assert code_of(sloping.find_placement, table.found_table(sloping).id, size=(0.05,) * 3) == Code.NOT_FOUND


def test_what_was_put_on_a_known_surface_since_is_avoided():
    scout, size = table.scout_with(azimuths=(0, 30, 60)), (0.05,) * 3
    surface = table.found_table(scout).id
    newcomer = table.standing(*scout.find_placement(surface, size=size)[0][:2, 3], (0.15, 0.15, 0.1))
    for frame in table.frames([newcomer], azimuths=(0, 30, 60), first=20):
        scout.add(frame)
    for place in scout.find_placement(surface, size=size):
        assert_fits(place, size, [newcomer])


def test_a_sentence_names_a_surface_and_passes_on_its_failure():
    scout = table.scout_with(table.standing(0, 0, (0.3, 0.3, 0.05), room.GREEN), azimuths=(0, 30, 60))
    place = scout.find_placement("the cube", size=(0.05,) * 3)[0]
    assert place[:3, 3] == pytest.approx((0, 0, table.HEIGHT + 0.05), abs=0.02)
    assert code_of(scout.find_placement, "STALE", size=(0.05,) * 3) == Code.STALE


@pytest.mark.parametrize("size", [None, (0, 0.1, 0.1), (0.1, 0.1), (np.nan,) * 3, (1e9,) * 3, "big"])
def test_a_bad_size_is_refused(scout, surface, size):
    assert code_of(scout.find_placement, surface, size=size) == Code.INVALID_GOAL


def test_bad_ids_are_refused(scout, surface, thing):
    for arguments in (("table_99", thing.id), (surface, "mug_99"), (surface, surface), (surface, thing.id, (1, 1, 1))):
        assert code_of(scout.find_placement, *arguments) == Code.INVALID_GOAL
