"""The closed shell of a room and what hangs on its walls. Wall fittings have their back at Y = 0."""

from dataclasses import replace

import numpy as np

from ..materials import BLACK, LIGHT, WHITE, Material
from ..prop import Joint, Prop, X, Z, group, named
from ..shapes import box, curve, disc, lathe, picture, sheet
from .artwork import CLOCK_FACE, OUTDOORS
from .cabinets import frame

CEILING_M = 2.5
WALL_CELL_M = 0.05
NORTH, WEST, SOUTH, EAST = 0.0, 90.0, 180.0, 270.0
"""The yaw that puts a prop's back against each wall. North is +Y and east is +X."""


def shell(width: float, length: float, walls: Material, floor: Material) -> Prop:
    """Close the space from the origin to (width, length), with skirting and a ceiling lamp."""

    def wall(span: float) -> Prop:
        skirting = box(WHITE, (-span / 2, -0.012, 0), (span / 2, 0, 0.08), cell=0.1)
        return sheet(walls, span, CEILING_M, WALL_CELL_M) + skirting

    x, y = width / 2, length / 2
    dome = lathe(LIGHT, curve([(0, -0.06), (0.13, -0.045), (0.2, 0)], 8))
    return named(
        floor=sheet(floor, width, length, WALL_CELL_M).turned(X, -90).at(x),
        ceiling=sheet(WHITE, width, length, 0.15).turned(X, 90).at(x, length, CEILING_M),
        wall1=wall(width).at(x, length, yaw=NORTH),
        wall2=wall(length).at(0, y, yaw=WEST),
        wall3=wall(width).at(x, 0, yaw=SOUTH),
        wall4=wall(length).at(width, y, yaw=EAST),
        ceiling_lamp=dome.at(x, y, CEILING_M),
    )


def door(material: Material, pull: Prop) -> Prop:
    """Make a panelled door in its frame, with the pull on the left."""
    x, height, face = 0.41, 2.0, -0.03
    leaf = box(material, (-x, face, 0.008), (x, -0.001, height), cell=0.04)
    for low, tall in ((0.18, 0.68), (1.14, 0.7)):
        leaf += frame(material, 0.56, tall, 0.025, 0.008).at(0, face, low)
    hinge = Joint(np.array(Z), 90.0, np.array([x, face, 0]))
    leaf = (leaf + pull.at(0.07 - x, face, 1.02)).jointed(hinge)
    jambs = group(box(WHITE, (s * 0.416, -0.04, 0), (s * 0.48, 0, 2.07)) for s in (-1, 1))
    return leaf.named("leaf") + jambs + box(WHITE, (-0.416, -0.04, 2.006), (0.416, 0, 2.07))


def window(width: float, height: float) -> Prop:
    """Make a two-paned window with a painted view."""
    mullion = box(WHITE, (-0.018, -0.03, 0.05), (0.018, 0, height - 0.05))
    view = picture(OUTDOORS, width - 0.02, height - 0.02).at(0, -0.008, 0.01)
    return frame(WHITE, width, height, 0.05, 0.04) + mullion + view


def framed(art: Material, border: Material, width: float, height: float) -> Prop:
    """Make a picture in a frame."""
    canvas = picture(art, width - 0.04, height - 0.04).at(0, -0.012, 0.02)
    return frame(border, width, height, 0.025, 0.022) + canvas


def clock() -> Prop:
    """Make a round wall clock around the origin."""
    radius = 0.14
    (face,) = lathe(CLOCK_FACE, [(radius, 0.02), (0, 0.02)]).pieces
    face = replace(face, uv=0.5 + face.vertices[:, :2] * (1, -1) / (2 * radius))
    rim = lathe(BLACK, [(0.155, 0), (0.155, 0.035), (radius, 0.035), (radius, 0.02)])
    return (Prop((face,)) + rim).turned(X, 90)


def socket() -> Prop:
    """Make a power socket around the origin."""
    pins = group(disc(BLACK, 0.003, 0.0095).turned(X, 90).at(x) for x in (-0.01, 0.01))
    return box(WHITE, (-0.04, -0.009, -0.04), (0.04, 0, 0.04)) + pins
