"""How far a door stands open, in a wall cabinet that is given as sheets. X is right, Y down and Z into the door."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.box import Box
from splatscout_ros.objects.joints.carcass import Carcass
from splatscout_ros.objects.joints.panel import Panel
from splatscout_ros.splats.cloud import Cloud

WIDTH, HEIGHT = 0.4, 0.6


def turn(degrees):
    """About the hinges, so that what lies to their right comes out."""
    return pose.from_rotation(Rotation.from_euler("y", degrees, degrees=True).as_matrix(), (0, 0, 0))


def sheet(x, y, z=0.0, degrees=0):
    points = np.stack(np.meshgrid(np.arange(*x, 0.01), np.arange(*y, 0.01), z), -1).reshape(-1, 3)
    return Cloud(points, 0 * points, np.tile((0.0, 0, -1), (len(points), 1))).transformed(turn(degrees))


def swung(own, neighbour):
    """Of the left one of two doors whose hinges are back to back, when they are open by so many degrees."""
    rest = Cloud.concatenate(
        [sheet((0, WIDTH), (0, HEIGHT), degrees=neighbour), sheet((-1, 0.7), (-0.5, 1.2), z=0.33)]
    ).transformed(turn(own))
    around = Cloud.concatenate([sheet((-WIDTH, 0), (0, HEIGHT)), rest])
    panel = Panel(np.eye(4), Box(-WIDTH, 0, 0, HEIGHT), np.ones(4, bool), np.zeros((1, 3)), around, 0.004)
    return np.degrees(Carcass(panel).swung(1))


@pytest.mark.parametrize("own", [0, 16, 40])
def test_a_door_is_as_far_open_as_it_has_turned_from_its_neighbour(own):
    assert swung(own, 0) == pytest.approx(own, abs=2)


@pytest.mark.parametrize("neighbour", [20, 30])
def test_a_shut_door_is_not_opened_by_a_neighbour_that_is_ajar(neighbour):
    assert swung(0, neighbour) == 0
