"""The galley: varied doors and drawers, for tuning."""

import numpy as np

from .. import materials as m
from ..prop import Prop, named
from ..props import appliances, building, furniture, goods, stationery, tableware
from ..props.building import EAST, WEST
from ..props.fronts import Front, Unit, plate, upright
from ..props.pulls import bar_handle, loop_handle, round_knob
from ..room import Room, queries
from . import aisle

WIDTH_M, LENGTH_M = 3.2, 3.6

QUERIES = (
    *queries(
        "part_target",
        {
            "the handle of the top blue drawer": "blue_cabinet/drawer1/handle",
            "the handle of the middle blue drawer": "blue_cabinet/drawer2/handle",
            "the handle of the bottom blue drawer": "blue_cabinet/drawer3/handle",
            "the handle of the white panel under the sink": "sink_cabinet/panel1/handle",
            "the knob of the left door under the sink": "sink_cabinet/door1/knob",
            "the knob of the right door under the sink": "sink_cabinet/door2/knob",
            "the handle of the dishwasher": "dishwasher/door1/handle",
            "the handle of the green drawer": "green_cabinet/drawer1/handle",
            "the handle of the green door": "green_cabinet/door1/handle",
            "the oven handle": "stove/door/handle",
            "the handle of the left door of the brown wall cabinet": "wall_cabinet/door1/handle",
            "the handle of the right door of the brown wall cabinet": "wall_cabinet/door2/handle",
            "the handle of the red wall cabinet": "flap_cabinet/door1/handle",
            "the handle of the fridge": "fridge/door1/handle",
            "the handle of the left door of the wooden sideboard": "sideboard/door1/handle",
            "the handle of the right door of the wooden sideboard": "sideboard/door2/handle",
            "the handle of the top drawer of the grey filing cabinet": "filing_cabinet/drawer1/handle",
            "the handle of the middle drawer of the grey filing cabinet": "filing_cabinet/drawer2/handle",
            "the handle of the bottom drawer of the grey filing cabinet": "filing_cabinet/drawer3/handle",
            "the knob of the yellow drawer": "dresser/drawer1/knob",
            "the knob of the left yellow door": "dresser/door1/knob",
            "the handle of the right yellow door": "dresser/door2/handle",
            "the knob of the purple wall cabinet": "bureau/door1/knob",
            "the towel rail under the clock": "towel_rail/handle",
        },
    ),
    *queries(
        "object",
        {
            "the red kettle": "kettle",
            "the frying pan": "frying_pan",
            "the pot on the stove": "pot",
            "the white mug": "mug1",
            "the blue mug": "mug2",
            "the wine bottle": "bottle",
            "the box of rice": "box",
            "the green jar": "jar",
            "the table": "table",
            "the countertop": "countertop",
        },
    ),
)
MOVED = (
    "blue_cabinet/drawer2",
    "filing_cabinet/drawer1",
    "dresser/drawer1",
    "sideboard/door1",
    "sink_cabinet/door1",
    "green_cabinet/door1",
    "dishwasher/door1",
    "wall_cabinet/door1",
)


def build(rng: np.random.Generator) -> Room:
    """Furnish the galley."""
    contents = building.shell(WIDTH_M, LENGTH_M, m.CREAM_PLASTER, m.LAMINATE)
    contents += aisle.along_walls(_north(), _south(), WIDTH_M, LENGTH_M) + _table(rng).at(WIDTH_M - 0.38, 1.8, yaw=EAST)
    contents += named(
        towel_rail=bar_handle(m.CHROME, 0.45, 0.016, 0.055).at(0, 1.75, 0.85, yaw=WEST),
        clock=building.clock().at(0, 1.75, 1.15, yaw=WEST),
    )
    return Room(contents, aisle.scan(WIDTH_M, LENGTH_M), QUERIES, MOVED)


