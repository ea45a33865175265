"""Real captures, replayed as bags into the node with the real SAM. The boxes are the labels' own."""

import json
import tempfile
from functools import lru_cache
from pathlib import Path

import numpy as np
import pytest
from ros.harness import running_node
from std_srvs.srv import Trigger

from splatscout_msgs.srv import SaveMap
from splatscout_ros.captures import open_capture
from splatscout_ros.captures.bags.writer import OPTICAL_FRAME, write_bag
from splatscout_ros.errors import Code
from splatscout_ros.evaluation.benchmarks.sentences import RIGHT_IOU, pixels_on_depth
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.goal import ImageBox
from splatscout_ros.mapping.store import load_map
from splatscout_ros.ros.conversions import image_box_message, part_from
from splatscout_ros.settings import Settings

SENTENCES = {"shelf": [0, 4], "tray": [0, 1], "office": [8, 9, 12], "lab": [0], "lounge": [0, 13]}
"""By their place in each capture's labels."""
STILL = "shelf", "office", "lounge"
"""An arm moves in the other two."""
DOOR_HANDLES, DRAWER_HANDLES = [2, 3], "q21"
"""Of the lounge's kitchen: in its sentences, and in its queries."""
INTO_THE_DOORS = -0.45, -0.89, 0


@pytest.fixture(scope="module")
def folder(test_data, tmp_path_factory):
    return tmp_path_factory.mktemp("real")


@pytest.fixture(scope="module")
def peer(folder):
    with running_node(folder, {"sensor.queue_size": 200}, name="sam_node.py") as peer:
        yield peer


@pytest.fixture(scope="module")
def mapped(peer, folder, test_data):
    """Has the node map a capture, unless that is the last one it mapped. Gives the frames by name."""

    @lru_cache(maxsize=1)
    def play(name):
        frames = {frame.name: frame for frame in open_capture(test_data / name, Settings().sensor)}
        bag = Path(tempfile.mkdtemp(dir=folder)) / name
        write_bag(frames.values(), bag)
        assert peer.call(Trigger, "reset_map").success
        peer.play(bag)
        peer.expect(lambda: peer.value("map_revision") == str(len(frames)))
        return frames

    return play


def boxed(peer, text, frame, box):
    result = peer.ask(text, image_box=image_box_message(ImageBox(box, OPTICAL_FRAME, frame.stamp)))
    assert result.error_code == Code.NONE, result.error_msg
    [part] = map(part_from, result.parts)
    return part


@pytest.mark.parametrize("name", SENTENCES)
def test_a_box_on_an_image_gives_the_part(name, peer, mapped, folder, test_data):
    frames = mapped(name)
    sentences = json.loads((test_data / name / "labels" / "sentences.json").read_text())
    for sentence in (sentences[number] for number in SENTENCES[name]):
        [target] = sentence["targets"]
        frame, box = frames[target["frame"]], Box(*target["box"])
        part = boxed(peer, sentence["text"], frame, box)
        assert Box.around_points(pixels_on_depth(frame, part.cloud.points)).iou(box) > RIGHT_IOU, sentence
        assert 0 < part.position_error < 0.1

    assert peer.call(SaveMap, "save_map", name="now.map").success
    keyframes = load_map(folder / "maps" / "now.map").keyframes
    assert name not in STILL or np.mean([keyframe.changed.mean() for keyframe in keyframes]) < 0.005
    peer.expect(lambda: "disagree by" in (peer.value("misfit") or ""))


def test_the_lounges_cabinet_handles_are_approached_into_their_doors(peer, mapped, test_data):
    frames = mapped("lounge")
    labels = test_data / "lounge" / "labels"
    sentences, queries = (json.loads((labels / name).read_text()) for name in ("sentences.json", "queries.json"))
    [drawers] = (query["hints"] for query in queries["queries"] if query["qid"] == DRAWER_HANDLES)
    for hint in [*drawers, *(sentences[number]["targets"][0] for number in DOOR_HANDLES)]:
        part = boxed(peer, "the handle", frames[hint["frame"]], Box(*hint["box"]))
        assert part.approach_valid, hint
        assert part.pose[:3, 2] @ INTO_THE_DOORS > np.cos(np.radians(20)), hint
        assert part.size[1:].max() < 0.08, hint
