"""The kitchen: the demo's scene, and a room for tuning."""

from dataclasses import replace

import numpy as np

from .. import materials as m
from ..prop import Prop, group, named
from ..props import appliances, artwork, building, furniture, tableware
from ..props.building import EAST, SOUTH, WEST
from ..props.cabinets import Cabinet
from ..props.pulls import bar_handle, lever_handle, round_knob
from ..room import Room, queries
from ..shapes import box

WIDTH_M, LENGTH_M = 4.0, 3.4
WORKTOP_M, TABLE_M = 0.9, 0.75
SINK_X_M, STOVE_X_M = 1.75, 3.05

DEMO_PATH = (
    ((2.7, 1.7, 1.5), (1.2, 0.6, 0.7)),
    ((2.4, 1.7, 1.5), (0.0, 1.6, 1.0)),
    ((2.0, 1.4, 1.5), (0.9, 3.1, 1.0)),
    ((2.1, 1.3, 1.5), (2.9, 3.1, 1.0)),
    ((3.2, 2.05, 1.45), (3.15, 3.1, 0.9)),
    ((2.65, 2.3, 1.3), (2.45, 3.1, 0.98)),
    ((2.1, 2.3, 1.35), (2.2, 3.1, 0.98)),
    ((1.6, 2.25, 1.45), (1.6, 3.1, 0.98)),
    ((1.15, 2.2, 1.3), (1.05, 3.1, 1.0)),
    ((0.85, 2.05, 1.05), (1.05, 2.8, 0.62)),
    ((1.45, 2.0, 0.95), (1.15, 2.8, 0.55)),
    ((1.9, 1.9, 1.2), (1.8, 2.9, 0.75)),
)

SCAN = (
    ((2.3, 1.7, 1.55), (4.0, 1.1, 1.1)),
    ((2.5, 1.8, 1.55), (2.3, 0.0, 1.0)),
    ((2.6, 1.7, 1.55), (0.0, 1.2, 0.9)),
    ((2.1, 1.3, 1.55), (0.9, 3.1, 1.1)),
    ((2.1, 1.3, 1.55), (3.1, 3.1, 1.1)),
    ((3.1, 2.1, 1.45), (3.65, 3.1, 0.95)),
    ((3.4, 2.25, 1.45), (3.0, 3.1, 0.9)),
    ((2.8, 2.3, 1.35), (2.4, 3.1, 0.97)),
    ((2.1, 2.35, 1.5), (1.75, 3.1, 0.92)),
    ((1.45, 2.25, 1.3), (1.05, 3.1, 1.05)),
    ((1.4, 2.35, 1.55), (1.0, 3.1, 1.5)),
    ((0.8, 2.35, 1.55), (1.0, 3.1, 1.45)),
    ((0.75, 2.15, 1.35), (0.65, 2.8, 0.85)),
    ((1.1, 2.05, 0.9), (0.8, 2.8, 0.52)),
    ((1.4, 2.0, 0.75), (1.2, 2.8, 0.52)),
    ((1.9, 2.05, 0.95), (1.7, 2.8, 0.62)),
    ((2.35, 2.05, 0.9), (2.75, 2.8, 0.68)),
    ((3.1, 2.05, 0.9), (3.4, 2.8, 0.7)),
    ((3.5, 2.05, 1.15), (2.9, 2.9, 0.82)),
    ((2.5, 2.3, 1.35), (2.9, 3.1, 0.95)),
    ((1.9, 2.4, 1.25), (2.4, 3.1, 1.0)),
    ((1.3, 2.3, 1.4), (1.7, 3.1, 0.95)),
    ((0.85, 2.1, 1.35), (1.1, 2.9, 0.8)),
    ((0.9, 1.55, 1.4), (0.9, 0.8, 0.7)),
    ((1.5, 1.6, 1.25), (1.35, 0.8, 0.75)),
    ((2.4, 1.55, 1.35), (1.6, 0.8, 0.65)),
    ((2.85, 1.1, 1.15), (3.0, 0.2, 0.4)),
    ((3.25, 0.9, 1.25), (4.0, 1.3, 1.0)),
    ((3.3, 1.8, 1.3), (4.0, 1.35, 1.0)),
)

