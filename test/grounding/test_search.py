"""The pass over the index, with random regions in place of a detector's."""

import tracemalloc
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import room

from splatscout_ros.grounding.embedded import search
from splatscout_ros.grounding.embedded.calibration import LIMITS
from splatscout_ros.grounding.embedded.candidates import best_rows
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.models.detector import Detections

QUERY = np.eye(1, 257, dtype=np.float32)[0] + np.eye(1, 257, 1, np.float32)[0] / 7
THING = SimpleNamespace(phrase="cube", parent=None)


class IndexOnDisk:
    """Gives a fresh, read-only array each time."""

    encoder = SimpleNamespace(queries=lambda phrases: np.tile(QUERY, (len(phrases), 1)))

    def regions(self, keyframe):
        random, regions = np.random.default_rng(keyframe.stamp), np.zeros((100, 4 + len(QUERY)), np.float16)
        regions[:, :2] = random.uniform(0, 0.7, (100, 2))
        regions[:, 2:4] = regions[:, :2] + 0.3
        regions[:, 4:6] = random.normal(-5, 1.5, (100, 2))
        regions.flags.writeable = False
        return regions if keyframe.stamp % 7 else None


@pytest.fixture(scope="module")
def keyframes():
    views = [Keyframe.encode(each.name, 0, each.camera, each.color, each.depth) for each in room.frames()]
    return [replace(views[stamp % len(views)], stamp=stamp) for stamp in range(800)]


@pytest.mark.parametrize("count", [0, 10, 300])
def test_it_keeps_the_boxes_that_ranking_them_all_would(keyframes, count):
    index, every = IndexOnDisk(), []
    for keyframe in keyframes[:count]:
        if (regions := index.regions(keyframe)) is not None:
            found = Detections(regions[:, :4], regions[:, 4:].astype(np.float32) @ QUERY)
            every += [(found.logits[row], regions[row].tobytes()) for row in best_rows(found)]
    best = {region for _, region in sorted(every, reverse=True)[: LIMITS.boxes]}
    assert {hit.region.tobytes() for hit in search._best_hits(index, keyframes[:count], QUERY)} == best


def test_views_are_counted_as_if_each_keyframe_were_asked(keyframes):
    points = np.random.default_rng(0).uniform(-2, 2, (2000, 3))
    seen = np.sum([keyframe.sees(points) for keyframe in keyframes[:8]], axis=0)
    counts = search._view_counts([SimpleNamespace(centre=point) for point in points], keyframes[:8])
    assert set(counts) == set(range(search.MOST_VIEWS + 1))
    np.testing.assert_array_equal(counts, np.minimum(seen, search.MOST_VIEWS))


def test_its_memory_does_not_grow_with_the_keyframes(keyframes):
    searcher, peaks = search.Searcher(IndexOnDisk(), None, None), []
    assert searcher.candidates(THING, keyframes, [])
    for count in (200, 800):
        tracemalloc.start()
        searcher.candidates(THING, keyframes[:count], [])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]
