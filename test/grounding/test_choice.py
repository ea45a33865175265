"""Relations and ranks, on things whose places are known."""

from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace

import numpy as np
import pytest

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.grounding.embedded.choice import ranked, related
from splatscout_ros.grounding.embedded.sentence import Rank
from splatscout_ros.perception import relations
from splatscout_ros.perception.instance import Instance


@dataclass(frozen=True, eq=False)
class Block(Instance):
    """Filled with points, and facing someone who looks along +Y."""

    place: tuple = ()
    size: tuple = ()

    @cached_property
    def points(self):
        return self.place + np.random.default_rng(0).uniform(-0.5, 0.5, (4000, 3)) * self.size

    def overlap(self, other):
        return float(self is other)


def block(label, place, size=(0.1, 0.1, 0.1)):
    facing = SimpleNamespace(gaussians=SimpleNamespace(normals=np.array([[0, -1.0, 0]])))
    return Block(None, label, (), facing, place=place, size=size)


TABLE, SINK = block("table", (0, 0, 0.7), (1.6, 0.8, 0.04)), block("sink", (0, 0, 0.8), (0.2, 0.2, 0.16))
THINGS = [
    block("left", (-0.25, 0, 0.77)),
    block("right", (0.7, 0, 0.77)),
    block("under", (0.5, 0, 0.05)),
    block("over", (0, 0, 1.6)),
    block("far", (4, 0, 0.77)),
]
DRAWERS = [block(str(row), (0, 0, 0.8 - 0.2 * row), (0.5, 0.01, 0.19)) for row in range(5)]


def labels(things):
    return " ".join(thing.label for thing in things)


@pytest.mark.parametrize(
    ("kind", "anchors", "expected"),
    [
        ("on", [TABLE], "left right"),
        ("below", [TABLE], "under"),
        ("above", [SINK], "over"),
        ("nearest", [SINK], "left"),
        ("farthest", [SINK], "far"),
        ("near", [SINK], "left"),
        ("left of", [SINK], "left"),
        ("in front of", [SINK], ""),
        ("between", [SINK, block("end", (1.4, 0, 0.8))], "right"),
    ],
)
def test_relations(kind, anchors, expected):
    assert labels(related(kind, THINGS, [[anchor] for anchor in anchors])) == expected


def test_a_close_call_keeps_both():
    assert labels(related("nearest", [THINGS[0], block("twin", (0.26, 0, 0.77))], [[SINK]])) == "left twin"
    assert labels(ranked(Rank("top"), [*DRAWERS, block("twin", (1, 0, 0.81), (0.5, 0.01, 0.19))])) == "twin 0"


@pytest.mark.parametrize(
    ("rank", "expected"),
    [(Rank("top"), "0"), (Rank("top", 1), "1"), (Rank("bottom"), "4"), (Rank("middle"), "2"), (Rank("top", 5), "")],
)
def test_ranks(rank, expected):
    assert labels(ranked(rank, DRAWERS)) == expected


def test_sides_are_the_viewers():
    assert [labels(ranked(Rank(side), THINGS[:2])) for side in ("left", "right")] == ["left", "right"]


@pytest.mark.parametrize(
    ("rank", "found"),
    [(Rank("top"), DRAWERS[2:3]), (Rank("top", 1), DRAWERS[:1] + DRAWERS[2:]), (Rank("right"), THINGS)],
)
def test_a_row_with_a_gap_is_not_counted(rank, found):
    with pytest.raises(GoalError) as caught:
        ranked(rank, found)
    assert caught.value.code == Code.AMBIGUOUS


def test_the_table_for_the_chat_model():
    text = relations.table({"I1": THINGS[0], "I2": SINK, "I3": TABLE}, np.array([0, -2, 1.0]))
    assert "I1 is above and on and touching I3" in text
    assert "largest to smallest: I3, I2, I1" in text
    assert "left to right: I1, " in text
