"""A cabinet of two drawers with twin handles, and scripted stand-ins that go by its colours. For tests only."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from support import room

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.grounding.policy import NoAnswerError
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.mask import Mask
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings
from splatscout_ros.tools.region import Region

FRONT = 230, 200, 60
PAINTS = {
    "handle": [room.RED],
    "cube": [room.GREEN],
    "drawer": [room.RED, FRONT],
    "cabinet": [room.RED, FRONT, room.BLUE],
}
TOP_HANDLE, LOW_HANDLE = np.array([0, 0.7785, 0.58]), np.array([0, 0.7785, 0.40])


def blocks(pulled=0.0, handle=True, cube=room.CUBE_CENTRE, extra=()):
    """The top drawer may be pulled out, or lack its handle."""
    things = [*room.furniture()[:3], *extra]
    for height, out, has_handle in ((0.58, pulled, handle), (0.40, 0, True)):
        things.append(room.block((0, 1.0 - out, height), (0.5, 0.4, 0.15), FRONT))
        if has_handle:
            things.append(room.block((0, 0.765 - out, height), (0.16, 0.016, 0.016), room.RED))
            things += [room.block((x, 0.785 - out, height), (0.012, 0.03, 0.012), room.RED) for x in (-0.07, 0.07)]
    return things if cube is None else [*things, room.block(cube, (0.08, 0.08, 0.08), room.GREEN)]


@cache
def first_sweep():
    return room.frames(6, blocks())


def show(scout, frames=None, **changes):
    """Another sweep, of the room with those changes."""
    first = (scout.snapshot().newest_stamp - 10**9) // room.FRAME_NS + 1
    for number, frame in enumerate(frames or (room.frames(6, blocks(**changes)) if changes else first_sweep()), first):
        scout.add(replace(frame, name=f"{number:05}", stamp=10**9 + number * room.FRAME_NS))


def masks(crop, noun):
    """One for each patch of its colours, from the top down."""
    image = crop.color().astype(int)
    pixels = np.any([np.abs(image - color).sum(axis=-1) < 130 for color in PAINTS[noun]], axis=0)
    if noun == "cabinet":
        return [Mask(crop, cv2.morphologyEx(pixels.view(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7))) > 0)]
    if noun == "drawer":
        pixels = cv2.morphologyEx(pixels.view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5))) > 0
    count, labels = cv2.connectedComponents(pixels.view(np.uint8))
    return [mask for mask in (Mask(crop, labels == each) for each in range(1, count)) if mask.area > 30]


class PatchSegmenter:
    calls = 0

    def segment(self, crop, prompts):
        self.calls += 1
        return [[mask for noun in PAINTS for mask in masks(crop, noun) if mask.area]] * len(prompts)

    def find(self, crop, noun, example=None):
        return []


class PatchPolicy:
    """Takes "top handle" or "low drawer"; "handles" for both; "which handle" is ambiguous; "my" asks for the robot."""

    calls = 0

    def prepare(self):
        pass

    def __call__(self, context):
        self.calls += 1
        words, noun = context.query.split(), next(each for each in PAINTS if each in context.query)
        if "my" in words:
            assert context.robot.shape == (4, 4)
        keyframe = min(context.scene.keyframes, key=lambda each: abs(each.camera.position[0] - 0.1))
        found = masks(crop := Crop.whole(keyframe), noun)
        if not found:
            raise GoalError(Code.NOT_FOUND, f"no {noun}")
        found = found[:1] if "top" in words else found[-1:] if "low" in words else found
        firsts = [context.tools.segment(Region(keyframe, crop.to_keyframe(each.box)), noun) for each in found]
        if "which" in words:
            raise NoAnswerError(Code.AMBIGUOUS, "say which", firsts)
        return [replace(context.tools.propagate(each), label=context.query) for each in firsts]


def scout_of(path=None, **settings):
    """A scout with the saved map, or else with a first sweep."""
    settings = Settings().updated({"segmenter.views": 3, "goal.trace_megabytes": 0} | settings)
    scout = Scout(settings, PatchPolicy(), PatchSegmenter())
    if path:
        scout.load(path)
    else:
        for frame in first_sweep():
            scout.add(frame)
    return scout


def one(outcome):
    assert outcome.code == Code.NONE, outcome.message
    [part] = outcome.parts
    return part


def listed(scout):
    return {each.id: each for each in scout.objects()}
