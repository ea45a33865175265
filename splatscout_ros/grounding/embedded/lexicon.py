"""The words that the grammar knows. Every other noun and adjective goes to the models as it stands."""

from itertools import product


def phrases(text: str) -> tuple[str, ...]:
    return tuple(" ".join(phrase.split()) for phrase in text.split(","))


def _table(**groups: str) -> dict[str, str]:
    """From each phrase to its group's name."""
    return _longest_first({each: name.replace("_", " ") for name, text in groups.items() for each in phrases(text)})


def _longest_first(table: dict[str, str]) -> dict[str, str]:
    return dict(sorted(table.items(), key=lambda pair: -len(pair[0])))


DEFINITE = phrases("the, my, our, your, his, her, their, this, that, these, those")
INDEFINITE = phrases("any one of, either of, one of, any of, a, an, any, some, either")
EVERY = phrases("all of, each of, both of, all, every, each, both")
DETERMINERS = (*DEFINITE, *INDEFINITE, *EVERY, "its")
COUNTS = dict(zip(phrases("two, three, four, five, six, seven, eight"), range(2, 9), strict=True))
COUNTS |= {str(count): count for count in range(2, 9)} | {"both": 2, "both of": 2, "pair of": 2}
ORDINALS = {
    word: place
    for place, pair in enumerate(phrases("first 1st, second 2nd, third 3rd, fourth 4th, fifth 5th, sixth 6th"))
    for word in pair.split()
}
ENDS = {
    f"{way}from {the}{side}{end}": side
    for side, way, the, end in product(
        phrases("top, bottom, left, right"), ("", "down ", "up "), ("the ", ""), (" end", "")
    )
} | {"down": "top"}
"""What an ordinal counts from."""
RANKS = _table(
    top="top, topmost, upper, uppermost, highest, higher",
    bottom="bottom, bottommost, lower, lowest, lowermost",
    left="left, leftmost, lefthand",
    right="right, rightmost, righthand",
    middle="middle, centre, center, central",
    front="frontmost",
    back="rear, rearmost, backmost",
    largest="larger, largest, bigger, biggest, longer, longest, wider, widest",
    smallest="smaller, smallest",
    tallest="taller, tallest",
    shortest="shorter, shortest",
    nearest="nearest, nearer, closest, closer",
    farthest="farthest, farther, far",
)
SIZES = _table(largest="large, big, huge, long", smallest="small, little, tiny", tallest="tall", shortest="short")
"""They go to the models with the noun."""

SIDES = _table(
    top="top", bottom="bottom", left="left", right="right", middle="middle, centre, center", front="front",
    back="back, rear", edge="side, edge, end, corner",
)  # fmt: skip
RELATIONS = _table(
    of="of, belonging to, belongs to",
    nearest="nearest to, closest to, nearer to, closer to, nearest, closest, nearer",
    farthest="farthest from, farther from, farthest away from, farther away from",
    near="""next to, right next to, close to, adjacent to, beside, alongside, along, near to, near, by, at,
        around, round, against, among, amongst, over by, over near, over at""",
    on="on top of, atop, upon, on, over on, off of, off, from, on either side of, on both sides of, on each side of",
    above="above, over",
    below="below, beneath, underneath, under, from under",
    inside="inside of, inside, within, in, over in, out of, built into, tucked into, set into",
    touching="""touching, attached to, connected to, plugged into, plugged in to, fixed to, stuck to, taped to,
        clipped to, clamped to, fastened to, pinned to, bolted to, screwed to, tied to, mounted to""",
    left_of="to the left of, on the left of, left of",
    right_of="to the right of, on the right of, right of",
    in_front_of="in front of, ahead of",
    behind="behind",
    between="between, in between",
    has="""with, has, have, having, holds, holding, contains, containing, shows, showing, full of, filled with,
        marked with, whose, supports, supporting, holds up, holding up, carries, carrying, wearing""",
)
_INVERSES = {"on": "has", "inside": "has", "near": "near", "touching": "touching", "above": "below", "below": "above"}
_INVERSES |= {"behind": "in front of", "in front of": "behind", "left of": "right of", "right of": "left of"}
_INVERTED = {phrase: _INVERSES[kind] for phrase, kind in RELATIONS.items() if kind in _INVERSES}
STRANDED = _longest_first(
    {f"{phrase}{it}": kind for phrase, kind in _INVERTED.items() for it in ("", " it", " them")}
    | _table(has="on top, on its, on the cover, on the side, on the front", behind="in front")
)
"""The ends of "with a lamp above it" and "that the lamp stands on", with the thing's own relation to the lamp."""
FRONTED = {f"{phrase} which": kind for phrase, kind in _INVERTED.items()} | {"where": "has"}
"""The same for the start of "on which the lamp stands"."""
ROBOT = phrases("the robot 's, the robot, the camera 's, me, my, you, your, us")
"""Whoever faces the scene, as a landmark or in "on my left"."""

