"""The studio: varied doors and drawers, held out. Nothing in the product may be tuned on it."""

import numpy as np

from .. import materials as m
from ..prop import Prop, named
from ..props import building, furniture, goods, stationery, tableware
from ..props.building import EAST, WEST
from ..props.fronts import Front, Unit, plate, upright
from ..props.pulls import ball_knob, bar_handle, square_handle
from ..room import Room, queries
from . import aisle

WIDTH_M, LENGTH_M = 3.4, 3.6

QUERIES = (
    *queries(
        "part_target",
        {
            "the handle of the top drawer of the black filing cabinet": "filing_cabinet/drawer1/handle",
            "the handle of the second drawer from the top of the black filing cabinet": "filing_cabinet/drawer2/handle",
            "the handle of the third drawer from the top of the black filing cabinet": "filing_cabinet/drawer3/handle",
            "the handle of the bottom drawer of the black filing cabinet": "filing_cabinet/drawer4/handle",
            "the handle of the top white drawer": "plan_chest/drawer1/handle",
            "the handle of the second white drawer from the top": "plan_chest/drawer2/handle",
            "the handle of the third white drawer from the top": "plan_chest/drawer3/handle",
            "the handle of the bottom white drawer": "plan_chest/drawer4/handle",
            "the knob of the left door of the dark wooden sideboard": "sideboard/door1/knob",
            "the knob of the right door of the dark wooden sideboard": "sideboard/door2/knob",
            "the knob of the top drawer of the dark wooden sideboard": "sideboard/drawer1/knob",
            "the knob of the bottom drawer of the dark wooden sideboard": "sideboard/drawer2/knob",
            "the handle of the left door of the blue wall cabinet": "wall_cabinet/door1/handle",
            "the handle of the right door of the blue wall cabinet": "wall_cabinet/door2/handle",
            "the handle of the yellow wall cabinet": "bureau/door1/handle",
            "the handle of the top left orange locker": "lockers/door1/handle",
            "the handle of the top right orange locker": "lockers/door2/handle",
            "the handle of the bottom left orange locker": "lockers/door3/handle",
            "the handle of the bottom right orange locker": "lockers/door4/handle",
            "the handle of the left door of the grey cupboard": "cupboard/door1/handle",
            "the handle of the right door of the grey cupboard": "cupboard/door2/handle",
            "the knob of the left door of the green cabinet": "green_cabinet/door1/knob",
            "the knob of the right door of the green cabinet": "green_cabinet/door2/knob",
            "the knob of the pink wall cabinet": "key_cabinet/door1/knob",
            "the handle of the small fridge": "fridge/door1/handle",
            "the handle of the top red drawer": "pedestal/drawer1/handle",
            "the handle of the middle red drawer": "pedestal/drawer2/handle",
            "the handle of the bottom red drawer": "pedestal/drawer3/handle",
            "the coat knob on the wooden board on the wall": "coat_rack/knob",
            "the grab bar on the wall above the green cabinet": "grab_bar/handle",
        },
    ),
    *queries(
        "object",
        {
            "the green mug": "mug1",
            "the white mug": "mug2",
            "the blue water bottle": "bottle",
            "the box of tea": "box",
            "the steel kettle": "kettle",
            "the red pot": "pot",
            "the saucepan": "saucepan",
            "the yellow jar": "jar",
            "the desk": "desk",
        },
    ),
)
MOVED = (
    "filing_cabinet/drawer2",
    "plan_chest/drawer1",
    "pedestal/drawer2",
    "green_cabinet/door1",
    "sideboard/door2",
    "bureau/door1",
    "lockers/door2",
    "fridge/door1",
)


def build(rng: np.random.Generator) -> Room:
    """Furnish the studio."""
    pull = square_handle(m.BLACK, 0.11)
    contents = building.shell(WIDTH_M, LENGTH_M, m.BRICKS, m.PLANKS)
    contents += aisle.along_walls(_north(rng), _south(), WIDTH_M, LENGTH_M)
    contents += _desk().at(WIDTH_M - 0.37, 1.8, yaw=EAST)
    contents += named(
        pedestal=Unit(m.paint(0.72, 0.13, 0.12), 0.45, gap=0.003)
        .of(
            Front("drawer", (-0.21, 0.21, 0.56, 0.68), pull),
            Front("drawer", (-0.21, 0.21, 0.4, 0.56), pull),
            Front("drawer", (-0.21, 0.21, 0.07, 0.4), pull, z=-0.07),
        )
        .at(0.09, 1.85, yaw=WEST - 17),
        coat_rack=(plate(m.PINE, 0.3, 0.1).scaled(1, 9, 1) + ball_knob(m.BRASS, 0.036).at(y=-0.018)).at(
            0, 1.6, 1.02, yaw=WEST
        ),
    )
    return Room(contents, aisle.scan(WIDTH_M, LENGTH_M), QUERIES, MOVED)


