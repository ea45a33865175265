"""The canteen: varied doors and drawers, held out. Nothing in the product may be tuned on it."""

import numpy as np

from .. import materials as m
from ..prop import Prop, group, named
from ..props import appliances, artwork, building, furniture, goods, tableware
from ..props.building import EAST, WEST
from ..props.fronts import Front, Unit, plate, upright
from ..props.pulls import bar_handle, bow_handle, dial, peg_knob, strap_handle
from ..room import Room, queries
from . import aisle

WIDTH_M, LENGTH_M = 3.5, 3.7

QUERIES = (
    *queries(
        "part_target",
        {
            "the handle of the fridge door": "fridge/door1/handle",
            "the handle of the freezer drawer at the bottom of the fridge": "fridge/drawer1/handle",
            "the handle of the top green drawer": "green_cabinet/drawer1/handle",
            "the handle of the middle green drawer": "green_cabinet/drawer2/handle",
            "the handle of the bottom green drawer": "green_cabinet/drawer3/handle",
            "the handle of the white dishwasher": "dishwasher/door1/handle",
            "the handle of the dark blue panel under the sink": "sink_cabinet/panel1/handle",
            "the handle of the left door under the sink": "sink_cabinet/door1/handle",
            "the handle of the right door under the sink": "sink_cabinet/door2/handle",
            "the handle of the oven door": "oven/door1/handle",
            "the handle of the drawer under the oven": "oven/drawer1/handle",
            "the knob of the left door of the white wall cabinet": "wall_cabinet/door1/knob",
            "the knob of the middle door of the white wall cabinet": "wall_cabinet/door2/knob",
            "the knob of the right door of the white wall cabinet": "wall_cabinet/door3/knob",
            "the handle of the orange wall cabinet": "flap_cabinet/door1/handle",
            "the knob of the left drawer of the wooden dresser": "dresser/drawer1/knob",
            "the knob of the right drawer of the wooden dresser": "dresser/drawer2/knob",
            "the knob of the left door of the wooden dresser": "dresser/door1/knob",
            "the knob of the right door of the wooden dresser": "dresser/door2/knob",
            "the handle of the top red drawer": "red_cabinet/drawer1/handle",
            "the handle of the second red drawer from the top": "red_cabinet/drawer2/handle",
            "the handle of the third red drawer from the top": "red_cabinet/drawer3/handle",
            "the handle of the bottom red drawer": "red_cabinet/drawer4/handle",
            "the handle of the left door of the grey sideboard": "sideboard/door1/handle",
            "the handle of the right door of the grey sideboard": "sideboard/door2/handle",
            "the handle of the door of the tall turquoise cabinet": "pantry/door1/handle",
            "the handle of the upper turquoise drawer": "pantry/drawer1/handle",
            "the handle of the lower turquoise drawer": "pantry/drawer2/handle",
            "the handle of the narrow purple cabinet": "larder/drawer1/handle",
            "the handle of the yellow wall cabinet": "spice_cabinet/door1/handle",
            "the rail under the picture": "towel_rail/handle",
        },
    ),
    *queries(
        "object",
        {
            "the electric kettle": "kettle",
            "the saucepan": "saucepan",
            "the blue pot": "pot",
            "the yellow mug": "mug1",
            "the red mug": "mug2",
            "the green bottle": "bottle",
            "the box of oats": "box",
            "the orange jar": "jar",
            "the table": "table",
            "the countertop": "countertop",
        },
    ),
)
MOVED = (
    "green_cabinet/drawer1",
    "red_cabinet/drawer2",
    "larder/drawer1",
    "sideboard/door2",
    "sink_cabinet/door2",
    "oven/door1",
    "wall_cabinet/door2",
    "pantry/door1",
)


def build(rng: np.random.Generator) -> Room:
    """Furnish the canteen."""
    contents = building.shell(WIDTH_M, LENGTH_M, m.GREY_PLASTER, m.STONE_TILES)
    contents += aisle.along_walls(_north(), _south(), WIDTH_M, LENGTH_M)
    contents += _table().at(WIDTH_M - 0.42, 1.8, yaw=EAST + rng.uniform(4, 8))
    contents += named(
        towel_rail=strap_handle(m.BLACK, 0.4).at(0, 1.8, 0.72, yaw=WEST),
        picture=building.framed(artwork.SUNSET, m.BLACK, 0.45, 0.32).at(0, 1.8, 0.88, yaw=WEST),
    )
    return Room(contents, aisle.scan(WIDTH_M, LENGTH_M), QUERIES, MOVED)


