"""The office: a room for tuning."""

from dataclasses import replace

import numpy as np

from .. import materials as m
from ..prop import Prop, named
from ..props import artwork, building, furniture, stationery, tableware
from ..props.building import EAST, SOUTH, WEST
from ..props.cabinets import BOARD_M, Cabinet
from ..props.pulls import bar_handle, lever_handle, loop_handle, round_knob
from ..room import Room, queries

WIDTH_M, LENGTH_M = 3.8, 3.6
DESK_M = 0.75

SCAN = (
    ((1.9, 1.8, 1.55), (1.9, 0.0, 1.0)),
    ((2.2, 1.7, 1.55), (0.0, 1.4, 0.8)),
    ((2.0, 1.3, 1.55), (1.7, 3.4, 0.7)),
    ((1.7, 1.6, 1.55), (3.8, 1.8, 0.8)),
    ((2.4, 1.1, 1.35), (3.6, 0.6, 0.9)),
    ((2.6, 1.0, 1.25), (3.5, 1.5, 0.8)),
    ((2.65, 1.7, 1.3), (3.5, 1.75, 0.85)),
    ((2.65, 2.3, 1.3), (3.5, 2.35, 0.8)),
    ((2.7, 2.45, 1.15), (3.05, 3.2, 0.3)),
    ((2.65, 2.45, 1.35), (2.3, 3.2, 0.8)),
    ((2.0, 2.45, 1.3), (1.85, 3.2, 0.9)),
    ((1.35, 2.65, 1.4), (1.3, 3.2, 0.92)),
    ((1.9, 2.0, 1.35), (0.9, 2.5, 0.6)),
    ((1.3, 1.9, 1.4), (0.5, 1.45, 1.1)),
    ((1.35, 1.25, 1.3), (0.55, 1.25, 1.0)),
    ((1.25, 0.65, 1.0), (0.55, 1.15, 0.65)),
    ((1.4, 1.2, 0.7), (0.55, 1.3, 0.35)),
    ((1.45, 1.7, 0.8), (0.55, 1.35, 0.55)),
    ((1.55, 1.8, 1.1), (1.1, 2.6, 0.6)),
    ((1.75, 2.35, 1.2), (2.2, 3.1, 0.75)),
    ((1.95, 2.2, 0.8), (2.35, 2.9, 0.4)),
    ((2.6, 2.15, 0.7), (2.5, 2.9, 0.35)),
    ((2.7, 2.4, 0.85), (3.4, 2.3, 0.55)),
    ((2.7, 2.1, 0.9), (3.4, 1.65, 0.7)),
    ((2.7, 1.25, 1.0), (3.4, 1.6, 0.7)),
    ((2.35, 0.85, 1.25), (1.85, 0.0, 1.0)),
    ((1.4, 0.75, 1.2), (1.85, 0.0, 1.0)),
)

QUERIES = (
    *queries(
        "object",
        {
            "the computer monitor": "monitor",
            "the laptop": "laptop",
            "the green desk lamp": "lamp",
            "the office chair": "chair",
            "the printer": "printer",
            "the yellow mug nearest the lamp": "mug1",
            "the mouse": "mouse",
            "the leather briefcase": "briefcase",
        },
    ),
    *queries(
        "part_target",
        {
            "the handle of the top drawer under the desk": "pedestal/drawer1/handle",
            "the middle handle of the white drawer unit": "pedestal/drawer2/handle",
            "the top handle of the left filing cabinet": "filing_cabinet1/drawer1/handle",
            "the handle of the right filing cabinet's second drawer from the top": "filing_cabinet2/drawer2/handle",
            "the lowest handle on the left filing cabinet": "filing_cabinet1/drawer4/handle",
            "the knob on the right door of the wooden sideboard": "sideboard/door2/knob",
            "the radio's left knob": "radio/knob1",
            "briefcase handle": "briefcase/handle",
            "the handle of the white mug": "mug3/handle",
            "the handle of the mug next to the mouse": "mug2/handle",
            "the brass door handle": "door/leaf/handle",
            "the black handle of the cupboard under the printer": "cupboard/door1/handle",
            "the lamp shade": "lamp/shade",
            "the backrest of the chair": "chair/backrest",
            "the laptop's screen": "laptop/screen",
            "the bottom drawer of the right filing cabinet": "filing_cabinet2/drawer4",
        },
    ),
    *queries(
        "part_discriminator",
        {
            "the device with an aerial": "radio",
            "the piece of furniture with armrests": "chair",
            "the cabinet with round knobs": "sideboard",
            "the cup that has pencils in it": "pen_holder",
        },
    ),
    *queries(
        "part_anchor",
        {
            "the thing in front of the monitor's stand": "keyboard",
            "the mug beside the radio's knobs": "mug3",
            "the mug closest to the base of the lamp": "mug1",
            "the machine on top of the cupboard with the black handle": "printer",
        },
    ),
    *queries(
        "multi",
        {
            "the yellow mugs": "mug1 mug2",
            "both filing cabinets": "filing_cabinet1 filing_cabinet2",
            "the armrests of the chair": "chair/armrest1 chair/armrest2",
            "all the handles of the drawers under the desk": " ".join(f"pedestal/drawer{n}/handle" for n in "123"),
            "the knobs of the sideboard": "sideboard/door1/knob sideboard/door2/knob",
        },
    ),
    *queries("absent", {"the kettle": "", "an umbrella": "", "the red mug": "", "the door of the microwave": ""}),
)


