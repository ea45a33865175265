"""SAM 3 through its real classes with random weights, against what transformers' own processors make of each prompt."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from support import room, tiny_sam3
from transformers import Sam3ImageProcessor, Sam3Model, Sam3Processor, Sam3TrackerModel, Sam3TrackerProcessor

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.models import loading, sam3
from splatscout_ros.models.loading import load_pretrained
from splatscout_ros.models.mask import iou
from splatscout_ros.models.segmenter import Prompt
from splatscout_ros.settings import Settings

BOX = Box(40, 60, 200, 150)
POINTS = np.array([[100.0, 90.0], [150.0, 120.0]])
IMAGES = Sam3ImageProcessor(size={"height": tiny_sam3.SIDE, "width": tiny_sam3.SIDE})


@pytest.fixture(autouse=True)
def _float32_on_the_cpu(monkeypatch):
    """As transformers computes what the results are compared with."""
    monkeypatch.setattr(loading, "has_bfloat16", lambda device: device == "cuda")


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sam3")
    tiny_sam3.save(folder)
    return folder


@pytest.fixture(scope="module")
def crops():
    return [Crop.whole(Keyframe.encode(f.name, f.stamp, f.camera, f.color, f.depth)) for f in room.frames(6)]


def load(folder, device="cpu", megabytes=100):
    values = {"segmenter.model": str(folder), "compute.device": device, "segmenter.cache_megabytes": megabytes}
    return Toolkit(Settings().updated(values)).segmenter


def pixel_values(crop):
    return IMAGES(crop.color((tiny_sam3.SIDE,) * 2), return_tensors="pt").pixel_values


@pytest.mark.parametrize("prompt", [Prompt(BOX), Prompt(None, POINTS), Prompt(BOX, POINTS)])
def test_boxes_and_points_give_the_trackers_own_masks(checkpoint, crops, prompt):
    crop, processor = crops[0], Sam3TrackerProcessor(IMAGES)
    shift = 0.5 * np.array(crop.size) / tiny_sam3.SIDE  # the processor counts from the first pixel's centre
    inputs = processor(
        original_sizes=[list(crop.size[::-1])],
        input_boxes=prompt.box and [[(prompt.box - np.tile(shift, 2)).tolist()]],
        input_points=[[(prompt.points - shift).tolist()]] if len(prompt.points) else None,
        return_tensors="pt",
    )
    tracker = Sam3TrackerModel.from_pretrained(checkpoint)
    del tracker.vision_encoder.neck.fpn_layers[3:]  # which would take the "no memory" vector: see `_encode`
    with torch.no_grad():
        output = tracker(pixel_values=pixel_values(crop), **inputs)
    expected = processor.post_process_masks(output.pred_masks, inputs["original_sizes"])[0][0].numpy()
    masks = load(checkpoint).segment(crop, [Prompt(Box(0, 0, 9, 9)), prompt])[1]
    assert 0.02 < expected.mean() < 0.98
    assert min(iou(mask.pixels, other) for mask, other in zip(masks, expected, strict=True)) > 0.999
    np.testing.assert_allclose([mask.score for mask in masks], output.iou_scores[0, 0], atol=1e-4)


@pytest.mark.parametrize(("noun", "example"), [("handle", None), ("handle", BOX), ("", BOX)])
def test_nouns_and_examples_give_the_detectors_own_masks(checkpoint, crops, monkeypatch, noun, example):
    crop, processor, sizes = crops[0], Sam3Processor(IMAGES, tiny_sam3.tokenizer()), [crops[0].size[::-1]]
    boxes = example and [[list(example)]]
    inputs = processor(text=noun or None, input_boxes=boxes, original_sizes=sizes, return_tensors="pt")
    with torch.no_grad():
        output = Sam3Model.from_pretrained(checkpoint)(pixel_values=pixel_values(crop), **inputs)
    middle = float((output.pred_logits.sigmoid() * output.presence_logits.sigmoid()).quantile(0.5))
    monkeypatch.setattr(sam3, "LEAST_SCORE", middle)
    expected = processor.post_process_instance_segmentation(output, middle, target_sizes=sizes)[0]
    order = [row for row in expected["scores"].argsort(descending=True) if expected["masks"][row].any()]
    masks = load(checkpoint).find(crop, noun, example)
    assert 0 < len(masks) == len(order) < 12
    np.testing.assert_allclose([mask.score for mask in masks], expected["scores"][torch.stack(order)], atol=1e-4)
    # The processor enlarges probabilities, where the product enlarges logits.
    assert np.mean([m.pixels == expected["masks"][row].numpy() for m, row in zip(masks, order, strict=True)]) > 0.97


def test_the_text_prompt_is_a_detector_with_the_segmenters_weights(checkpoint, crops, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "sam3")
    Sam3Processor(IMAGES, tiny_sam3.tokenizer()).save_pretrained(folder)
    names = {"segmenter.model": str(folder), "embedded.detector": str(folder), "compute.device": "cpu"}
    tools = Toolkit(Settings().updated(names))
    found = tools.detector.detect(crops[0].color(), "handle")
    assert tools.detector._model is tools.segmenter.detector
    assert found.boxes.shape == (12, 4)
    assert 0 <= found.boxes.min() < found.boxes.max() <= 1
    assert not np.allclose(found.logits, tools.detector.detect(crops[0].color(), "long").logits)


def test_a_noun_past_the_token_limit_is_cut_short(checkpoint, crops, monkeypatch):
    monkeypatch.setattr(sam3, "LEAST_SCORE", 0)
    first, second = (load(checkpoint).find(crops[0], "long " * 20 + end) for end in ("one", "two"))
    assert [mask.score for mask in first] == [mask.score for mask in second] != []


def test_one_encoding_serves_boxes_and_nouns(checkpoint, crops):
    segmenter = load(checkpoint)
    segmenter.segment(crops[0], [Prompt(BOX)])
    segmenter.find(crops[0], "handle", BOX)
    assert segmenter.encodings == 1


def test_a_batch_equals_its_crops_alone_and_stays_within_the_budget(checkpoint, crops):
    alone = load(checkpoint).encode(crops[-2:-1])[0]
    segmenter = load(checkpoint, megabytes=2.5 * sum(level.nbytes for level in alone) / 1e6)
    torch.testing.assert_close(segmenter.encode([*crops, crops[0]])[-3], alone, atol=1e-4, rtol=1e-4)
    assert [crop.content in segmenter.embeddings for crop in crops] == [False] * 4 + [True] * 2
    assert segmenter.encodings == len(crops)


def test_with_no_memory_for_embeddings_only_the_latest_is_kept(checkpoint, crops):
    segmenter = load(checkpoint, megabytes=0)
    assert len(segmenter.encode(crops[:2])) == 2
    assert list(segmenter.embeddings) == [crops[1].content]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_gpu_agrees_with_the_cpu_and_keeps_bfloat16_to_itself(checkpoint, crops, monkeypatch):
    monkeypatch.setattr(sam3, "LEAST_SCORE", 0)
    cpu, gpu = load(checkpoint), load(checkpoint, "cuda")
    gpu.encode(crops[1:])
    for number, crop in enumerate([*crops, crops[0]]):  # later calls replay the graphs that the first recorded
        prompts = [Prompt(BOX.padded(number)), Prompt(BOX, POINTS + 9 * number), Prompt(None, POINTS - 9 * number)]
        first, second = (
            [[mask.pixels for mask in masks] for masks in each.segment(crop, prompts)] for each in (cpu, gpu)
        )
        assert np.equal(first, second).mean() > 0.97
    assert gpu.find(crops[0], "cup", BOX)[0].score == pytest.approx(cpu.find(crops[0], "cup", BOX)[0].score, abs=0.03)
    assert not torch.is_autocast_enabled()


def test_a_checkpoint_with_weights_missing_is_refused(checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "copy")
    weights = load_file(folder / "model.safetensors")
    save_file({name: value for name, value in weights.items() if "neck" not in name}, folder / "model.safetensors")
    with pytest.raises(BadInputError, match=r"lacks \d+ weights"):
        load(folder)


def test_another_kind_of_model_is_refused_by_name(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(BadInputError, match="of the type 'bert'"):
        load(tmp_path)


def test_without_access_the_error_says_how_to_get_it():
    class Gated:
        """Fails as transformers does for a gated repository."""

        @staticmethod
        def from_pretrained(name, **options):
            raise OSError("You are trying to access a gated repo.\nMake sure to have access to it.")

    name = Settings.from_file(Path(__file__).parents[2] / "config/gpu.yaml").segmenter.model
    with pytest.raises(BadInputError, match=r"gated repo.*huggingface.co/facebook/sam3 and run `hf auth login`"):
        load_pretrained(Gated, name)
