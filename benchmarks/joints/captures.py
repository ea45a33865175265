"""The doors and drawers of real captures, against the model-labelled `labels.json`."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.goal import Goal, Hint
from splatscout_ros.grounding.policy import hinted_keyframe
from splatscout_ros.scout import Scout

from .verdict import Tolerance, Verdict, by_type

TOLERANCE = Tolerance(5, 0.05)
"""A labelled pixel is good to 2 cm or so at these ranges."""


class Label(BaseModel):
    name: str
    frame: str
    box: Box
    type: Literal["none", "prismatic", "revolute"]
    hinge: list[tuple[float, float]] = []
    opens: Literal["out", "in"] = "out"
    note: str = ""


class Labels(BaseModel):
    labelled_by: str
    captures: dict[str, list[Label]]


def labels() -> dict[str, list[Label]]:
    return Labels.model_validate_json(Path(__file__).with_name("labels.json").read_text()).captures


def judge(label: Label, scout: Scout) -> Verdict:
    """An image fixes a hinge only up to its range: the errors are those from the plane through it and the camera.

    A drawer's axis has no label, and must only be level and point to the camera's side.
    """
    hint = Hint(label.frame, label.box)
    outcome = scout.ground(Goal("part", hints=(hint,)))
    if verdict := by_type(outcome, label.type):
        return verdict
    joint, centre = outcome.parts[0].joint, outcome.parts[0].pose[:3, 3]
    camera = hinted_keyframe(hint, scout.snapshot().keyframes).camera
    way = joint.axis if joint.type == "prismatic" else np.cross(joint.axis, centre - joint.origin)
    if (way @ (camera.position - centre) > 0) != (label.opens == "out"):
        return Verdict("wrong", "it opens the other way")
    if joint.type == "prismatic":
        return Verdict.of_errors(np.degrees(np.arcsin(abs(joint.axis[2]))), 0, TOLERANCE)
    normal = pose.unit(np.cross(*pose.rotate(camera.world_from_camera, camera.intrinsics.rays(np.array(label.hinge)))))
    degrees = np.degrees(np.arcsin(abs(joint.axis @ normal)))
    return Verdict.of_errors(degrees, abs((joint.origin - camera.position) @ normal), TOLERANCE)
