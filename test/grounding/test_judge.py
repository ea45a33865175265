"""Which words compete with a noun. A stand-in for the VLM gives each phrase a random vector."""

import zlib

import numpy as np
import pytest

from splatscout_ros.grounding.embedded.judge import Judge
from splatscout_ros.grounding.embedded.sentence import Description


class RandomWords:
    def texts(self, phrases):
        vectors = np.array([np.random.default_rng(zlib.crc32(each.encode())).normal(size=256) for each in phrases])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    vocabulary = texts


def margin(noun, looks_like, whole=""):
    region = 20 * RandomWords().texts([looks_like])[0]
    return Judge(RandomWords()).question(Description(noun), whole).verdict(region)[0]


@pytest.mark.parametrize(
    ("noun", "looks_like", "whole"),
    [("tap", "faucet", ""), ("fridge", "refrigerator", ""), ("fruit", "lemon", ""), ("dial", "knob", "radio")],
)
def test_a_thing_passes_under_another_of_its_names(noun, looks_like, whole):
    assert margin(noun, looks_like, whole) > 10


@pytest.mark.parametrize(("noun", "kind"), [("lemon", "fruit"), ("hammer", "hand tool"), ("kitchen tap", "faucet")])
def test_its_kind_does_not_speak_against_it(noun, kind):
    assert abs(margin(noun, kind)) < 10


@pytest.mark.parametrize(("noun", "looks_like"), [("banana", "lemon"), ("filing cabinet", "wardrobe"), ("tap", "sink")])
def test_another_thing_of_its_kind_does(noun, looks_like):
    assert margin(noun, looks_like) < -10
