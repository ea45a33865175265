"""Reading requests, with the real tagger. Its text encoder downloads on first use."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tagging import described

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.grounding.embedded import lexicon
from splatscout_ros.grounding.embedded.sentence import TAGGER_WEIGHTS, parse
from splatscout_ros.models.tagger import Tagger, WordEncoder
from splatscout_ros.settings import Settings


@pytest.fixture(scope="module")
def tagger():
    return Tagger(WordEncoder(Settings().embedded.text_model), TAGGER_WEIGHTS)


def outline(thing):
    words = [f"{rank.order}{rank.place or ''}:" for rank in thing.ranks]
    words += [thing.phrase + (f"*{thing.count or ''}" if thing.plural else "")]
    words += ["(any)"] * thing.is_any
    for each in thing.relations:
        words.append(f"{each.side or each.kind}({', '.join(map(outline, each.landmarks)) or 'robot'})")
    return " ".join(words)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Please find the gray frying pan.", "grey frying pan"),
        ("the handle of the top drawer", "handle of(top: drawer)"),
        ("The top drawer\N{RIGHT SINGLE QUOTATION MARK}s handle", "handle of(top: drawer)"),
        ("top drawer handle", "handle of(top: drawer)"),
        ("handle of top drawer", "handle of(top: drawer)"),
        ('"kettle handle"', "handle of(kettle)"),
        ("the red mug handle", "handle of(red mug)"),
        ("the left stove knob", "left: knob of(stove)"),
        ("the upper fridge door", "top: door of(fridge)"),
        ("the knob on the lid of the pot", "knob of(lid of(pot))"),
        ("the second drawer from the bottom", "bottom1: drawer"),
        ("the third highest shelf", "top2: shelf"),
        ("the mug on the left", "left: mug"),
        ("the mug to the left of the sink", "mug left of(sink)"),
        ("the handle of the mug that is nearest the sink", "handle of(mug nearest(sink))"),
        ("the box standing between the sofa and the lamp", "box between(sofa, lamp)"),
        ("the wooden top of the cabinet", "wooden top of(cabinet)"),
        ("a loaf of bread", "loaf of bread (any)"),
        ("the basket of yellow and green apples", "basket of yellow and green apples"),
        ("both handles of the fridge", "handle*2 of(fridge)"),
        ("all the drawer handles", "handle* of(drawer*)"),
        ("the three knives on the shelves", "knife*3 on(shelf*)"),
        ("the handle of the watering can", "handle of(watering can)"),
        ("the glass", "glass"),
        ("the scissors", "scissors"),
        ("the pot with two black handles", "pot has(black handle*2)"),
        ("grab the mug by its handle", "handle of(mug)"),
        ("find the kettle and lift its lid", "lid of(kettle)"),
        ("the chair closer to the window", "chair nearest(window)"),
        ("top_drawer_handle", "handle of(top: drawer)"),
        ("pick(red_mug)", "red mug"),
        ("the mug (the blue one)", "blue mug"),
        ("bring me a mug, please", "mug (any)"),
        ("the bottle that's standing on a tray", "bottle on(tray (any))"),
        ("put the sponge in the sink", "sponge"),
        ("turn the lamp off", "lamp"),
        ("switch on the wall", "switch on(wall)"),
        ("the wall-mounted phone", "wall mounted phone"),
        ("the bigger of the two boxes", "largest: box"),
        ("the second drawer down", "top1: drawer"),
        ("the jar with a label on its side", "jar has(label (any))"),
        ("the lid of the tin with a knob on top", "lid of(tin has(knob (any)))"),
        ("the plate at the back of the shelf", "plate back(shelf)"),
        ("the stool nearest the robot", "stool nearest(robot)"),
        ("the knob on the far right of the stove", "right: knob of(stove)"),
        ("the 2 litre bottle", "2litre bottle"),
        ("I need the stapler, it's on the desk", "stapler on(desk)"),
        ("the one with the red lid", "thing has(red lid)"),
        ("move the chair out of the way", "chair"),
        ("the café table", "cafe table"),
        ("microwave door handle", "handle of(door of(microwave))"),
        ("hammer's handle", "handle of(hammer)"),
        ("switch off the lamp", "lamp"),
        ("the button on top of the box", "button top(box)"),
        ("the door on my left", "door left of(robot)"),
        ("My coat's on the bed, would you fetch it?", "coat on(bed)"),
        ("The kettle has been descaled, so lift the lid.", "lid of(kettle)"),
        ("The oven's beeping; grab its handle and pull.", "handle of(oven)"),
        ("Fancy a drink? Fetch the jug.", "jug"),
        ("Both bins need emptying.", "bin*2"),
        ("A drawer is open, close it.", "open drawer"),
        ("Is there a pen on the desk? Pass it here.", "pen on(desk)"),
        ("Step 2: Locate the crate.", "crate"),
        ("Next item: one tin of beans.", "tin of beans (any)"),
        ("Morning! Any chance you could find my hat?", "hat"),
        ("Don't touch the vase, just get the book.", "book"),
        ("Get the jug, the white one.", "white jug"),
        ("Get the jug. It's next to the sink.", "jug near(sink)"),
        ("Get the jug. I left it on the desk.", "jug on(desk)"),
        ("Get the jug. The jug is under the sink.", "jug below(sink)"),
        ("Get the jug, to the left of the sink.", "jug left of(sink)"),
        ("Get the jug, it's dirty.", "jug"),
        ("I need the hammer, not the saw.", "hammer"),
        ("shut the fridge door i left it open", "door of(fridge)"),
        ("go to the table and pick up the mug", "mug around(table)"),
        ("go to the fridge and open the door", "door of(fridge)"),
        ("pull the handle to open the top drawer", "handle of(top: drawer)"),
        ("push the stool a bit closer to me", "stool"),
        ("put this on the round table", "round table"),
        ("the box on the floor next to the door", "box on(floor) near(door)"),
        ("the door handle of the black door", "handle of(black door)"),
        ("the jar labelled sugar", "sugar jar"),
        ("grasp(object=mug, part=handle, arm=left)", "handle of(mug)"),
        ("grasp(kettle, lid)", "lid of(kettle)"),
        ('{"action": "pick", "object": "mug", "color": "red"}', "red mug"),
        ("action=open object=oven part=handle", "handle of(oven)"),
        ("Locate the oven's keypad and enter ten minutes.", "keypad of(oven)"),
        ("Bring me the coat, it has started snowing.", "coat"),
        ("where did my pen go", "pen"),
        ("the mug right beside the sink", "mug near(sink)"),
        ("scan the label on the back of the jar", "label back(jar)"),
        ("Don't forget to fetch the spanner.", "spanner"),
        ("the knife whose handle is red", "knife has(red handle)"),
        ("the rug that was rolled up behind the door", "rug behind(door)"),
        ("\N{ZERO WIDTH NO-BREAK SPACE}the mug\N{ZERO WIDTH SPACE}", "mug"),
        ("the half-empty sparkling water bottle", "half empty sparkling water bottle"),
        ("the stool that the plant stands on", "stool has(plant)"),
        ("the table the lamp is sitting on", "table has(lamp)"),
        ("the shelf on which the radio sits", "shelf has(radio)"),
        ("the desk where the microscope is", "desk has(microscope)"),
        ("the table with a bag under it", "table above(bag (any))"),
        ("the chair with a plant behind it", "chair in front of(plant (any))"),
        ("the bucket in the corner", "bucket inside(corner)"),
        ("the tap in the corner sink", "tap inside(corner sink)"),
        ("the mug second from the left", "left1: mug"),
        ("the knob, third from the right", "right2: knob"),
        ("the closest chair to the window", "chair nearest(window)"),
        ("the handles on either side of the pot", "handle* of(pot)"),
        ("the up button", "up button"),
        ("the 10 mm socket", "10mm socket"),
        ("the tag on that suitcase", "tag on(suitcase)"),
        ("Who left this wet raincoat here?", "wet raincoat"),
        ("Tilt the lamp over the drawing board.", "lamp above(drawing board)"),
        ("Pour the water in the measuring jug into the saucepan.", "water inside(measuring jug)"),
        ("File the invoices under the paperweight in the grey binder.", "invoice* below(paperweight)"),
    ],
)
def test_sentences(tagger, sentence, expected):
    assert outline(parse(sentence, tagger)) == expected


@pytest.mark.parametrize(
    "sentence",
    [
        "the mug that is not red",
        "the mug without a handle",
        "the other mug",
        "the second drawer",
        "the mug and the kettle",
        "what the tap pours into",
        "something to drink from",
        "the mug 20 cm from the sink",
        "the mug I used yesterday",
        "Get the mug, not the red one.",
        "Get the mug, the plate and the fork.",
        "Get the book, top shelf.",
        "Open the door before the fridge.",
        "Get the mug, but only if it is clean.",
        "Get the mug. It's the one I used yesterday.",
        "The mug I used yesterday is dirty, wash it.",
        "Don't touch the vase.",
        "Please do not open the top drawer.",
        "Avoid the red cable.",
        "close the door to the cellar",
        "pick(object=mug, size=large)",
        "bring it here",
        "the mug next to",
        "the mug the plate",
        "the mug, second",
        "sample_tube_03",
        "the table that the dog jumped over",
        "the mug on the back of the robot",
        "the left side of the table",
        "杯子",
        "Get the mug, please. 红色的",
        "각" * 400,
        "the a of " * 30 + "the mug",
    ],
)
def test_what_cannot_be_checked_asks_for_the_chat_policy(tagger, sentence):
    with pytest.raises(GoalError, match="use the chat policy") as caught:
        parse(sentence, tagger)
    assert caught.value.code == Code.UNSUPPORTED_QUERY


def test_what_was_read_can_be_shown():
    read = described("both knobs of the second drawer from the top next to a chair")
    assert str(read) == "2 knob (of: top #2 drawer (near: any chair))"


@pytest.mark.parametrize("command", ["{}", "Pick up {}.", "Could you find {}, please?", "I'm late. Wipe {} and go."])
@pytest.mark.parametrize("thing", ["the green bottle", "the lid of the tin", "the left knob"])
def test_a_command_drops_no_condition(tagger, command, thing):
    conditions = ["next to the lamp", "under the desk", "nearest the door", "behind the red box", "on the top shelf"]
    for phrase in (f"{thing} {condition}" for condition in conditions):
        assert parse(command.format(phrase), tagger) == described(phrase)


GRAMMAR = [*lexicon.RELATIONS, *lexicon.RANKS, *lexicon.COUNTS, "the", "of", "and", "'s", "second", "from the top"]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(GRAMMAR) | st.sampled_from(["the", "of", "mug", "handle", "zork", "red"]), max_size=9))
def test_any_words_are_either_refused_or_all_kept(words):
    sentence = " ".join(words)
    try:
        read = outline(described(sentence))
    except GoalError:
        return
    for word in ("mug", "handle", "zork", "red"):
        said_twice = len(re.findall(f"(?={word} handle .*{word})", sentence))  # "the mug handle of the red mug"
        assert 0 <= sentence.count(word) - read.count(word) <= said_twice
