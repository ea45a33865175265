"""Worktops, and loose things for the rooms with varied doors. Things stand on the origin, handles towards +X."""

from .. import materials as m
from ..materials import Material
from ..prop import DOWN, Prop, X, Z, group
from ..shapes import bent, box, disc, lathe, picture, slab, tube
from .appliances import SINK_FAR_M, SINK_NEAR_M, SINK_X_M
from .artwork import label
from .tableware import INWARDS, vessel

WORKTOP_M = 0.9


def worktop(material: Material, left: float, right: float, sink: float) -> Prop:
    """Make a board against Y = 0, with a hole for a sink at X = `sink`."""
    a, b, front = sink - SINK_X_M, sink + SINK_X_M, -0.6
    spans = [(left, front, a, 0), (b, front, right, 0), (a, front, b, SINK_NEAR_M), (a, SINK_FAR_M, b, 0)]
    return group(box(material, (p, q, WORKTOP_M - 0.03), (r, s, WORKTOP_M), 0.0002) for p, q, r, s in spans)


def packet(text: str, colour: str, size: tuple[float, float, float]) -> Prop:
    """Make a cardboard box that is printed on both broad sides."""
    width, depth, height = size
    side = picture(label(text, colour, "white"), width - 0.004, height - 0.004).at(0, -depth / 2 - 0.0005, 0.002)
    return slab(m.paint(0.8, 0.7, 0.5), size) + side + side.at(yaw=180)


def flask(material: Material, radius: float = 0.034, height: float = 0.22) -> Prop:
    """Make a drinking bottle with a screw cap."""
    outline = bent([(radius, 0), (radius, height - 0.06), (0.018, height - 0.03), (0.018, height - 0.02)], 0.008)
    return lathe(material, outline) + disc(m.BLACK, 0.021, 0.025).at(z=height - 0.025)


def jar(contents: Material, radius: float = 0.033, height: float = 0.11) -> Prop:
    """Make a full jar with a metal lid."""
    return disc(contents, radius, height - 0.015) + disc(m.BRASS, radius - 0.002, 0.015).at(z=height - 0.015)


def saucepan(material: Material) -> Prop:
    """Make an open pan with one rising handle."""
    handle = tube(m.BLACK, [(0.08, 0, 0.075), (0.24, 0, 0.1)], 0.009, 0.012)
    return vessel(material, 0.078, 0.082, 0.095) + handle.as_handle(DOWN, X)


def jug_kettle(material: Material) -> Prop:
    """Make an electric kettle with a handle at its side."""
    body = lathe(material, [(0.078, 0.015), (0.06, 0.2), (0.05, 0.21), (0, 0.215)]) + disc(m.BLACK, 0.079, 0.016)
    ear = bent([(0.058, 0, 0.19), (0.125, 0, 0.19), (0.125, 0, 0.05), (0.072, 0, 0.05)], 0.03)
    spout = tube(material, [(-0.045, 0, 0.16), (-0.088, 0, 0.2)], 0.022, 0.012)
    return body + spout + tube(m.BLACK, ear, 0.011).as_handle(INWARDS, Z)
