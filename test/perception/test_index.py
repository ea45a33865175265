"""The region index, with a scripted encoder."""

import time
from dataclasses import replace

import numpy as np
import pytest

from splatscout_ros.mapping.background import BackgroundIndexer
from splatscout_ros.perception.navigation.index import RegionIndex
from splatscout_ros.scout import Scout


class Brightness:
    def __init__(self, name="brightness"):
        self.name, self.calls = name, 0

    def regions(self, image):
        self.calls += 1
        return np.full((1000, 250), image.mean(), np.float16)


@pytest.fixture
def scout(room_map):
    scout = Scout.open(room_map)
    scout.tools.index = RegionIndex(Brightness())
    return scout


def test_every_keyframe_is_encoded_once_and_kept_with_the_map(scout, tmp_path):
    keyframes = scout.snapshot().keyframes
    assert scout.index() == scout.index() == scout.tools.index.encoder.calls == len(keyframes)
    scout.save(tmp_path / "indexed.map")
    opened, index = Scout.open(tmp_path / "indexed.map").snapshot().keyframes, RegionIndex(Brightness())
    assert len(index.fill(opened)) == len(keyframes)
    assert index.encoder.calls == 0
    for before, after in zip(keyframes, opened, strict=True):
        np.testing.assert_array_equal(index.regions(before), index.regions(after))


def test_a_new_pose_keeps_the_regions_and_another_model_replaces_them(scout):
    scout.index()
    keyframe = scout.snapshot().keyframes[0]
    assert scout.tools.index.regions(replace(keyframe, depth_scale=1.01)) is not None
    RegionIndex(Brightness("another")).fill([keyframe])
    assert scout.tools.index.regions(keyframe) is None
    assert len(keyframe.regions) == 1


def test_it_fills_in_the_background(scout):
    indexer, deadline = BackgroundIndexer(scout), time.monotonic() + 30
    while not (is_full := all(each.regions for each in scout.snapshot().keyframes)) and time.monotonic() < deadline:
        time.sleep(0.1)
    indexer.stop()
    assert is_full
