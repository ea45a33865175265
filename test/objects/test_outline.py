"""Outlines in drawn orthophotos of a door 40 by 60 cm, whose pull is 3 cm from its left side."""

import numpy as np
import pytest

from splatscout_ros.geometry.box import Box
from splatscout_ros.objects.joints.orthophoto import Orthophoto
from splatscout_ros.objects.joints.outline import find_outline

CELL, MIDDLE = 0.005, 120
DOOR, PULL = Box(-0.03, -0.3, 0.37, 0.3), Box(-0.005, -0.06, 0.005, 0.06)


def outline(*upright):
    """With more upright lines, each at an x and of a strength, that run from the door's top to its bottom."""
    seams = np.zeros((2, 2 * MIDDLE + 1, 2 * MIDDLE + 1), np.float32)
    left, top, right, bottom = (round(each / CELL) + MIDDLE for each in DOOR)
    for x, strength in ((DOOR.x0, 0.7), (DOOR.x1, 0.7), *upright):
        column = round(x / CELL) + MIDDLE
        seams[0, top : bottom + 1, column - 1 : column + 2] = strength
    seams[1, top - 1 : top + 2, left : right + 1] = seams[1, bottom - 1 : bottom + 2, left : right + 1] = 0.7
    found = find_outline(Orthophoto(CELL, seams, 0 * seams, 0 * seams[0], 0.003), PULL)
    return found and found.box


def test_the_frame_on_which_a_pull_stands_is_the_panels_own():
    assert outline((0.03, 0.6)) == pytest.approx(DOOR, abs=0.01)


def test_a_line_that_leaves_room_for_a_panel_parts_two():
    assert outline((0.2, 0.6)) == pytest.approx(DOOR._replace(x1=0.2), abs=0.01)


def test_the_grain_of_wood_is_no_side():
    grain = [(x, 0.3) for x in (0.21, 0.24, 0.27, 0.3, 0.33)]
    assert outline(*grain, (0.17, 0.44)) == pytest.approx(DOOR, abs=0.01)