def _north() -> Prop:
    bar, knob, top = bar_handle(m.CHROME), round_knob(m.BRASS), goods.WORKTOP_M
    (left, front), _, _, (right, back) = appliances.BURNERS
    return named(
        blue_cabinet=Unit(m.paint(0.2, 0.35, 0.62), 0.58).of(
            Front("drawer", (0.1, 0.7, 0.72, 0.87), bar),
            Front("drawer", (0.1, 0.7, 0.44, 0.72), bar, z=-0.06),
            Front("drawer", (0.1, 0.7, 0.1, 0.44), bar, z=-0.06),
        ),
        sink_cabinet=Unit(m.WHITE, 0.58, border=0.06, lid=False).of(
            Front("fixed", (0.7, 1.5, 0.72, 0.87), bar),
            Front("left", (0.7, 1.1, 0.1, 0.72), knob, -0.035, -0.08),
            Front("right", (1.1, 1.5, 0.1, 0.72), knob, 0.035, -0.08),
        ),
        dishwasher=Unit(m.STEEL, 0.59, gap=0.004).of(
            Front(
                "bottom",
                (1.5, 2.1, 0.1, 0.87),
                bar_handle(m.CHARCOAL, 0.48, 0.016, 0.042),
                z=-0.12,
                trim=plate(m.BLACK, 0.56, 0.05, 0.345),
            )
        ),
        green_cabinet=Unit(m.paint(0.3, 0.52, 0.33), 0.58, gap=0.0015).of(
            Front("drawer", (2.1, 2.55, 0.7, 0.87), loop_handle(m.CHROME)),
            Front("right", (2.1, 2.55, 0.1, 0.7), loop_handle(m.CHROME), 0.11, -0.05),
        ),
        stove=appliances.stove().at(2.85),
        countertop=goods.worktop(m.BAMBOO, 0.08, 2.55, 1.1),
        sink=appliances.sink().at(1.1, 0, top),
        tap=appliances.tap().at(1.1, -0.075, top),
        wall_cabinet=Unit(m.paint(0.5, 0.33, 0.2), 0.33, border=0.055, gap=0.003).of(
            Front("left", (0.25, 0.7, 1.4, 1.95), upright(bar_handle(m.CHROME, 0.16)), -0.03, 0.13, opened=15),
            Front("right", (0.7, 1.15, 1.4, 1.95), upright(bar_handle(m.CHROME, 0.16)), 0.03, 0.13),
        ),
        flap_cabinet=Unit(m.paint(0.7, 0.14, 0.12), 0.33).of(Front("top", (1.6, 2.35, 1.45, 1.83), bar, z=0.045)),
        kettle=tableware.kettle(m.RED).at(2.25, -0.36, top, yaw=15),
        mug1=tableware.mug(m.PORCELAIN).at(1.72, -0.44, top, yaw=-50),
        box=goods.packet("RICE", "#c05010", (0.13, 0.055, 0.19)).at(0.42, -0.4, top, yaw=25),
        frying_pan=tableware.frying_pan().at(2.85 + left, front, appliances.HOB_M, yaw=-25),
        pot=tableware.cooking_pot(m.CHROME).at(2.85 + right, back, appliances.HOB_M, yaw=-30),
    )


def _south() -> Prop:
    loop, knob = loop_handle(m.CHROME, 0.12), round_knob(m.WALNUT, 0.038)
    slider = upright(loop_handle(m.BLACK, 0.12))
    return named(
        fridge=Unit(m.PORCELAIN, 0.58, gap=0.004).of(
            Front("right", (0.1, 0.65, 0.06, 1.4), upright(bar_handle(m.CHROME, 0.3, 0.018, 0.042)), 0.06, -0.4)
        ),
        sideboard=Unit(m.PINE, 0.42).of(
            Front("slides right", (0.75, 1.75, 0.1, 0.78), slider, 0.06, -0.22),
            Front("slides left", (0.75, 1.75, 0.1, 0.78), slider, -0.06, -0.22),
        ),
        filing_cabinet=Unit(m.GREY, 0.55, inset=True).of(
            Front("drawer", (1.83, 2.25, 0.71, 1.04), loop, z=-0.1),
            Front("drawer", (1.83, 2.25, 0.38, 0.71), loop, z=-0.1),
            Front("drawer", (1.83, 2.25, 0.05, 0.38), loop, z=-0.1, opened=0.06),
        ),
        dresser=Unit(m.paint(0.88, 0.74, 0.28), 0.45, border=0.05, inset=True).of(
            Front("drawer", (2.33, 3.1, 0.7, 0.9), knob),
            Front("left", (2.33, 2.68, 0.1, 0.7), knob, -0.03),
            Front("right", (2.68, 3.1, 0.1, 0.7), loop, z=-0.03),
        ),
        bureau=Unit(m.paint(0.42, 0.27, 0.52), 0.3).of(
            Front("bottom", (0.95, 1.6, 1.2, 1.56), round_knob(m.CHROME), z=-0.045)
        ),
        jar=goods.jar(m.GREEN).at(1.45, -0.28, 0.78),
    )


def _table(rng: np.random.Generator) -> Prop:
    served = named(
        mug2=tableware.mug(m.BLUE).at(-0.3, -0.18, yaw=200),
        bottle=tableware.wine_bottle().at(0.05, -0.05),
        bowl=tableware.bowl(m.PORCELAIN).at(-0.28, 0.17),
        books=stationery.books(4, rng).at(0.25, 0.22),
    )
    return served.at(z=aisle.TABLE_M) + named(table=furniture.table(m.WALNUT, m.WALNUT, 0.95, 0.7, aisle.TABLE_M))
