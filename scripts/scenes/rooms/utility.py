"""The held-out room. Nothing in the product may be tuned on it."""

import numpy as np

from .. import materials as m
from ..prop import Prop, named
from ..props import building, furniture, hardware, tableware
from ..props.building import EAST, SOUTH, WEST
from ..props.cabinets import BOARD_M, Cabinet
from ..props.pulls import bow_handle, round_knob, square_handle
from ..room import Room, queries
from ..shapes import box

WIDTH_M, LENGTH_M = 3.1, 4.2
BENCH_M = 0.88

SCAN = (
    ((1.5, 2.2, 1.55), (1.6, 0.0, 0.8)),
    ((1.2, 1.9, 1.55), (3.1, 1.9, 0.9)),
    ((1.5, 1.9, 1.55), (1.6, 4.2, 0.7)),
    ((2.0, 2.0, 1.55), (0.0, 1.9, 0.8)),
    ((1.4, 1.5, 1.35), (0.3, 0.9, 0.85)),
    ((1.15, 0.8, 1.2), (0.3, 0.9, 0.8)),
    ((1.35, 1.35, 1.3), (0.5, 1.8, 0.8)),
    ((1.4, 2.3, 1.25), (0.5, 2.35, 0.75)),
    ((1.15, 2.8, 1.05), (0.45, 3.2, 0.3)),
    ((1.15, 3.25, 1.1), (0.4, 3.3, 0.3)),
    ((0.95, 3.1, 1.45), (1.05, 3.85, 0.92)),
    ((1.5, 3.15, 1.45), (1.6, 3.85, 0.9)),
    ((2.15, 3.1, 1.4), (2.0, 3.85, 0.92)),
    ((2.0, 2.85, 1.3), (2.8, 3.0, 0.75)),
    ((1.9, 2.4, 1.35), (2.65, 2.0, 1.05)),
    ((1.85, 1.5, 1.3), (2.65, 1.6, 1.05)),
    ((2.05, 1.0, 1.0), (2.6, 0.35, 0.35)),
    ((1.75, 0.85, 1.2), (1.75, 0.0, 0.9)),
    ((1.45, 0.9, 1.1), (2.5, 0.45, 0.55)),
    ((1.9, 1.25, 1.1), (2.65, 1.85, 1.0)),
    ((1.95, 2.3, 0.95), (2.7, 2.8, 0.65)),
    ((1.95, 2.95, 0.75), (2.7, 2.85, 0.45)),
    ((2.1, 2.85, 0.9), (1.95, 3.6, 0.55)),
    ((1.55, 2.85, 0.75), (1.75, 3.6, 0.45)),
    ((1.4, 2.9, 1.2), (1.2, 3.7, 0.75)),
    ((1.3, 2.9, 0.75), (1.0, 3.6, 0.42)),
    ((0.9, 2.85, 0.8), (0.8, 3.6, 0.38)),
    ((1.3, 2.75, 0.85), (0.5, 2.6, 0.5)),
    ((1.35, 2.2, 0.9), (0.55, 1.8, 0.65)),
    ((1.15, 1.3, 1.0), (0.3, 0.9, 0.7)),
)

QUERIES = (
    *queries(
        "object",
        {
            "the white washing machine": "washing_machine",
            "the toolbox": "toolbox",
            "the hammer on the workbench": "hammer",
            "the green watering can": "watering_can",
            "the fire extinguisher": "fire_extinguisher",
            "the bucket": "bucket",
            "the cardboard box": "cardboard_box",
            "the mug nearest the toolbox": "mug1",
        },
    ),
    *queries(
        "part_target",
        {
            "the handle of the top left red drawer": "tool_chest1/drawer1/handle",
            "the bottom handle of the right red drawer unit": "tool_chest2/drawer4/handle",
            "the handle of the second drawer from the top in the right red unit": "tool_chest2/drawer2/handle",
            "the middle locker's handle": "locker2/door1/handle",
            "the handle of the leftmost locker": "locker1/door1/handle",
            "the black handle of the rightmost locker": "locker3/door1/handle",
            "the knob of the top drawer of the wooden chest": "chest/drawer1/knob",
            "the lowest knob on the wooden chest of drawers": "chest/drawer3/knob",
            "toolbox handle": "toolbox/lid/handle",
            "the hammer's handle": "hammer/handle",
            "the handle of the watering can": "watering_can/handle",
            "the handle of the mug on the wooden chest": "mug2/handle",
            "the dial of the white washing machine": "washing_machine/dial",
            "the round door of the grey dryer": "dryer/door",
            "the cap of the detergent bottle": "detergent/cap",
            "the seat of the stool": "stool/seat",
        },
    ),
    *queries(
        "part_discriminator",
        {
            "the tool with a yellow handle": "screwdriver",
            "the container with a long spout": "watering_can",
            "the bottle with a blue cap": "detergent",
            "the piece of furniture with three legs": "stool",
        },
    ),
    *queries(
        "part_anchor",
        {
            "the tool lying next to the hammer's handle": "screwdriver",
            "the mug above the drawers with round knobs": "mug2",
            "the bottle above the dial of the washing machine": "detergent",
            "the box on the bench above the left column of red drawers": "toolbox",
        },
    ),
    *queries(
        "multi",
        {
            "the paint tins": "paint_tin1 paint_tin2 paint_tin3",
            "both mugs": "mug1 mug2",
            "all the knobs of the wooden chest": " ".join(f"chest/drawer{n}/knob" for n in "123"),
            "the handles of the left red drawer unit": " ".join(f"tool_chest1/drawer{n}/handle" for n in "1234"),
            "the round doors of the two laundry machines": "washing_machine/door dryer/door",
        },
    ),
    *queries("absent", {"the bicycle": "", "a power drill": "", "the red bucket": "", "the lid of the teapot": ""}),
)


