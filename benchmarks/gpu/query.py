"""All the tool time of "the handle of the drawer", with a scripted policy in place of the VLM.

The trace: 12 overview frames; the drawer, then its handle inside it, each cut, followed, lifted, searched for
look-alikes and shown; and the answer. SAM 3 is at full size with random weights, and runs only for its cost: true
masks, stored by a first run, feed the lifts of both sides.
"""

import time
from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np
import torch
from torch.nn import functional
from transformers import CLIPTokenizer, Sam3Config, Sam3Model, Sam3TrackerConfig, Sam3TrackerModel

from benchmarks.cold import forget_images
from benchmarks.gpu.baseline import Autograd, timed_on_device
from benchmarks.room import Room, likeness
from benchmarks.timing import heading, ms, row
from splatscout_ros.geometry.arrays import Ints
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding import run
from splatscout_ros.grounding.chat.boxes import convention_for
from splatscout_ros.grounding.chat.state import Reply, ToolState
from splatscout_ros.grounding.chat.tools import note_look_alikes, survey
from splatscout_ros.grounding.context import Budget, Context
from splatscout_ros.grounding.goal import Goal
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.models.mask import Mask
from splatscout_ros.models.sam import embedding_cache
from splatscout_ros.models.sam3 import Sam3Segmenter
from splatscout_ros.models.segmenter import Prompt
from splatscout_ros.perception import overlays
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.lifting.lifter import VotingLifter
from splatscout_ros.perception.lifting.propagation import PropagationConfig
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import Selection
from splatscout_ros.settings import Settings
from splatscout_ros.splats.renderer import Renderer
from splatscout_ros.tools.region import Region

GAUSSIANS, KEYFRAMES = 1_000_000, 500
THINGS = "drawer", "handle"
FIRST_VIEW = 12
SETTINGS = Settings()


class Replay:
    """A `Segmenter` that runs SAM 3 and then answers with the true mask of `thing`."""

    def __init__(self, room: Room) -> None:
        with torch.device("cuda"):
            self.sam = Sam3Segmenter(
                Sam3TrackerModel(Sam3TrackerConfig()), Sam3Model(Sam3Config()), CLIPTokenizer(), "cuda", 0
            )
        self.thing, self.seconds = "", 0.0
        self.views: dict[str, dict[Keyframe, None]] = {thing: {} for thing in THINGS}
        self._room, self._stored = room, {}

    def forget(self) -> None:
        self.sam.embeddings, self.sam.encodings, self.seconds = embedding_cache(1000), 0, 0.0
        self.sam._text.cache_clear()

    def segment(self, crop: Crop, prompts: Sequence[Prompt]) -> list[list[Mask]]:
        began = time.perf_counter()
        offers = self.sam.segment(crop, prompts)
        self.seconds += time.perf_counter() - began
        if (self.thing, crop) not in self._stored:
            self._stored[self.thing, crop] = self._room.masks(self.thing, [crop.camera])[0]
            self.views[self.thing][crop.keyframe] = None
        return [[Mask(crop, self._stored[self.thing, crop]) for _ in masks] for masks in offers]

    def find(self, crop: Crop, noun: str, example: Box | None = None) -> list[Mask]:
        began = time.perf_counter()
        self.sam.find(crop, noun, example)
        self.seconds += time.perf_counter() - began
        return []


