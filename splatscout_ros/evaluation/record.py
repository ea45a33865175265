"""One answer, measured."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from splatscout_ros.errors import Code
from splatscout_ros.evaluation.answer import Answer
from splatscout_ros.evaluation.case import ABSENT, Query, Score, Target
from splatscout_ros.perception.shape.axes import OrientedBox

RIGHT_IOU = 0.25
USABLE_MM = 10.0
USABLE_DEGREES = 10.0
SIZE_FACTOR = 2.0  # by which a box that is on its target may be larger or smaller


class Placement(BaseModel):
    """One target against the box that was matched with it. Errors are None where there is none to measure."""

    is_grip: bool
    """A handle or knob, whose labels give an approach."""
    centre_mm: float | None = None
    approach_degrees: float | None = None
    long_axis_degrees: float | None = None
    within_error: bool | None = None
    """Whether the centre is off by less than twice the `position_error` that came with it."""
    on_target: bool = False
    usable: bool = False
    """A grip within `USABLE_MM`, each of whose true axes is given as valid and within `USABLE_DEGREES`."""


class Record(BaseModel):
    variant: str
    scene: str
    qid: str
    text: str
    role: str
    depthless: bool
    error: str
    message: str
    iou: float | None
    """None if the query is not in the mean."""
    ious: dict[str, float]
    right: bool | None
    """Whether it is the right instance. None if the labels cannot tell."""
    placements: list[Placement]
    costs: dict[str, float]
    trace_id: str
    depth_from_mesh: bool = False
    """The answer rests on a map whose depth was cast from the ground truth."""
    image: str = ""
    """Relative to the output folder."""

    @property
    def succeeded(self) -> bool:
        return self.error == Code.NONE.name


def measure(variant: str, scene: str, query: Query, answer: Answer, score: Score) -> Record:
    iou = float(np.mean(list(score.ious.values()))) if score.ious else None
    placements = place(query.targets, answer.boxes, answer.position_errors)
    on_targets = len(answer.boxes) == len(placements) > 0 and all(each.on_target for each in placements)
    if query.role == ABSENT:
        right: bool | None = answer.code != Code.NONE
    elif score.right is not None:
        right = score.right
    else:
        right = (on_targets and not query.depthless) or (None if iou is None else iou >= RIGHT_IOU)
    return Record(
        variant=variant,
        scene=scene,
        qid=query.qid,
        text=query.text,
        role=query.role,
        depthless=query.depthless,
        error=answer.code.name,
        message=answer.message,
        iou=iou,
        ious=score.ious,
        right=right,
        placements=placements,
        costs=answer.costs,
        trace_id=answer.trace_id,
    )


def place(targets: Sequence[Target], boxes: Sequence[OrientedBox], errors: Sequence[float] = ()) -> list[Placement]:
    """Each target's placement, under the pairing with the least total distance between centres."""
    placements = [Placement(is_grip=target.approach is not None) for target in targets]
    if targets and boxes:
        distances = cdist([target.centre for target in targets], [box.pose[:3, 3] for box in boxes])
        for row, column in zip(*linear_sum_assignment(distances), strict=True):
            placements[row] = _placement(targets[row], boxes[column], 1000 * distances[row, column])
            placements[row].within_error = bool(distances[row, column] < 2 * errors[column]) if errors else None
    return placements


def _placement(target: Target, box: OrientedBox, centre_mm: float) -> Placement:
    approach = long_axis = None
    if target.approach is not None and box.approach_valid:
        approach = _degrees(box.pose[:3, 2] @ target.approach)
    if target.long_axis is not None and box.long_axis_valid:
        long_axis = _degrees(abs(box.pose[:3, 0] @ target.long_axis))
    needed = [approach] if target.long_axis is None else [approach, long_axis]
    radius = np.linalg.norm(box.size) / 2
    similar = target.radius / SIZE_FACTOR <= radius <= target.radius * SIZE_FACTOR
    return Placement(
        is_grip=target.approach is not None,
        centre_mm=centre_mm,
        approach_degrees=approach,
        long_axis_degrees=long_axis,
        on_target=bool(similar and centre_mm <= max(1000 * target.radius / 2, USABLE_MM)),
        usable=bool(centre_mm <= USABLE_MM and all(each is not None and each <= USABLE_DEGREES for each in needed)),
    )


def _degrees(cosine: ArrayLike) -> float:
    return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))