def _north() -> Prop:
    rail, strap, top = bar_handle(m.STEEL, 0.5, 0.02, 0.048), strap_handle(m.BRASS, 0.15), goods.WORKTOP_M
    wide, peg = strap_handle(m.BRASS, 0.32), peg_knob(m.BLACK)
    dials = group(dial(m.CHROME, m.BLACK, 0.036, f"knob{n}").at(x) for n, x in ((1, -0.17), (2, 0.17)))
    return named(
        fridge=Unit(m.enamel(0.68, 0.7, 0.72), 0.62, gap=0.005).of(
            Front("left", (0.12, 0.72, 0.65, 1.75), upright(rail), -0.06, 0.38),
            Front("drawer", (0.12, 0.72, 0.06, 0.65), rail, z=-0.08),
        ),
        green_cabinet=Unit(m.paint(0.2, 0.4, 0.27), 0.58, border=0.065).of(
            Front("drawer", (0.74, 1.56, 0.73, 0.87), wide),
            Front("drawer", (0.74, 1.56, 0.42, 0.73), wide),
            Front("drawer", (0.74, 1.56, 0.11, 0.42), wide, opened=0.04),
        ),
        dishwasher=Unit(m.PORCELAIN, 0.585, gap=0.003).of(
            Front(
                "bottom",
                (1.56, 2.16, 0.11, 0.87),
                strap_handle(m.CHROME, 0.3),
                z=-0.15,
                trim=plate(m.GREY, 0.58, 0.08, 0.33),
            )
        ),
        sink_cabinet=Unit(m.paint(0.14, 0.2, 0.38), 0.58, gap=0.0015, lid=False).of(
            Front("fixed", (2.16, 2.88, 0.71, 0.87), strap),
            Front("left", (2.16, 2.52, 0.11, 0.71), strap, -0.11, -0.045),
            Front("right", (2.52, 2.88, 0.11, 0.71), strap, 0.11, -0.045),
        ),
        oven=Unit(m.CHARCOAL, 0.585, gap=0.003).of(
            Front("fixed", (2.88, 3.46, 0.76, 0.87), trim=dials),
            Front("bottom", (2.88, 3.46, 0.29, 0.76), rail, z=-0.055, trim=plate(m.DARK_GLASS, 0.44, 0.26, -0.04)),
            Front("drawer", (2.88, 3.46, 0.11, 0.29), strap_handle(m.CHROME, 0.3)),
        ),
        countertop=goods.worktop(m.paint(0.72, 0.7, 0.66), 0.73, 3.48, 2.52),
        sink=appliances.sink().at(2.52, 0, top),
        tap=appliances.tap().at(2.52, -0.075, top),
        wall_cabinet=Unit(m.WHITE, 0.32).of(
            Front("left", (0.85, 1.25, 1.42, 1.98), peg, -0.045, 0.06),
            Front("right", (1.25, 1.65, 1.42, 1.98), peg, 0.045, 0.06),
            Front("right", (1.65, 2.15, 1.42, 1.98), peg, 0.045, 0.06, opened=10),
        ),
        flap_cabinet=Unit(m.paint(0.9, 0.45, 0.12), 0.34).of(
            Front("top", (2.55, 3.2, 1.5, 1.86), bow_handle(m.CHROME, 0.19), z=0.05)
        ),
        kettle=goods.jug_kettle(m.PORCELAIN).at(1.05, -0.38, top, yaw=-35),
        mug1=tableware.mug(m.YELLOW).at(1.42, -0.45, top, yaw=-110),
        plates=tableware.plates(4).at(1.98, -0.2, top),
        saucepan=goods.saucepan(m.CHROME).at(3.1, -0.36, top, yaw=-55),
    )


def _south() -> Prop:
    bow, peg = bow_handle(m.CHROME), peg_knob(m.PORCELAIN, 0.032)
    black, slider = bow_handle(m.BLACK, 0.17), upright(strap_handle(m.CHROME, 0.14))
    return named(
        dresser=Unit(m.BAMBOO, 0.46, border=0.06, gap=0.003, inset=True).of(
            Front("drawer", (0.12, 0.57, 0.68, 0.88), peg),
            Front("drawer", (0.57, 1.02, 0.68, 0.88), peg),
            Front("left", (0.12, 0.57, 0.09, 0.68), peg, -0.035, -0.18),
            Front("right", (0.57, 1.02, 0.09, 0.68), peg, 0.035, -0.18),
        ),
        red_cabinet=Unit(m.enamel(0.68, 0.12, 0.12), 0.5)
        .of(
            Front("drawer", (-0.2, 0.2, 0.74, 0.88), bow),
            Front("drawer", (-0.2, 0.2, 0.58, 0.74), bow),
            Front("drawer", (-0.2, 0.2, 0.38, 0.58), bow),
            Front("drawer", (-0.2, 0.2, 0.08, 0.38), bow, opened=0.09),
        )
        .at(1.32, -0.03, yaw=5),
        sideboard=Unit(m.paint(0.55, 0.56, 0.58), 0.42, border=0.045).of(
            Front("slides right", (1.62, 2.56, 0.08, 0.8), slider, 0.075),
            Front("slides left", (1.62, 2.56, 0.08, 0.8), slider, -0.075),
        ),
        pantry=Unit(m.paint(0.35, 0.72, 0.72), 0.5, border=0.07).of(
            Front("right", (2.62, 3.1, 0.72, 1.72), upright(black), 0.035, 0.3),
            Front("drawer", (2.62, 3.1, 0.41, 0.72), black, z=-0.035),
            Front("drawer", (2.62, 3.1, 0.1, 0.41), black, z=-0.035),
        ),
        larder=Unit(m.paint(0.42, 0.25, 0.5), 0.5).of(Front("drawer", (3.11, 3.35, 0.1, 0.88), upright(bow), z=-0.16)),
        spice_cabinet=Unit(m.paint(0.92, 0.8, 0.25), 0.28).of(
            Front("left", (1.2, 1.7, 1.25, 1.75), bow, -0.12, 0.045, opened=20)
        ),
        pot=tableware.cooking_pot(m.BLUE).at(2.1, -0.24, 0.8, yaw=20),
        jar=goods.jar(m.enamel(0.92, 0.5, 0.1), 0.03, 0.12).at(0.75, -0.3, 0.88),
    )


def _table() -> Prop:
    served = named(
        mug2=tableware.mug(m.RED).at(0.3, -0.2, yaw=-20),
        bottle=goods.flask(m.GREEN, 0.032, 0.25).at(-0.36, -0.12),
        box=goods.packet("OATS", "#2050a0", (0.16, 0.06, 0.23)).at(-0.08, 0.14, yaw=-20),
        cutting_board=tableware.cutting_board().at(0.3, 0.17, yaw=8),
    )
    return served.at(z=aisle.TABLE_M) + named(table=furniture.table(m.WHITE, m.CHARCOAL, 1.0, 0.7, aisle.TABLE_M))