def build(rng: np.random.Generator) -> Room:
    """Furnish the office."""
    walls = replace(m.GREY_PLASTER, colour=(0.84, 0.91, 0.95))
    filing = Cabinet(m.paint(0.48, 0.52, 0.52), 0.44, 1.28, 0.55, plinth=0.05)
    filing_cabinet = filing.with_drawers([loop_handle(m.CHROME, 0.14, 0.011)] * 4) + filing.lid()
    contents = building.shell(WIDTH_M, LENGTH_M, walls, m.PLANKS)
    contents += _desk().at(1.85, LENGTH_M - 0.39) + _storage(rng).at(WIDTH_M - 0.012, yaw=EAST)
    contents += named(
        filing_cabinet1=filing_cabinet.at(0.012, 1.05, yaw=WEST),
        filing_cabinet2=filing_cabinet.at(0.012, 1.52, yaw=WEST),
        chair=stationery.office_chair(m.paint(0.16, 0.25, 0.5)).at(0.95, 2.45, yaw=65),
        briefcase=stationery.briefcase().at(3.05, 3.15, yaw=-20),
        wastebasket=tableware.vessel(m.GREY, 0.1, 0.135, 0.3).at(0.85, 3.35),
        plant=furniture.potted_plant(1.15, rng).at(0.42, 3.12),
        door=building.door(m.WHITE, lever_handle(m.BRASS)).at(1.5, yaw=SOUTH),
        window=building.window(1.3, 0.9).at(1.85, LENGTH_M, 1.3),
        picture=building.framed(artwork.SUNSET, m.BLACK, 0.6, 0.42).at(WIDTH_M, 1.7, 1.4, yaw=EAST),
        clock=building.clock().at(0, 2.3, 1.7, yaw=WEST),
    )
    return Room(contents, SCAN, QUERIES)


def _desk() -> Prop:
    pedestal = Cabinet(m.WHITE, 0.4, 0.64, 0.56, plinth=0.04)
    drawers = pedestal.with_drawers([bar_handle(m.CHROME, 0.16, 0.01, 0.03)] * 3) + pedestal.lid()
    mug = tableware.mug(m.YELLOW)
    on_top = named(
        monitor=stationery.monitor().at(-0.05, 0.15),
        keyboard=stationery.keyboard().at(-0.08, -0.16, yaw=3),
        mouse=stationery.mouse().at(0.21, -0.17, yaw=10),
        mug1=mug.at(-0.5, -0.12, yaw=-25),
        mug2=mug.at(0.34, -0.24, yaw=-10),
        lamp=stationery.desk_lamp(m.GREEN).at(-0.68, 0.12, yaw=-20),
        laptop=stationery.laptop().at(0.58, 0.06, yaw=-22),
        pen_holder=stationery.pen_holder().at(-0.4, 0.24),
    )
    desk = furniture.table(m.PINE, m.CHARCOAL, 1.65, 0.75, DESK_M)
    return on_top.at(z=DESK_M) + named(desk=desk, pedestal=drawers.at(0.5, 0.18))


def _storage(rng: np.random.Generator) -> Prop:
    """Build the run along the east wall, which is at Y = 0 here; north is -X."""
    sideboard = Cabinet(m.BAMBOO, 0.9, 0.76, 0.42, plinth=0.06, framed=True)
    cupboard = Cabinet(m.paint(0.85, 0.8, 0.66), 0.5, 0.7, 0.46, plinth=0.06)
    knob, black = round_knob(m.PORCELAIN, 0.036), loop_handle(m.DEPTHLESS_BLACK, 0.15, 0.012)
    heights = (0.08, 0.44, 0.8, 1.16, 1.52, 1.85)
    shelved = named(**{f"books{n}": stationery.books(8 + n, rng).at(-0.32, -0.16, heights[n]) for n in range(5)})
    return shelved.at(-0.65) + named(
        bookcase=furniture.shelves(m.WHITE, 0.66, 0.28, heights).at(-0.65),
        sideboard=(sideboard.with_doors([knob, knob], 0.58) + sideboard.lid()).at(-1.6),
        radio=stationery.radio().at(-1.72, -0.24, sideboard.height + BOARD_M),
        mug3=tableware.mug(m.PORCELAIN).at(-1.44, -0.3, sideboard.height + BOARD_M, yaw=-15),
        cupboard=(cupboard.with_doors([black], 0.52) + cupboard.lid()).at(-2.4),
        printer=stationery.printer().at(-2.4, -0.2, cupboard.height + BOARD_M),
    )
