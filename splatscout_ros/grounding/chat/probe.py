"""Checks on drawn images that a model can see, keeps the start of a long request, calls tools and writes boxes."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.chat.boxes import CONVENTIONS, Convention
from splatscout_ros.grounding.chat.client import ChatClient
from splatscout_ros.grounding.chat.conversation import Conversation
from splatscout_ros.grounding.chat.state import Image
from splatscout_ros.grounding.context import Budget
from splatscout_ros.grounding.goal import Goal
from splatscout_ros.settings.grounding import VlmSettings

TIMEOUT = 120.0  # seconds; a local server may have to load the model
BLANK_IMAGES = 6  # they make the request as long as a goal's second one
IMAGE = Box(0, 0, 640, 400)
WANTED = Box(440, 40, 600, 160)
SHAPES = {WANTED: (30, 60, 230), Box(60, 50, 220, 170): (220, 30, 30), Box(260, 240, 380, 360): (30, 170, 60)}
LEAST_IOU = 0.4


class MarkBox(BaseModel):
    """Mark the rectangle that you were asked for."""

    box: Annotated[list[float], Field(min_length=4, max_length=4)]


def probe(client: ChatClient, settings: VlmSettings, convention: Convention) -> None:
    budget = Budget(Goal("", timeout=TIMEOUT), None, None)
    conversation = Conversation(client, budget, f"A box is {convention.wording}.", settings.max_pictures)
    blank = np.full((settings.picture_side * 3 // 4, settings.picture_side, 3), 255, np.uint8)
    drawing = np.full((int(IMAGE.height), int(IMAGE.width), 3), 255, np.uint8)
    for box, color in SHAPES.items():
        drawing[box.slices] = color
    images = [Image(f"P{n}", pixels, ()) for n, pixels in enumerate([blank] * BLANK_IMAGES + [drawing], 1)]
    conversation.say("Call mark_box with the box of the blue rectangle in the last image.", images)
    try:
        numbers = MarkBox.model_validate_json(conversation.ask([MarkBox]).tool_calls[0].args_as_json_str()).box
    except (IndexError, ValidationError):
        raise GoalError(Code.VLM_CONFIG, f"{settings.model} made no usable tool call; is tool calling on?") from None
    except GoalError as error:
        raise GoalError(Code.VLM_UNAVAILABLE if error.code == Code.TIMEOUT else error.code, str(error)) from None
    fits = [name for name, each in CONVENTIONS.items() if each.to_pixels(numbers, IMAGE).iou(WANTED) > LEAST_IOU]
    if not fits:
        raise GoalError(
            Code.VLM_CONFIG,
            f"{settings.model} could not find a rectangle in a drawn image: it does not see images, "
            "or its context is too short to keep the request (give it 32k tokens or more)",
        )
    if convention.name not in fits:
        raise GoalError(Code.VLM_CONFIG, f"{settings.model} writes its boxes otherwise; set vlm.boxes to {fits[0]}")