def _north(rng: np.random.Generator) -> Prop:
    square, long, ball = square_handle(m.CHROME, 0.13), square_handle(m.CHARCOAL, 0.36), ball_knob(m.BRASS)
    files = [(0.12, 0.58, low, low + 0.32) for low in (1.0, 0.68, 0.36, 0.04)]
    card = plate(m.WHITE, 0.08, 0.035, 0.08)
    return named(
        filing_cabinet=Unit(m.paint(0.15, 0.15, 0.17), 0.6, inset=True).of(
            *(Front("drawer", bay, square, trim=card) for bay in files)
        ),
        plan_chest=Unit(m.WHITE, 0.6, gap=0.0025).of(
            Front("drawer", (0.66, 1.66, 0.72, 0.84), long),
            Front("drawer", (0.66, 1.66, 0.6, 0.72), long),
            Front("drawer", (0.66, 1.66, 0.42, 0.6), long),
            Front("drawer", (0.66, 1.66, 0.18, 0.42), long, opened=0.07),
        ),
        sideboard=Unit(m.WALNUT, 0.48, gap=0.002).of(
            Front("left", (1.76, 2.28, 0.16, 0.76), ball, -0.05),
            Front("drawer", (2.28, 2.73, 0.52, 0.76), ball),
            Front("drawer", (2.28, 2.73, 0.16, 0.52), ball),
            Front("right", (2.73, 3.25, 0.16, 0.76), ball, 0.05),
        ),
        wall_cabinet=Unit(m.paint(0.22, 0.38, 0.68), 0.32, border=0.05, inset=True).of(
            Front("left", (0.8, 1.2, 1.35, 1.95), upright(square), -0.028, 0.12),
            Front("right", (1.2, 1.6, 1.35, 1.95), upright(square), 0.028, 0.12, opened=25),
        ),
        bureau=Unit(m.paint(0.9, 0.76, 0.25), 0.3, inset=True).of(
            Front("bottom", (2.05, 2.85, 1.28, 1.7), square_handle(m.CHARCOAL), z=-0.05)
        ),
        mug1=tableware.mug(m.GREEN).at(0.95, -0.45, 0.84, yaw=-140),
        box=goods.packet("TEA", "#207040", (0.14, 0.065, 0.09)).at(1.4, -0.42, 0.84, yaw=30),
        books=stationery.books(6, rng).at(1.85, -0.14, 0.76),
        pot=tableware.cooking_pot(m.RED).at(2.45, -0.29, 0.76, yaw=-10),
        jar=goods.jar(m.YELLOW, 0.028, 0.1).at(2.92, -0.33, 0.76),
    )


def _south() -> Prop:
    short, ball = upright(square_handle(m.CHROME, 0.1)), ball_knob(m.CHARCOAL, 0.028)
    long = upright(square_handle(m.BLACK, 0.22))
    return named(
        lockers=Unit(m.paint(0.9, 0.46, 0.14), 0.45, inset=True).of(
            Front("left", (0.15, 0.53, 0.9, 1.7), short, -0.045),
            Front("left", (0.53, 0.91, 0.9, 1.7), short, -0.045),
            Front("left", (0.15, 0.53, 0.1, 0.9), short, -0.045),
            Front("left", (0.53, 0.91, 0.1, 0.9), short, -0.045, opened=12),
        ),
        cupboard=Unit(m.paint(0.58, 0.6, 0.62), 0.42, gap=0.0015).of(
            Front("left", (1.0, 1.42, 0.06, 1.02), long, -0.05, -0.3),
            Front("right", (1.42, 1.84, 0.06, 1.02), long, 0.05, -0.3),
        ),
        green_cabinet=Unit(m.paint(0.3, 0.5, 0.3), 0.42).of(
            Front("slides right", (1.9, 2.76, 0.1, 0.74), ball, 0.06, opened=0.08),
            Front("slides left", (1.9, 2.76, 0.1, 0.74), ball, -0.06),
        ),
        fridge=Unit(m.PORCELAIN, 0.5, gap=0.004).of(
            Front("right", (2.82, 3.3, 0.04, 0.84), square_handle(m.GREY, 0.2), 0.14, -0.06)
        ),
        key_cabinet=Unit(m.paint(0.9, 0.55, 0.65), 0.16, border=0.04).of(
            Front("right", (1.25, 1.6, 1.32, 1.72), ball_knob(m.CHROME, 0.026), 0.022)
        ),
        grab_bar=upright(bar_handle(m.CHROME, 0.35, 0.025, 0.055)).at(2.3, 0.013, 1.3),
        kettle=goods.jug_kettle(m.CHROME).at(3.04, -0.3, 0.84, yaw=-150),
        saucepan=goods.saucepan(m.CHARCOAL).at(2.2, -0.24, 0.74, yaw=-20),
    )


def _desk() -> Prop:
    clutter = named(
        laptop=stationery.laptop().at(-0.05, 0.12, yaw=8),
        mouse=stationery.mouse().at(0.2, 0.02),
        pen_holder=stationery.pen_holder().at(-0.38, 0.22),
        mug2=tableware.mug(m.PORCELAIN).at(-0.35, -0.17, yaw=-70),
        bottle=goods.flask(m.BLUE).at(0.4, -0.12),
    )
    return clutter.at(z=aisle.TABLE_M) + named(desk=furniture.table(m.PINE, m.GREY, 1.05, 0.68, aisle.TABLE_M))
