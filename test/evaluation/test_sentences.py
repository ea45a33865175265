import json

import numpy as np
import pytest
from support import room
from support.scripted import painted

from splatscout_ros.errors import BadInputError, Code
from splatscout_ros.evaluation.answer import Answer
from splatscout_ros.evaluation.benchmarks import sentences
from splatscout_ros.evaluation.case import Sources
from splatscout_ros.geometry.box import Box

FRAME = room.frames()[3]
HANDLE, CUBE = (FRAME.camera.surface(FRAME.depth, painted(FRAME.color, color)) for color in (room.RED, room.GREEN))


def case_of(folder, monkeypatch, frame=FRAME.name):
    targets = [{"frame": frame, "box": Box.around_mask(painted(FRAME.color, c))} for c in (room.RED, room.GREEN)]
    (folder / "room" / "labels").mkdir(parents=True)
    entries = [{"text": "both", "role": "plural", "targets": targets}, {"text": "no", "role": "absent", "targets": []}]
    (folder / "room" / "labels" / "sentences.json").write_text(json.dumps(entries))
    monkeypatch.setattr(sentences.SentencesCase, "capture", lambda self, settings: [FRAME])
    return sentences.SentencesCase("room", Sources(folder, folder))


@pytest.mark.parametrize(
    ("clouds", "right"),
    [
        ((CUBE, HANDLE), True),
        ((HANDLE,), False),
        ((HANDLE, CUBE, CUBE), False),
        ((np.vstack([HANDLE, CUBE]),) * 2, False),
        ((HANDLE, CUBE + 0.3 * (CUBE - FRAME.camera.position)), False),
        ((), False),
    ],
)
def test_an_answer_needs_one_part_on_the_depth_in_each_box(clouds, right, tmp_path, monkeypatch):
    case = case_of(tmp_path, monkeypatch)
    assert case.score(case.queries[0], Answer(Code.NONE, clouds=clouds)).right is right


def test_one_capture_or_a_folder_of_them_is_found_and_a_missing_frame_named(tmp_path, monkeypatch):
    case, one = case_of(tmp_path, monkeypatch, "lost"), tmp_path / "room"
    for sources in (Sources(tmp_path, tmp_path), Sources(one, one), Sources(one, one / "labels")):
        assert sentences.scene_ids(sources) == ["room"]
        assert sentences.SentencesCase("room", sources).folder == one
    with pytest.raises(BadInputError, match="lost"):
        case.score(case.queries[0], Answer(Code.NOT_FOUND))
