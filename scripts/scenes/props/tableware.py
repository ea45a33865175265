"""Vessels and food, standing on the origin. Side handles point along +X."""

import numpy as np

from ..materials import BAMBOO, BLACK, CHARCOAL, CHROME, PORCELAIN, Material, enamel
from ..prop import DOWN, Prop, X, group, named
from ..shapes import asset, bent, curve, disc, lathe, slab, tube
from .pulls import loop_handle, round_knob

INWARDS = (-1.0, 0.0, 0.0)


def vessel(material: Material, base: float, rim: float, height: float, wall: float = 0.004) -> Prop:
    """Make an open, round container from its radii at the base and the rim."""
    outside = bent([(0, 0), (base, 0), (rim, height - wall / 2)], 2 * wall)
    inside = bent([(rim - wall, height - wall / 2), (base - wall, wall), (0, wall)], 2 * wall)
    return lathe(material, [*outside, (rim - wall / 2, height), *inside])


def mug(material: Material) -> Prop:
    """Make a mug 84 mm wide and 98 mm tall."""
    ear = [(0.041, 0.08), (0.06, 0.083), (0.074, 0.058), (0.063, 0.029), (0.041, 0.021)]
    handle = tube(material, np.insert(curve(ear), 1, 0, axis=1), 0.0052).scaled(1, 1.3, 1)
    coffee = lathe(enamel(0.2, 0.11, 0.05), [(0.0385, 0.075), (0, 0.075)])
    return vessel(material, 0.042, 0.042, 0.098) + coffee + handle.as_handle(INWARDS, (0, 0, 1))


def _lid(material: Material, radius: float, rise: float) -> Prop:
    dome = lathe(material, curve([(radius, 0), (0.6 * radius, 0.72 * rise), (0, rise)], 8))
    return (dome + round_knob(BLACK, 0.034).turned(X, -90).at(z=rise)).named("lid")


def kettle(material: Material) -> Prop:
    """Make a stove-top kettle with an arched handle and its spout towards -X."""
    belly = curve([(0.094, 0.008), (0.103, 0.04), (0.092, 0.09), (0.068, 0.125), (0.046, 0.137)])
    body = lathe(material, belly, 40) + disc(CHROME, 0.096, 0.009)
    neck = curve([(-0.085, 0, 0.055), (-0.122, 0, 0.075), (-0.14, 0, 0.115), (-0.165, 0, 0.142)])
    arch = [(-0.066, 0.124), (-0.078, 0.18), (-0.05, 0.228), (0, 0.24)]
    arch += [(-x, z) for x, z in arch[-2::-1]]
    handle = tube(BLACK, np.insert(curve(arch, 30), 1, 0, axis=1), 0.0095).scaled(1, 1.25, 1)
    lid = _lid(CHROME, 0.048, 0.014).at(z=0.136)
    spout = tube(material, neck, 0.024, 0.01).named("spout")
    return body + lid + spout + handle.as_handle(DOWN, X)


def frying_pan() -> Prop:
    """Make a pan 25 cm wide with a wooden handle."""
    shank = tube(CHROME, [(0.122, 0, 0.04), (0.16, 0, 0.04)], 0.006)
    grip = tube(BAMBOO, [(0.155, 0, 0.04), (0.3, 0, 0.04)], 0.0105, 0.013)
    return vessel(CHARCOAL, 0.1, 0.125, 0.048) + (shank + grip).as_handle(DOWN, X)


def cooking_pot(material: Material) -> Prop:
    """Make a pot with a lid and two side handles."""
    handles = group(
        loop_handle(BLACK, 0.085, 0.012, 0.04, f"handle{number}").at(0, -0.092, 0.105).at(yaw=yaw)
        for number, yaw in enumerate((90, -90), 1)
    )
    return vessel(material, 0.1, 0.1, 0.13) + _lid(material, 0.103, 0.022).at(z=0.13) + handles


def bowl(material: Material) -> Prop:
    """Make a fruit bowl."""
    outside = curve([(0.055, 0), (0.105, 0.025), (0.13, 0.065)], 8)
    return lathe(material, [*outside, *(outside[::-1] + np.array([-0.004, 0.004])), (0, 0.004)])


def plates(count: int) -> Prop:
    """Make a stack of dinner plates."""
    outline = [(0.07, 0), (0.115, 0.016), (0.115, 0.02), (0.072, 0.006), (0, 0.006)]
    return group(lathe(PORCELAIN, outline).at(z=0.009 * index) for index in range(count))


def wine_bottle() -> Prop:
    """Make a green bottle with a label and a red cap."""
    outline = bent([(0.037, 0), (0.037, 0.19), (0.014, 0.23), (0.014, 0.28)], 0.02)
    paper = lathe(enamel(0.92, 0.88, 0.75), [(0.0375, 0.05), (0.0375, 0.14)])
    cap = disc(enamel(0.55, 0.06, 0.1), 0.0155, 0.045).at(z=0.26)
    return lathe(enamel(0.07, 0.27, 0.1), outline) + named(label=paper, cap=cap)


def _grocery(mesh: str, texture: str, x: float, y: float, z: float) -> Prop:
    material = Material(texture=f"robosuite:textures/{texture}.png", gloss=0.2)
    prop = asset(material, f"robosuite:objects/meshes/{mesh}.obj").scaled(x, y, z)
    return prop.at(z=-float(prop.vertices[:, 2].min()))


def lemon() -> Prop:
    """Load robosuite's lemon."""
    return _grocery("lemon", "lemon", 1.9, 1.5, 1.5)


def loaf() -> Prop:
    """Load robosuite's bread."""
    return _grocery("bread", "bread", 3.4, 2.1, 1.6)


def soda_can() -> Prop:
    """Load robosuite's drink can."""
    return _grocery("can", "soda", 1.32, 1.32, 1.45)


def cutting_board() -> Prop:
    """Make a board 15 mm thick."""
    return slab(BAMBOO, (0.34, 0.23, 0.015), 0.005)
