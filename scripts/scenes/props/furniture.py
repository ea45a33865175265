"""Free-standing furniture, centred on the origin."""

from itertools import product

import numpy as np

from ..materials import BLACK, CLAY, SOIL, Material, paint
from ..prop import Prop, X, Y, group, named
from ..shapes import ball, box, curve, disc, lathe, slab, tube


def legs(material: Material, x: float, y: float, height: float, side: float) -> Prop:
    """Make four square legs at (±x, ±y)."""
    leg = slab(material, (side, side, height), cell=0.05)
    return group(leg.at(*place) for place in product((-x, x), (-y, y)))


def table(top: Material, base: Material, width: float, depth: float, height: float = 0.75) -> Prop:
    """Make a four-legged table."""
    under = height - 0.03
    return named(
        top=slab(top, (width, depth, 0.03), 0.004, cell=0.022).at(z=under),
        legs=legs(base, width / 2 - 0.06, depth / 2 - 0.06, under, 0.05),
    )


def chair(material: Material) -> Prop:
    """Make a dining chair with a slatted back."""
    post = slab(material, (0.035, 0.035, 0.43))
    posts = group(post.at(x, 0.18, 0.46) for x in (-0.18, 0.18))
    slats = group(slab(material, (0.33, 0.018, 0.065)).at(0, 0.18, z) for z in (0.58, 0.7, 0.82))
    return named(
        seat=slab(material, (0.42, 0.42, 0.03), 0.008).at(z=0.43),
        backrest=posts + slats,
        legs=legs(material, 0.18, 0.18, 0.43, 0.035),
    )


def shelves(material: Material, width: float, depth: float, heights: tuple[float, ...]) -> Prop:
    """Make open shelves whose upper faces are at `heights`, with the back at Y = 0."""
    x = width / 2
    sides = (box(material, (s * x, -depth, 0), (s * (x + 0.02), 0, heights[-1])) for s in (-1, 1))
    boards = (box(material, (-x, -depth, z - 0.02), (x, 0, z), cell=0.04) for z in heights)
    return group(sides) + group(boards)


def pedal_bin(material: Material) -> Prop:
    """Make a round bin with a domed lid and a pedal."""
    lid = lathe(BLACK, [(0.145, 0.42), *curve([(0.145, 0.44), (0.1, 0.465), (0, 0.475)], 8)])
    pedal = box(BLACK, (-0.045, -0.2, 0.015), (0.045, -0.14, 0.03), 0.006)
    return disc(material, 0.14, 0.42) + disc(BLACK, 0.145, 0.035) + named(lid=lid, pedal=pedal)


def potted_plant(height: float, rng: np.random.Generator) -> Prop:
    """Make a leafy plant in a clay pot."""
    outline = [(0, 0), (0.13, 0), (0.18, 0.3), (0.195, 0.3), (0.195, 0.35), (0.17, 0.35)]
    pot = lathe(CLAY, [*outline, (0.165, 0.31)]) + lathe(SOIL, [(0.166, 0.31), (0, 0.31)])
    greens = (paint(0.16, 0.42, 0.15), paint(0.25, 0.52, 0.2))
    leaves = Prop()
    for index in range(20):
        reach, top = rng.uniform(0.05, 0.22), rng.uniform(0.5, 0.9)
        green = greens[index % 2]
        stem = tube(green, [(0.02, 0, 0.31), (0.4 * reach, 0, top - 0.1), (reach, 0, top)], 0.004)
        blade = ball(green, 1.0).scaled(0.11, 0.05, 0.003).at(0.1).turned(X, rng.uniform(-30, 30))
        leaves += (stem + blade.turned(Y, rng.uniform(-60, 15)).at(reach, 0, top)).at(yaw=137.5 * index)
    return named(pot=pot, leaves=leaves).scaled(height, height, height)
