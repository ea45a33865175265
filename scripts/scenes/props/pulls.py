"""Handles and knobs for a face at Y = 0. They stand out towards -Y, long side along X."""

from ..materials import Material
from ..prop import Prop, X, Y, group
from ..shapes import ball, bent, box, curve, disc, lathe, tube


def bar_handle(material: Material, length: float = 0.2, thickness: float = 0.012, reach: float = 0.032) -> Prop:
    """Make a round bar on two posts; `reach` runs from the face to the bar's axis."""
    end, post = length / 2, length / 2 - 0.022
    bar = tube(material, [(-end, -reach, 0), (end, -reach, 0)], thickness / 2)
    posts = (tube(material, [(x, 0, 0), (x, -reach, 0)], 0.4 * thickness) for x in (-post, post))
    return (bar + group(posts)).as_handle(Y, X)


def loop_handle(
    material: Material, length: float = 0.13, thickness: float = 0.01, reach: float = 0.032, name: str = "handle"
) -> Prop:
    """Make a rod bent into a square U."""
    end = (length - thickness) / 2
    corners = [(-end, 0, 0), (-end, -reach, 0), (end, -reach, 0), (end, 0, 0)]
    return tube(material, bent(corners, 0.55 * reach), thickness / 2).as_handle(Y, X, name)


def bow_handle(material: Material, length: float = 0.15) -> Prop:
    """Make a shallow arch, 10 mm thick and 12 mm wide."""
    end = length / 2 - 0.005
    arch = curve([(-end, -0.001, 0), (-0.7 * end, -0.024, 0), (0, -0.033, 0), (0.7 * end, -0.024, 0), (end, -0.001, 0)])
    return tube(material, arch, 0.005).scaled(1, 1, 1.2).as_handle(Y, X)


def square_handle(material: Material, length: float = 0.16) -> Prop:
    """Make a U of square stock, 11 mm thick."""
    end, half, reach = length / 2, 0.0055, 0.027
    posts = (box(material, (s * end, -reach, -half), (s * (end - 2 * half), 0, half), 0.001) for s in (-1, 1))
    bar = box(material, (-end, -reach - 2 * half, -half), (end, -reach, half), 0.001)
    return (bar + group(posts)).as_handle(Y, X)


def round_knob(material: Material, diameter: float = 0.034) -> Prop:
    """Make a mushroom-shaped knob."""
    outline = [(0.26, 0), (0.19, 0.25), (0.3, 0.46), (0.5, 0.64), (0.36, 0.84), (0, 0.9)]
    return lathe(material, diameter * curve(outline, 16), 20).turned(X, 90).as_knob(Y)


def dial(material: Material, mark: Material, diameter: float, name: str = "knob") -> Prop:
    """Make the control knob of an appliance, with a pointer."""
    radius, height = diameter / 2, 0.026
    body = lathe(material, [(radius, 0), (0.9 * radius, height), (0, height)], 24)
    pointer = tube(mark, [(0, 0.1 * radius, height), (0, 0.85 * radius, height)], 0.0015)
    return (body + pointer).turned(X, 90).as_knob(Y, name)


def lever_handle(material: Material) -> Prop:
    """Make a door's lever, pointing along +X, on a round plate that is not part of it."""
    corners = [(0, -0.006, 0), (0, -0.055, 0), (0.125, -0.055, 0)]
    lever = tube(material, bent(corners, 0.02), 0.0095).as_handle(Y, X)
    return lever + disc(material, 0.026, 0.006).turned(X, 90)


def strap_handle(material: Material, length: float = 0.18) -> Prop:
    """Make a flat strip, 18 mm wide and 6 mm thick, on two posts."""
    end, reach = length / 2, 0.028
    posts = (tube(material, [(x, 0, 0), (x, -reach, 0)], 0.005) for x in (0.015 - end, end - 0.015))
    return (box(material, (-end, -reach - 0.006, -0.009), (end, -reach, 0.009)) + group(posts)).as_handle(Y, X)


def peg_knob(material: Material, diameter: float = 0.026) -> Prop:
    """Make a cylinder on a thin neck."""
    outline = [(0.006, 0), (0.006, 0.012), (diameter / 2, 0.012), (diameter / 2, 0.032), (0, 0.032)]
    return lathe(material, outline, 20).turned(X, 90).as_knob(Y)


def ball_knob(material: Material, diameter: float = 0.03) -> Prop:
    """Make a sphere on a stem."""
    head = ball(material, diameter / 2).at(z=0.008 + diameter / 2)
    return (disc(material, 0.006, 0.014) + head).turned(X, 90).as_knob(Y)
