import numpy as np
import pytest

trimesh = pytest.importorskip("trimesh")
pytest.importorskip("embreex")

from scripts.scenes import shapes, truth  # noqa: E402
from scripts.scenes.cameras import Pinhole, looking  # noqa: E402
from scripts.scenes.caster import Caster  # noqa: E402
from scripts.scenes.materials import WHITE  # noqa: E402
from scripts.scenes.props.cabinets import Cabinet  # noqa: E402
from scripts.scenes.props.pulls import bar_handle, round_knob  # noqa: E402

CABINET = Cabinet(WHITE, width=0.6, height=0.9, depth=0.5)
CHEST = CABINET.with_drawers([bar_handle(WHITE, 0.2, 0.012, 0.032)] * 3).named("chest")
CUPBOARD = CABINET.with_doors([round_knob(WHITE)] * 2, 0.7).named("cupboard")


@pytest.mark.parametrize(
    ("prop", "volume"),
    [
        (shapes.box(WHITE, (0, 0, 0), (0.1, 0.2, 0.3)), 0.006),
        (shapes.disc(WHITE, 0.1, 0.2), np.pi * 0.002),
        (shapes.ball(WHITE, 0.1), 4 / 3 * np.pi * 0.001),
        (shapes.tube(WHITE, [(0, 0, 0), (0.3, 0.4, 0)], 0.01), np.pi * 0.00005),
    ],
)
def test_solids_are_closed_and_face_outwards(prop, volume):
    mesh = trimesh.Trimesh(prop.vertices, prop.faces)
    assert mesh.is_watertight
    assert mesh.volume == pytest.approx(volume, rel=0.05)


def test_a_handle_keeps_its_true_box_and_axes_when_placed():
    fields = truth.grip_fields(CHEST.at(1, 2, yaw=90), "chest/drawer1/handle")
    np.testing.assert_allclose(fields["approach"], (-1, 0, 0))
    np.testing.assert_allclose(fields["long_axis"], (0, 1, 0))
    np.testing.assert_allclose(fields["size"], (0.2, 0.012, 0.038), atol=4e-4)
    np.testing.assert_allclose(fields["centre"], (1.519, 2, 0.75), atol=2e-4)


def test_a_knob_has_no_long_axis_and_a_door_no_axes():
    assert truth.grip_fields(CUPBOARD, "cupboard/door1/knob")["long_axis"] is None
    assert truth.grip_fields(CUPBOARD, "cupboard/door1") == {}


def test_opening_a_drawer_moves_it_and_its_handle_and_nothing_else():
    shut = CHEST.at(yaw=90)
    shift = shut.opened("chest/drawer2", 0.5).vertices - shut.vertices
    moved = truth.vertex_indices(shut, "chest/drawer2")
    np.testing.assert_allclose(shift[moved] - (0.175, 0, 0), 0, atol=1e-9)
    assert not np.delete(shift, moved, axis=0).any()
    assert set(truth.vertex_indices(shut, "chest/drawer2/handle")) < set(moved)


@pytest.mark.parametrize("door", ["cupboard/door1", "cupboard/door2"])
def test_doors_swing_outwards_and_shut_again(door):
    opened = CUPBOARD.opened(door, 0.9)
    assert opened.only(door).vertices[:, 1].min() == pytest.approx(-0.5 - 0.294, abs=0.002)
    np.testing.assert_allclose(opened.opened(door, 0).vertices, CUPBOARD.vertices, atol=1e-9)


def test_things_can_be_taken_away_and_wrong_paths_are_refused():
    assert set(truth.paths(CHEST)) - set(truth.paths(CHEST.without("chest/drawer1"))) == {
        "chest/drawer1",
        "chest/drawer1/handle",
    }
    with pytest.raises(KeyError, match="chest/drawer"):
        CHEST.without("chest/drawer")
    with pytest.raises(ValueError, match="not a door or a drawer"):
        CHEST.opened("chest/drawer1/handle", 1)


def test_depth_is_along_the_axis_and_through_pixel_centres():
    floor = shapes.slab(WHITE, (8, 8, 1), cell=4).at(z=-1)
    depth, _ = Caster(floor).view(Pinhole(4, 4, 4.0), looking((0, 0, 1), (0, 1, -1)))
    below_axis = (np.arange(4) + 0.5 - 2) / 4
    np.testing.assert_allclose(depth, np.tile(np.sqrt(2) / (1 + below_axis), (4, 1)).T, atol=1e-5)