LINKS = phrases(
    """that, which, who, is, are, was, were, s, and, just, only, directly, immediately, currently, somewhere, anywhere,
    probably, up, down"""
)
"""With participles, what may stand before a relation without adding to it."""

POSTURES = phrases(
    """standing, sitting, lying, laying, hanging, resting, leaning, stands, sits, lies, hangs, rests, located, placed,
    mounted, stuck, parked, stored, kept, positioned, situated, pinned, hung, fixed, attached, taped, printed,
    stacked, piled, propped, tucked, wedged, rolled, folded, draped, clipped, clamped, bolted, screwed, sticking,
    poking, half hidden, hidden, fell, leans, sit, lie, hang, perched, seated, scattered, coiled"""
)
NAMINGS = phrases("labelled, labeled, titled, marked, called, says, made of")
"""What follows one of these goes to the models with the noun."""

PROHIBITION = r"\b(dont|do not|must not|mustnt|never|avoid)\b(?! (forget|mind|know|remember|see|suppose|you)\b)"
"""A pattern. Whatever the tagger says, a thing in the rest of its clause is not asked for."""

SLOTS = _table(
    thing="object, obj, target, item, name, parent, of, category", part="part, link", color="color, colour",
    place="location, on, in, from, near", other="action, skill, arm, gripper, speed, force, to, destination",
)  # fmt: skip
"""The arguments of a task planner's call."""

UNCHECKABLE = frozenset(
    """not no without except other another but or nor than what which who whose whom where when why how that it its
    they them their i me you we is are was were be could would should will do does did to for as into onto if used use
    using same different similar opposite across along facing toward towards only most least more less last next neither
    former latter something anything everything before after until while unless because""".split()  # noqa: SIM905
)
"""Inside a noun phrase, each of these is a condition that this policy cannot check."""

NAMELESS = phrases("one, side, edge, corner, end, half, part, room, and, left, right")
"""Alone, these name nothing that a detector could find."""

SPELLINGS = {
    "gray": "grey",
    "thats": "that s",
    "the the": "the",
    "first aid": "firstaid",
    "one 's": "one is",
    "furthest": "farthest",
    "further": "farther",
    "left most": "leftmost",
    "right most": "rightmost",
    "top most": "topmost",
    "left hand": "left",
    "right hand": "right",
    "far left": "left",
    "far right": "right",
    "the only": "the",
    "whatever is": "the thing",
    "on / off": "power",
    "corner of the room": "corner",
    "in the room": "",
    "in this room": "",
    "doorknob": "door knob",
    "lampshade": "lamp shade",
    "tabletop": "table top",
}
LEMMAS = {"shelves": "shelf", "leaves": "leaf"} | {word: word for word in phrases("glasses, pliers, tongs, headphones")}
"""Where the lemmatizer takes a noun for a verb, or one thing for several."""