class PaperRecipe:
    """On the frames that the product segmented: one float32 pass of SAM 3 over each whole frame, and stock lifts."""

    def __init__(self, room: Room, views: dict[str, dict[Keyframe, None]]) -> None:
        with torch.device("cuda"):
            self._model = Sam3Model(Sam3Config()).eval()
        self._room, self._views, self._autograd = room, views, Autograd(room.gaussians, tuned=False)
        self._masks = {
            thing: [torch.from_numpy(mask).cuda() for mask in room.masks(thing, [view.camera for view in views[thing]])]
            for thing in THINGS
        }

    def __call__(self) -> Ints:
        state = _state(self._room, None)
        _send(survey(state, 3))
        kept = {}
        for thing in THINGS:
            keyframes = list(self._views[thing])
            for keyframe in keyframes:
                self._segment(keyframe, kept)
            rows = self._autograd.lift([keyframe.camera for keyframe in keyframes], self._masks[thing])
            for keyframe in keyframes[:2]:
                image = overlays.fitted(Crop.whole(keyframe), state.side // 2)
                overlays.jpeg(overlays.highlighted(image, self._autograd.draw(rows, keyframe.camera)))
        return rows

    @torch.inference_mode()
    def _segment(self, keyframe: Keyframe, kept: dict) -> None:
        k, side = keyframe.camera.intrinsics, self._model.config.image_size
        if keyframe not in kept:
            pixels = torch.from_numpy(keyframe.color()).cuda().permute(2, 0, 1)[None] / 127.5 - 1
            kept[keyframe] = self._model.get_vision_features(functional.interpolate(pixels, side, mode="bilinear"))
        words, box = torch.ones(1, 32, dtype=torch.long).cuda(), torch.tensor([[[0.5, 0.5, 0.2, 0.2]]]).cuda()
        output = self._model(vision_embeds=kept[keyframe], input_ids=words, attention_mask=words, input_boxes=box)
        best = output.pred_masks[:, output.pred_logits[0].argmax()]
        (functional.interpolate(best[None], (k.height, k.width), mode="bilinear") > 0).cpu()


def table(renderer: Renderer) -> None:
    room = Room(GAUSSIANS, KEYFRAMES, renderer)
    replay, camera = Replay(room), room.snapshot.keyframes[FIRST_VIEW].camera
    boxes = {thing: Box.around_mask(room.masks(thing, [camera])[0]) for thing in THINGS}
    ours, answer = timed_on_device(lambda: product(room, replay, boxes))
    theirs, rows = timed_on_device(PaperRecipe(room, replay.views))
    scene, masks = answer.scene, sum(map(len, replay.views.values()))
    truth, their_answer = (
        Selection.of_rows(scene.gaussians, each) for each in (np.flatnonzero(room.members("handle")), rows)
    )
    heading(
        f"One query, {masks} masks; SAM 3 with random weights",
        "Time",
        "Times faster",
        "IoU with the baseline",
        "With the truth",
    )
    for name, seconds, selection in (
        ("The paper's recipe", theirs, their_answer),
        ("The product", ours, answer.selection),
    ):
        ious = (f"{likeness(scene, selection, other):.3f}" for other in (their_answer, truth))
        row(name, ms(seconds), f"{theirs / seconds:.1f}", *ious)
    row(f"of which SAM 3, on {replay.sam.encodings} crops", ms(replay.seconds), "", "", "")


def product(room: Room, replay: Replay, boxes: dict[str, Box]) -> Instance:
    """The calls of the chat policy's tools, on a goal that finds no embedding, sight or decoded image kept."""
    replay.forget()
    state, instance = _state(room, replay), None
    tools, reply = state.tools, survey(state, 3)
    for replay.thing in THINGS:
        first = tools.segment(Region(room.snapshot.keyframes[FIRST_VIEW], boxes[replay.thing]), replay.thing, instance)
        instance = tools.propagate(first, instance)
        state.present(instance, reply)
        note_look_alikes(state, first, reply)
    _send(reply)
    run.to_parts([instance], state.budget.goal, room.snapshot)
    return instance


def _state(room: Room, segmenter: Replay | None) -> ToolState:
    forget_images()
    budget = Budget(run.with_defaults(Goal("the handle"), SETTINGS.goal), None, None)
    tools = SimpleNamespace(segmenter=segmenter, lifter=VotingLifter(), propagation=PropagationConfig())
    context = Context.of(budget, Scene(room.snapshot, room.renderer), tools, SETTINGS.segmenter.views)
    return ToolState(context, convention_for("auto", ""), SETTINGS.vlm.picture_side)


def _send(reply: Reply) -> None:
    for image in reply.images:
        overlays.jpeg(image.pixels)
