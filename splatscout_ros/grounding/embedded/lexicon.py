"""The words that the grammar knows. Every other noun and adjective goes to the models as it stands."""


def phrases(text: str) -> tuple[str, ...]:
    return tuple(" ".join(phrase.split()) for phrase in text.split(","))


def _table(**groups: str) -> dict[str, str]:
    """From each phrase to its group's name, the longest phrases first."""
    pairs = [(phrase, name.replace("_", " ")) for name, text in groups.items() for phrase in phrases(text)]
    return dict(sorted(pairs, key=lambda pair: -len(pair[0])))


DEFINITE = phrases("the, my, our, your, this, that, these, those")
INDEFINITE = phrases("any one of, either of, one of, any of, a, an, any, some, either")
EVERY = phrases("all of, each of, both of, all, every, each, both")
DETERMINERS = (*DEFINITE, *INDEFINITE, *EVERY, "its", "their")
COUNTS = dict(zip(phrases("two, three, four, five, six, seven, eight"), range(2, 9), strict=True))
COUNTS |= {str(count): count for count in range(2, 9)} | {"both": 2, "both of": 2, "pair of": 2}
ORDINALS = {
    word: place
    for place, pair in enumerate(phrases("first 1st, second 2nd, third 3rd, fourth 4th, fifth 5th, sixth 6th"))
    for word in pair.split()
}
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
    farthest="farthest, farther",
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
        around, against""",
    on="on top of, atop, upon, on, off of, off, from",
    above="above, over",
    below="below, beneath, underneath, under, from under",
    inside="inside of, inside, within, in, out of",
    touching="touching, attached to, connected to, plugged into, fixed to, stuck to, taped to",
    left_of="to the left of, on the left of, left of",
    right_of="to the right of, on the right of, right of",
    in_front_of="in front of, ahead of",
    behind="behind",
    between="between, in between",
    has="with, has, have, having, holds, holding, contains, containing, shows, showing, full of, filled with",
)
ON_IT = phrases(
    """on top of it, on top, on its, on it, in it, inside it, inside, on them, in them, on the cover, on the side,
    on the front"""
)
ROBOT = phrases("the robot 's, the robot, the camera 's, me, my, you, your, us")
"""Whoever faces the scene, as a landmark or in "on my left"."""

LINKS = phrases("that, which, who, is, are, s, and, just, directly, immediately, currently, up, down")
"""With participles, what may stand before a relation without adding to it."""

POSTURES = phrases(
    """standing, sitting, lying, laying, hanging, resting, leaning, stands, sits, lies, hangs, rests, located, placed,
    mounted, stuck, parked, stored, kept, positioned, situated, pinned, hung, fixed, attached, taped, printed,
    stacked"""
)
NAMINGS = phrases("labelled, labeled, titled, marked, called, says, made of")
"""What follows one of these goes to the models with the noun."""

COURTESIES = phrases(
    """please, kindly, now, robot, hey, hi, hello, ok, okay, alright, um, uh, er, oh, well, sorry, excuse me, just,
    also, yeah, first of all, finally, can you, could you, would you mind, would you, will you, do you mind, can we,
    can i, could i, go and, go ahead and, go ahead, try to, try and, let s, time to, help me, make sure to,
    make sure you, be sure to, remember to, dont forget to, you need to, you should, you can, you ll need to,
    the robot should, the agent should, the robot must, the agent must, robot should, should, must, i will, i ll,
    if you can, if you could, if you would, for me, for us, thanks, thank you, cheers, mate, carefully, gently, slowly,
    quickly, firmly"""
)
WISHES = phrases(
    """i want, i need, we need, i would like, i d like, i am looking for, i m looking for, looking for, i cant find,
    where is, where are, where s, wheres, where did i leave, where did i put, where can i find, have you seen,
    do you see, do you know where, tell me where, any idea where, where do we keep, which is, which one is"""
)
INTRODUCTIONS = phrases(
    """there is, there s, theres, there are, there should be, is there, are there, is that, is this, if there is,
    if there s, if you see, check if, check whether, check that, see if, tell me if, do we have, do we still have,
    do you have, it is, it s, make sure, is, are"""
)
SUBJECTS = phrases("i, we, you, he, she, it, they, someone, somebody, there")
AUXILIARIES = phrases(
    """is, are, was, were, should, must, might, be, has been, have been, been, still, probably, somewhere,
    just, right, got"""
)
PREDICATES = phrases(
    """is, are, was, were, needs, need, should, must, will, keeps, keep, looks, seems, feels, goes, belongs, fell,
        came, broke, has been, have been, hasnt, isnt, arent, wont, doesnt, could"""
)
STATES = phrases("again, open, ajar, shut, stuck, loose, broken, empty, full, dirty, wet, hot, cold, ready, done")
AFTER_IT_IS = phrases("the, a, on, in, by, under, next, near, not, too, been, plugged, hot, cold, empty, dirty")
"""After "its", these show that an apostrophe was left out."""

CONJUNCTIONS = (
    ",",
    *phrases("and then, then, so that, so, because, before, after, while, when, once, until, since, but"),
)
RESTRICTIONS = phrases("not, only, except, unless, if, or, other, instead, whichever, without")
"""A clause that begins so may say which thing is meant."""

ASIDES = phrases(
    """dont, do not, never, be careful, careful, watch out, avoid, leave, forget, ignore, wait, stop there, meet me,
    let me know, to"""
)
"""A clause that begins so asks for nothing."""

GOING = phrases("go, navigate, drive, walk, approach, head, come")
FINDING = phrases("find, locate, detect, identify, look, search, see, spot")
"""After one of these, or of `GOING`, a second command may name a part of the thing."""

STAYING = (*FINDING, "open", "close", "shut")
"""These take a thing nowhere, so "the door to the hall" says which door."""

PLACING = phrases("put, place, set, drop, move, throw, toss, carry, hang, insert, slide, pour, plug, stick, align")
"""After these, the last phrase says where the thing is to go."""

_OTHER_VERBS = phrases(
    """show, segment, grasp, grab, grip, pick, pickup, take, get, fetch, bring, hand, give, pass, hold, lift, reach,
    point, push, pull, press, turn, touch, wipe, inspect, check, knock, sit, tap, click, switch, lock, latch, label,
    dial, brush, microwave, tape, hammer, drill, open, close, twist, rotate, retrieve, remove, highlight, flip, hit,
    use, shut, step, tell, have, lower, clean, empty, bin, box, wheel, sponge"""
)
VERBS = (*GOING, *FINDING, *PLACING, *_OTHER_VERBS)
"""Verbs that are known for such with no article after them, as in "pick red mug" and "go to the door"."""

PARTICLES = phrases(
    """me, us, up, down, out, away, off, open, over, back, to, towards, toward, at, for, on, onto, into, hold of,
    a hold of, rid of, a look at, a peek at, a picture of, a photo of, where, here"""
)
DESTINATIONS = phrases(
    """on top of, next to, closer to, nearer to, on, in, inside, under, over, into, onto, to, beside, against, behind,
    with"""
)
IN_HAND = phrases("this, these, it, them, some, your, the gripper, the end effector")
GRIPS = tuple(
    f"{lead} {owner}"
    for lead in phrases("by, with, using, at, from, via, by pulling, by turning, by pressing, by holding")
    for owner in ("its", "the", "their")
)
HELD_BY = phrases("handle, handles, knob, rim, neck, strap, base, lid, stem, shaft, blade, spine, cap, backrest")
PURPOSES = phrases(
    """in order to, to, into, onto, towards, toward, for, open, shut, closed, clean, dry, here, there, again, aside,
    anywhere, somewhere, a bit, a little, a quarter, a half, a wipe, a push, a pull, a turn, a twist, all the way,
    halfway, forward, forwards, backwards, upwards, downwards, clockwise, anticlockwise, counterclockwise,
    counter clockwise, twice, tight, straight, through, outside, upstairs, downstairs, around, back under, back into,
    over to, over here, over there, down to, up to, is, are"""
)
"""What comes after one of these in a command is what to do with the thing, and says nothing of which it is."""

SLOTS = _table(
    thing="object, obj, target, item, name, parent, of, category", part="part, link", color="color, colour",
    place="location, on, in, from, near", other="action, skill, arm, gripper, speed, force, to, destination",
)  # fmt: skip
"""The arguments of a task planner's call."""

UNCHECKABLE = frozenset(
    """not no without except other another but or nor than what which who whose whom where when why how that it its
    they them their i me you we is are was were be could would should will do does did to for as into onto if used use
    using same different similar opposite across along facing toward towards only most least more less last next neither
    former latter far something anything everything""".split()  # noqa: SIM905
)
"""Inside a noun phrase, each of these is a condition that this policy cannot check."""

NAMELESS = phrases("one, side, edge, corner, end, half, part, room, and, left, right")
"""Alone, these name nothing that a detector could find."""

SPELLINGS = {
    "gray": "grey",
    "thats": "that s",
    "the the": "the",
    "whats": "what s",
    "first aid": "firstaid",
    "should first": "should",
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
    "whatever is": "the thing",
    "on / off": "power",
    "out of the way": "",
    "in the room": "",
    "in this room": "",
    "doorknob": "door knob",
    "lampshade": "lamp shade",
    "tabletop": "table top",
}
LEMMAS = {"shelves": "shelf", "leaves": "leaf"} | {word: word for word in phrases("glasses, pliers, tongs, headphones")}
"""Where the lemmatizer takes a noun for a verb, or one thing for several."""