QUERIES = (
    *queries(
        "object",
        {
            "the kettle": "kettle",
            "the microwave": "microwave",
            "the blue mug": "mug2",
            "the frying pan on the stove": "frying_pan",
            "the toaster": "toaster",
            "the wine bottle on the table": "bottle",
            "the mug nearest the stove": "mug1",
            "a loaf of bread": "bread",
        },
    ),
    *queries(
        "part_target",
        {
            "the handle of the kettle": "kettle/handle",
            "the handle of the top drawer": "drawer_unit/drawer1/handle",
            "the bottom drawer's handle": "drawer_unit/drawer4/handle",
            "the handle of the second drawer from the top": "drawer_unit/drawer2/handle",
            "microwave door handle": "microwave/door/handle",
            "the frying pan's handle": "frying_pan/handle",
            "the handle of the blue mug": "mug2/handle",
            "the oven handle": "stove/door/handle",
            "the leftmost knob of the stove": "stove/knob1",
            "the knob on the lid of the pot": "pot/lid/knob",
            "the knob of the left door of the wall cabinet": "wall_cabinet/door1/knob",
            "the handle of the upper fridge door": "fridge/door1/handle",
            "the black handle on the cabinet below the kettle": "cabinet1/door1/handle",
            "the spout of the kettle": "kettle/spout",
            "the third drawer from the top": "drawer_unit/drawer3",
            "the lid of the bin": "bin/lid",
        },
    ),
    *queries(
        "part_discriminator",
        {
            "the cookware with a wooden handle": "frying_pan",
            "the pot with two black handles": "pot",
            "the cabinet with round brass knobs": "wall_cabinet",
            "the appliance with a number pad": "microwave",
        },
    ),
    *queries(
        "part_anchor",
        {
            "the appliance on the counter above the top drawer": "microwave",
            "the mug next to the kettle's spout": "mug1",
            "the mug closest to the microwave's keypad": "mug3",
            "what the tap's spout pours into": "sink",
        },
    ),
    *queries(
        "multi",
        {
            "all the drawer handles": " ".join(f"drawer_unit/drawer{n}/handle" for n in "1234"),
            "the knobs of the stove": " ".join(f"stove/knob{n}" for n in "1234"),
            "the two white mugs": "mug1 mug3",
            "both handles of the fridge": "fridge/door1/handle fridge/door2/handle",
            "the chairs": "chair1 chair2",
        },
    ),
    *queries(
        "absent",
        {
            "the laptop": "",
            "a banana": "",
            "the green mug": "",
            "the handle of the suitcase": "",
        },
    ),
)


def build(rng: np.random.Generator) -> Room:
    """Furnish the kitchen."""
    contents = building.shell(WIDTH_M, LENGTH_M, m.CREAM_PLASTER, m.LAMINATE)
    contents += (_fitted_units() + _on_the_counter()).at(y=LENGTH_M)
    contents += _dining_corner().at(1.35, 0.8)
    contents += named(
        door=building.door(m.PINE, lever_handle(m.CHROME)).at(WIDTH_M, 1.05, yaw=EAST),
        bin=furniture.pedal_bin(m.STEEL).at(3.0, 0.25, yaw=SOUTH),
        plant=furniture.potted_plant(1.0, rng).at(0.42, 1.9),
        clock=building.clock().at(0, 1.75, 1.65, yaw=WEST),
        picture=building.framed(artwork.SUNSET, m.WALNUT, 0.7, 0.5).at(1.4, 0, 1.2, yaw=SOUTH),
    )
    return Room(contents, SCAN, QUERIES)


