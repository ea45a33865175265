"""SAM 2.1, the default, through CUDA graphs. Its real classes have random weights here."""

import numpy as np
import pytest
import torch
from support import room
from transformers import Sam2Config, Sam2Model

from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.models.sam import Sam2Segmenter
from splatscout_ros.models.segmenter import Prompt
from splatscout_ros.settings.grounding import SegmenterSettings
from splatscout_ros.splats.cuda import replay


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_replayed_calls_give_the_masks_of_plain_ones(tmp_path, monkeypatch):
    torch.manual_seed(0)
    Sam2Model(Sam2Config()).save_pretrained(tmp_path)
    settings = SegmenterSettings(model=str(tmp_path))
    replayed = Sam2Segmenter.load(settings, "cuda")
    monkeypatch.setattr(replay, "MOST_GRAPHS", 0)
    plain, results = Sam2Segmenter.load(settings, "cuda"), []
    for number, frame in enumerate(room.frames(3)):
        crop = Crop.whole(Keyframe.encode(frame.name, 0, frame.camera, frame.color, frame.depth))
        box, points = Box(20 + 40 * number, 30, 200, 150), np.array([[150.0, 60 + 30 * number]])
        prompts = [Prompt(box), Prompt(box, points), Prompt(None, points)]
        first, second = (
            [[mask.pixels for mask in masks] for masks in each.segment(crop, prompts)] for each in (replayed, plain)
        )
        assert np.equal(first, second).mean() > 0.999
        results.append(first)
    assert np.equal(results[0], results[2]).mean() < 0.99
