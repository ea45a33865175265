"""Scripted stand-ins for SAM and the VLM, which go by the flat colours of `support.room`. For tests only."""

import time
from dataclasses import replace

import numpy as np
from support import room

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.grounding.goal import State
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.mask import Mask
from splatscout_ros.perception import overlays
from splatscout_ros.scout import Scout
from splatscout_ros.tools.region import Region

THINGS = {"handle": room.RED, "cube": room.GREEN}


def painted(image, color):
    return np.abs(image.astype(int) - color).sum(axis=-1) < 150


class ColorSegmenter:
    """Offers one mask for each of the room's things, and for the cabinet."""

    def segment(self, crop, prompts):
        image = crop.color()
        return [[Mask(crop, painted(image, color)) for color in (*THINGS.values(), room.BLUE)] for _ in prompts]

    def find(self, crop, noun, example=None):
        return []


class ScriptedPolicy:
    """Finds "handle" and "cube". "hang" blocks for `hang_seconds` without looking up, as a stuck model would,
    "slowly" takes a few seconds, and the name of an error code fails with that code."""

    def __init__(self, hang_seconds=20.0):
        self.hang_seconds = hang_seconds

    def prepare(self):
        pass

    def __call__(self, context):
        context.budget.step()
        context.budget.report(State.THINKING, "Scripted")
        if "hang" in context.query:
            time.sleep(self.hang_seconds)
        if "slowly" in context.query:
            time.sleep(3)
        if context.query in Code.__members__:
            raise GoalError(Code[context.query], "scripted failure")
        return [self._find(context, name) for name in THINGS if name in context.query]

    def _find(self, context, name):
        crops = map(Crop.whole, context.scene.keyframes)
        best = max((Mask(crop, painted(crop.color(), THINGS[name])) for crop in crops), key=lambda mask: mask.area)
        if best.area < 20:
            raise GoalError(Code.NOT_FOUND, f"no keyframe shows the {name}")
        tools = replace(context.tools, views=3)
        instance = tools.propagate(tools.segment(Region(best.crop.keyframe, best.crop.to_keyframe(best.box)), name))
        context.budget.report(State.LIFTING, "Lifted", overlays.evidence(instance, name))
        return instance


def scripted_scout(settings=None, frames=()):
    scout = Scout(settings, policy=ScriptedPolicy(), segmenter=ColorSegmenter())
    for frame in frames:
        scout.add(frame)
    return scout
