"""Serves a request for places: finds the surface and the thing, and gives the spots in the map's frame."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.grounding.goal import Outcome
from splatscout_ros.grounding.live_map import LiveMap
from splatscout_ros.manipulation.places import find_places
from splatscout_ros.objects.placement import as_answer
from splatscout_ros.perception.scene import Scene
from splatscout_ros.settings.gripper import GripperSettings
from splatscout_ros.splats.renderer import Renderer

ID = re.compile(r"[a-z0-9_]+_(\d+|[0-9a-f]{8})")
LARGEST = 5.0  # metres


def find_placement(
    surface: str,
    object_id: str,
    size: ArrayLike | None,
    ground: Callable[[str], Outcome],
    live: LiveMap,
    renderer: Renderer,
    gripper: GripperSettings,
) -> tuple[Floats, ...]:
    """As `Scout.find_placement`. The request is checked before a sentence is grounded."""
    if bool(object_id) == (size is not None):
        raise GoalError(Code.INVALID_GOAL, "give either the object_id or the size of the thing to put down")
    sides = None if size is None else _checked(size)
    if object_id:
        live.objects.get(object_id)
    surface_id = surface if ID.fullmatch(surface) else _id_of(surface, ground(surface))
    if surface_id == object_id:
        raise GoalError(Code.INVALID_GOAL, f"'{object_id}' cannot be put down on itself")
    with live.lock:
        objects, snapshot, robot = live.objects, live.snapshot(), live.mapper.localization()
    support = objects.part(surface_id, snapshot)
    thing = objects.part(object_id, snapshot) if sides is None else sides
    frame_from_world = as_answer(support, snapshot, robot).pose @ pose.invert(support.pose)
    places = find_places(support, thing, Scene(snapshot, renderer, partial=True), gripper)
    return tuple(frame_from_world @ place for place in places)


def _checked(size: ArrayLike) -> Floats:
    try:
        sides = np.asarray(size, float)
    except (TypeError, ValueError):
        sides = np.zeros(0)
    if sides.shape != (3,) or not ((sides > 0) & (sides <= LARGEST)).all():
        raise GoalError(Code.INVALID_GOAL, f"the size must be a length, a width and a height, from 0 to {LARGEST:g} m")
    return sides


def _id_of(sentence: str, outcome: Outcome) -> str:
    if outcome.code != Code.NONE:
        raise GoalError(outcome.code, outcome.message)
    if len(outcome.parts) > 1:
        raise GoalError(Code.AMBIGUOUS, f"'{sentence}' names {len(outcome.parts)} things; name one surface")
    return outcome.parts[0].id
