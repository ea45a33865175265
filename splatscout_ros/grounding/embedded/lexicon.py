"""The words that the embedded policy knows. Any other noun or adjective is left to the VLM."""


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(phrase.strip() for phrase in text.split(","))


PARTS = _phrases(
    """handle, knob, button, switch, dial, lever, latch, hinge, lock, door, drawer, lid, cap, spout, nozzle, screen,
    keypad, panel, tray, shelf, leg, foot, wheel, base, stand, pole, arm, armrest, backrest, headrest, seat, cushion,
    shade, top, frame, strap, cord, blade, rim, neck, body, antenna, burner, pedal"""
)
"""Nouns that name a part of the noun before them: a "kettle handle" is the handle of a kettle."""

PANELS = _phrases("door, drawer, lid, screen, panel, shelf, top, seat, backrest, cushion, shade, body, frame")
"""Parts that may make up most of their whole."""

FITTINGS = _phrases("knob, button, switch, dial, latch, hinge, lock, cap, antenna, pedal")
"""Parts that are a small share of their whole."""

ENDS = dict.fromkeys(_phrases("lid, cap, top"), 1) | dict.fromkeys(_phrases("base, stand, foot"), -1)
"""Parts at the upper (1) or the lower (-1) end of their whole."""

SURFACES = _phrases("wall, floor, ceiling, countertop, tiled wall, carpet, window, curtain")

THINGS = _phrases(
    """table, desk, chair, stool, bench, sofa, bed, cabinet, bookshelf, wardrobe, door, drawer, shelf, handle, knob,
    refrigerator, oven, stove, microwave, dishwasher, washing machine, toaster, kettle, coffee machine, blender,
    range hood, sink, faucet, toilet, bathtub, mirror, radiator, fan, lamp, light switch, power socket, clock, poster,
    whiteboard, television, computer monitor, laptop, keyboard, computer mouse, printer, phone, speaker, radio, camera,
    remote control, cable, mug, drinking glass, bottle, can, jar, bowl, plate, cooking pot, frying pan, cutting board,
    knife, spoon, fruit, apple, banana, lemon, vegetable, bread, cereal box, cardboard box, basket, crate, bucket,
    trash can, bag, backpack, suitcase, book, paper, pen, scissors, plant, flower pot, vase, candle, pillow, blanket,
    towel, clothes, shoe, hat, toy, ball, hand tool, hammer, screwdriver, wrench, toolbox, ladder, broom,
    vacuum cleaner, fire extinguisher, pipe, sign, person, robot"""
)
"""What else a room may hold. The named thing has to look more like itself than like any of these."""

SYNONYMS = tuple(
    tuple(group.split("/"))
    for group in _phrases(
        """refrigerator/fridge, faucet/tap, trash can/bin/trash bin/rubbish bin/wastebasket, mug/cup, sofa/couch,
        stove/cooker, cabinet/cupboard, wardrobe/closet, television/tv, bookshelf/bookcase, poster/picture,
        cooking pot/saucepan, range hood/extractor hood, power socket/outlet, knob/dial, lid/cap, antenna/aerial,
        screen/display, spout/nozzle, cord/cable, base/stand"""
    )
)
"""Names of one thing, which are no rivals."""

KINDS = {
    kind: _phrases(members)
    for kind, members in {
        "fruit": "apple, banana, lemon, orange, lime, pear, peach, grape, melon",
        "vegetable": "tomato, carrot, onion, potato, pepper, cucumber",
        "tool": "hammer, screwdriver, wrench, spanner, pliers, saw, drill",
        "clothes": "shirt, jacket, coat, sweater, trousers",
        "bag": "backpack, handbag, briefcase",
        "cabinet": "sideboard, locker, dresser, wardrobe",
        "table": "desk, workbench",
    }.items()
}
"""A lemon is no less one for looking like fruit."""

PLACES = _phrases("top, body, panel, frame, base, rim, neck")
"""Parts that are named for where they are, so that many another part looks like one."""

ALIASES = _phrases(
    "fridge, freezer, cooker, cupboard, closet, dresser, locker, couch, tap, cup, jug, saucepan, bin, case"
)
"""Other names of things that have parts."""

COLORS = _phrases("red, orange, yellow, green, blue, purple, pink, brown, beige, black, grey, white")
FINISHES = _phrases("brass, silver, copper")
"""In "brass door handle", these describe the part, where a colour describes the whole."""
SPELLINGS = {"gray": "grey", "golden": "brass", "gold": "brass", "chrome": "silver"}
MATERIALS = _phrases("wooden, metal, plastic, glass, fabric, leather, paper, ceramic")

VAGUE = _phrases(
    """thing, object, item, one, something, anything, everything, stuff, appliance, device, machine, furniture,
    cookware, utensil, equipment, part, piece, side, edge, corner, end, half, front, back"""
)
"""Nouns that name nothing to look for unless another noun stands before them."""

DETERMINERS = _phrases("the, a, an, my, our, your, this, that, these, those")
EVERY = _phrases("all, every, each, both")
COUNTS = {"both": 2, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8}
ORDINALS = {
    word: place
    for place, pair in enumerate(_phrases("first 1st, second 2nd, third 3rd, fourth 4th, fifth 5th, sixth 6th"))
    for word in pair.split()
}
RANKS = {
    word: order
    for order, words in {
        "top": "top topmost upper uppermost highest higher",
        "bottom": "bottom bottommost lower lowest lowermost",
        "left": "left leftmost left-most left-hand",
        "right": "right rightmost right-most right-hand",
        "middle": "middle centre center central",
        "largest": "large larger largest big bigger biggest",
        "smallest": "small smaller smallest little tiny",
        "tallest": "tall taller tallest",
        "shortest": "short shorter shortest",
    }.items()
    for word in words.split()
}
RELATIONS = {
    phrase: kind
    for kind, phrases in {
        "nearest": "nearest to, closest to, nearest, closest",
        "farthest": "farthest from, furthest from, farthest away from, furthest away from",
        "near": "next to, close to, beside, near, by",
        "on": "on top of, on",
        "above": "above, over",
        "below": "below, beneath, underneath, under",
        "inside": "inside of, inside, in",
        "touching": "touching",
        "left of": "to the left of, on the left of, left of",
        "right of": "to the right of, on the right of, right of",
        "in front of": "in front of",
        "behind": "behind",
        "between": "between",
        "with": "with, that has, which has",
    }.items()
    for phrase in _phrases(phrases)
}
"""Longer phrases come before those that they start with."""

FILLERS = _phrases(
    "that is, which is, that are, which are, standing, sitting, lying, hanging, resting, located, placed"
)
"""What may stand before a relation without adding to it."""

REQUESTS = _phrases("please, find, locate, show me, show, segment, grasp, grab, pick up, where is, where are")

FUNCTION_WORDS = frozenset(
    """not no without except other another but or nor than what which who whose whom where when why how that it its
    they them their i me you we is are was were be could would should will do does did has have to for from at as
    into onto if used use using same different similar opposite across against along around facing toward towards
    only most least more less last next some any either neither open opened closed shut empty full broken dirty clean
    first former latter nearest closest farthest furthest far nearer closer rear front back inner outer""".split()  # noqa: SIM905
)
"""Inside a noun phrase, each of these is a condition that this policy cannot check."""