def _fitted_units() -> Prop:
    """Build the run along the north wall, which is at Y = 0 here."""
    base = Cabinet(m.paint(0.3, 0.42, 0.52), 0.6, 0.87, 0.59, plinth=0.1, framed=True)
    upper = Cabinet(m.WHITE, 0.6, 0.62, 0.33, framed=True)
    bar, knob = bar_handle(m.CHROME), round_knob(m.BRASS)
    return named(
        fridge=appliances.fridge().at(0.4),
        drawer_unit=base.with_drawers([bar] * 4).at(1.05),
        sink_cabinet=replace(base, width=0.8).with_doors([bar, bar], 0.7).at(SINK_X_M),
        cabinet1=base.with_doors([bar_handle(m.DEPTHLESS_BLACK)], 0.7).at(2.45),
        stove=appliances.stove().at(STOVE_X_M),
        cabinet2=base.with_doors([bar], 0.7).at(3.65),
        countertop=_worktop(),
        sink=appliances.sink().at(SINK_X_M, 0, WORKTOP_M),
        tap=appliances.tap().at(SINK_X_M, -0.075, WORKTOP_M),
        backsplash=box(m.WALL_TILES, (0.74, -0.006, WORKTOP_M), (WIDTH_M, 0, 1.3), cell=0.04),
        wall_cabinet=(upper.with_doors([knob, knob], 0.09) + upper.lid()).at(1.05, 0, 1.45),
        hood=appliances.hood().at(STOVE_X_M, 0, 1.65),
        window=building.window(1.0, 0.8).at(2.0, 0, 1.34),
        socket=building.socket().at(3.85, -0.006, 1.12),
    )


def _worktop() -> Prop:
    left, right = SINK_X_M - appliances.SINK_X_M, SINK_X_M + appliances.SINK_X_M
    spans = [
        (0.74, -0.61, left, 0),
        (right, -0.61, 2.75, 0),
        (left, -0.61, right, appliances.SINK_NEAR_M),
        (left, appliances.SINK_FAR_M, right, 0),
        (3.35, -0.61, WIDTH_M, 0),
    ]
    return group(box(m.BAMBOO, (a, b, 0.87), (c, d, WORKTOP_M), 0.0002, cell=0.02) for a, b, c, d in spans)


def _on_the_counter() -> Prop:
    (left, front), _, _, (right, back) = appliances.BURNERS
    hob = named(
        frying_pan=tableware.frying_pan().at(left, front, yaw=-15),
        pot=tableware.cooking_pot(m.CHROME).at(right, back),
    )
    counter = named(
        microwave=appliances.microwave().at(1.03, -0.26),
        kettle=tableware.kettle(m.RED).at(2.52, -0.3, yaw=8),
        mug1=tableware.mug(m.PORCELAIN).at(2.22, -0.42, yaw=195),
        mug3=tableware.mug(m.PORCELAIN).at(1.36, -0.47, yaw=-20),
        toaster=appliances.toaster(m.enamel(0.55, 0.78, 0.72)).at(3.65, -0.3, yaw=-30),
    )
    return hob.at(STOVE_X_M, 0, appliances.HOB_M) + counter.at(z=WORKTOP_M)


def _dining_corner() -> Prop:
    lemon = tableware.lemon()
    served = named(
        mug2=tableware.mug(m.BLUE).at(0.3, 0.24, yaw=-10),
        bottle=tableware.wine_bottle().at(0.02, -0.2),
        bowl=tableware.bowl(m.PORCELAIN).at(-0.03, 0.1),
        lemon1=lemon.at(-0.06, 0.13, 0.008, yaw=30),
        lemon2=lemon.at(0.015, 0.11, 0.008, yaw=100),
        lemon3=lemon.at(-0.05, 0.055, 0.008, yaw=-10),
        cutting_board=tableware.cutting_board().at(-0.38, 0.1, yaw=70),
        bread=tableware.loaf().at(-0.38, 0.1, 0.015, yaw=60),
        can=tableware.soda_can().at(0.47, 0.02),
        plates=tableware.plates(3).at(0.3, -0.2),
    )
    return served.at(z=TABLE_M) + named(
        table=furniture.table(m.WALNUT, m.WALNUT, 1.2, 0.8, TABLE_M),
        chair1=furniture.chair(m.PINE).at(-0.78, 0, yaw=WEST),
        chair2=furniture.chair(m.PINE).at(0.85, -0.05, yaw=EAST + 12),
    )