def build(rng: np.random.Generator) -> Room:
    """Furnish the utility room."""
    contents = building.shell(WIDTH_M, LENGTH_M, m.BRICKS, m.STONE_TILES)
    contents += _workbench().at(1.55, LENGTH_M - 0.012)
    contents += _laundry().at(0.012, yaw=WEST) + _lockers().at(WIDTH_M - 0.012, yaw=EAST)
    contents += named(
        door=building.door(m.paint(0.25, 0.4, 0.33), round_knob(m.BRASS, 0.055)).at(1.45, yaw=SOUTH),
        fire_extinguisher=hardware.extinguisher().at(2.3, 0.18, yaw=SOUTH),
        stool=hardware.stool().at(2.72, 0.62, yaw=rng.uniform(0, 120)),
        broom=hardware.broom().at(0.3, 4.1),
        window=building.window(0.9, 0.55).at(1.55, LENGTH_M, 1.5),
    )
    return Room(contents, SCAN, QUERIES)


def _workbench() -> Prop:
    chest = Cabinet(m.Material((0.68, 0.1, 0.09), gloss=0.2), 0.55, BENCH_M - 0.04, 0.58, plinth=0.1)
    drawers = chest.with_drawers([bow_handle(m.CHROME)] * 4)
    on_top = named(
        toolbox=hardware.toolbox(m.BLUE).at(-0.55, -0.3, yaw=8),
        mug1=tableware.mug(m.enamel(0.9, 0.5, 0.15)).at(-0.2, -0.42, yaw=-30),
        hammer=hardware.hammer().at(0.08, -0.3, yaw=-12),
        screwdriver=hardware.screwdriver().at(0.42, -0.48, yaw=10),
    )
    return on_top.at(z=BENCH_M) + named(
        workbench=box(m.PLANKS, (-0.85, -0.6, chest.height), (0.85, 0, BENCH_M), cell=0.02),
        tool_chest1=drawers.at(-0.55),
        tool_chest2=drawers.at(0.55),
    )


def _laundry() -> Prop:
    """Build the run along the west wall, which is at Y = 0 here; north is +X."""
    return named(
        shelves=furniture.shelves(m.PINE, 0.8, 0.36, (0.1, 0.5, 0.9, 1.35)).at(0.85),
        cardboard_box=hardware.carton().at(0.85, -0.2, 0.5),
        paint_tin1=hardware.paint_tin(m.BLUE).at(0.62, -0.24, 0.9),
        paint_tin2=hardware.paint_tin(m.YELLOW).at(0.84, -0.2, 0.9),
        paint_tin3=hardware.paint_tin(m.GREEN).at(1.07, -0.25, 0.9),
        washing_machine=hardware.laundry_machine(m.PORCELAIN, "40 C").at(1.7),
        detergent=hardware.detergent().at(1.7, -0.42, 0.85, yaw=10),
        dryer=hardware.laundry_machine(m.enamel(0.42, 0.44, 0.47), "DRY").at(2.33),
        watering_can=hardware.watering_can(m.GREEN).at(3.05, -0.45, yaw=5),
        bucket=hardware.bucket(m.YELLOW).at(3.5, -0.3, yaw=-30),
    )


def _lockers() -> Prop:
    """Build the run along the east wall, which is at Y = 0 here; north is -X."""
    tall = Cabinet(m.paint(0.35, 0.58, 0.6), 0.36, 1.75, 0.45, plinth=0.08)
    chest = Cabinet(m.PINE, 0.6, 0.8, 0.42, plinth=0.08)

    def locker(material: m.Material) -> Prop:
        result = tall.with_doors([square_handle(material)], 1.05) + tall.lid()
        vents = hardware.vents().at(0, -tall.depth, 1.45).named("door1")
        hinge = result.only("door1").pieces[0].joint
        assert hinge is not None
        return result + vents.jointed(hinge)

    return named(
        chest=(chest.with_drawers([round_knob(m.WALNUT, 0.04)] * 3) + chest.lid()).at(-2.85),
        mug2=tableware.mug(m.enamel(0.9, 0.5, 0.15)).at(-2.8, -0.28, chest.height + BOARD_M, yaw=200),
        locker1=locker(m.CHROME).at(-2.15),
        locker2=locker(m.CHROME).at(-1.78),
        locker3=locker(m.DEPTHLESS_BLACK).at(-1.41),
    )
