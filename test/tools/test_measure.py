from dataclasses import dataclass
from functools import cached_property

import numpy as np

from splatscout_ros.grounding.chat.tools import in_words
from splatscout_ros.perception.instance import Instance
from splatscout_ros.tools.measure import measure


@dataclass(frozen=True, eq=False)
class Block(Instance):
    place: tuple = ()
    size: tuple = ()

    @cached_property
    def points(self):
        return self.place + np.random.default_rng(0).uniform(-0.5, 0.5, (4000, 3)) * self.size


def test_the_table_for_the_chat_model():
    places = {
        "I1": ((-0.25, 0, 0.77), (0.1, 0.1, 0.1)),
        "I2": ((0, 0, 0.8), (0.2, 0.2, 0.16)),
        "I3": ((0, 0, 0.7), (1.6, 0.8, 0.04)),
    }
    blocks = {name: Block(None, name, (), None, place=place, size=size) for name, (place, size) in places.items()}
    measured = measure(blocks, np.array([0, -2, 1.0]))
    assert measured.relations["I1", "I3"] == ["above", "on", "touching"]
    text = "\n".join(in_words(measured))
    assert "I1 is above and on and touching I3" in text
    assert "largest to smallest: I3, I2, I1" in text
    assert "left to right: I1, " in text
