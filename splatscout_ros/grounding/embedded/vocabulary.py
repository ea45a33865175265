"""What rooms hold. A candidate must look more like its own name than like any of these: the negative prompts."""

from splatscout_ros.grounding.embedded.lexicon import phrases

PARTS = phrases(
    """handle, knob/dial, button, switch, lever, latch, hinge, lock, door, drawer, lid/cap, spout/nozzle,
    screen/display, keypad/control panel/number pad, tray, shelf, leg, foot, wheel, base/stand, pole, armrest,
    backrest/back, headrest, seat, cushion, shade, top, frame, strap, blade, rim, neck, antenna/aerial, burner, pedal,
    label, logo, vent, handset/receiver, key"""
)
"""A "kettle handle" is the handle of a kettle. Names of one thing are joined by slashes."""

FLUSH = "drawer", "door", "locker", "lid"
"""What may lie in the face of its whole, or in one face with its neighbours."""
PULLS = "handle", "knob"
"""Parts that the map's shape can show, where they stand on an upright face."""

SURFACES = phrases(
    """wall, floor, ceiling, countertop/counter/worktop, tiled wall, carpet/rug, window, curtain, window blind,
    shadow"""
)
KINDS = {
    "furniture": """table/desk/workbench/bench, chair, stool, sofa/couch, bed,
        cabinet/cupboard/sideboard/locker/wardrobe, chest of drawers/drawer unit/dresser/filing cabinet/chest/unit,
        bookshelf/bookcase, cart""",
    "appliance/machine/device": """refrigerator/fridge, oven/stove/cooker, microwave, dishwasher, washing machine,
        dryer, toaster, kettle, coffee machine/coffee maker, blender, range hood, water dispenser, vacuum cleaner, fan,
        television/tv, monitor, laptop, computer, tablet, keyboard, computer mouse/mouse, printer, telephone/phone,
        speaker, radio, camera, remote control/remote, game controller, headphones, router, calculator, thermostat""",
    "container/cookware": """mug/cup, drinking glass/glass, bottle, can/tin, jar/canister, bowl, plate, jug/pitcher,
        teapot, cooking pot/pot/saucepan, frying pan/pan, box/carton, basket, crate, bucket, trash can/bin/wastebasket,
        vase, flower pot, watering can, toolbox, spray bottle, soap dispenser""",
    "bag": "handbag, backpack, suitcase, briefcase, plastic bag",
    "tool/utensil": """hammer, screwdriver, wrench/spanner, pliers, drill, saw, scissors, knife, fork, spoon, spatula,
        brush, broom, stapler""",
    "food/fruit": "apple, banana, lemon, orange, pear, tomato, vegetable, bread, snack packet",
    "thing/object/item": """sink, faucet/tap, toilet, bathtub, mirror, radiator, lamp, light switch,
        power socket/outlet, power strip, cable/cord/wire, clock, poster/picture, whiteboard, sign, cutting board,
        sponge, paper towel roll, book, folder, paper, pen/pencil, tape, plant, candle, pillow, blanket, towel/cloth,
        clothes, shoe, hat, umbrella, toy, ball, ladder, tripod, fire extinguisher, pipe, bicycle, person,
        robot arm""",
}
ROOMS = phrases("kitchen, office, living room/lounge, bedroom, bathroom, hallway/corridor, workshop/lab, garage")

_MEMBERS = {name: phrases(members) for names, members in KINDS.items() for name in names.split("/")}
THINGS = tuple(group for members in KINDS.values() for group in phrases(members))
_MEMBERS |= dict.fromkeys(phrases("thing, object, item"), THINGS)
GROUPS = [group.split("/") for group in (*PARTS, *SURFACES, *THINGS)]
WORDS = tuple(group[0] for group in GROUPS)
PART_WORDS = WORDS[: len(PARTS)]
NOUNS = frozenset(name for group in GROUPS for name in group)
MATERIALS = frozenset(phrases("glass, paper, wire, cloth, orange, tin, top"))
"""Nouns that say what a part is like, not whose it is: "glass door"."""
ROOM_WORDS = tuple(group.split("/")[0] for group in ROOMS)
ROOM_NUMBERS = {name: number for number, group in enumerate(ROOMS) for name in group.split("/")}
PLACES = frozenset({*ROOM_NUMBERS, "wall", "floor", "ceiling", "corner"})
"""Landmarks that no box holds. What is on or in one of these is no part of it."""


def is_part(noun: str) -> bool:
    return any(noun in group for group in GROUPS[: len(PARTS)])


def members(noun: str) -> list[str]:
    """The words of a kind, such as "appliance". Other nouns have none."""
    return [group.split("/")[0] for group in _MEMBERS.get(noun.removeprefix("piece of "), ())]


def kin(noun: str) -> list[str]:
    """The words that may be said of the same thing: "lamp" of a desk lamp, and "bread" of a loaf of bread."""
    heads = {side.split()[-1] for side in noun.split(" of ")}
    return [group[0] for group in GROUPS if any(name.split()[-1] in heads for name in group)] + members(noun)
