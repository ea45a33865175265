"""Figures over many records. A figure over none is None."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from splatscout_ros.evaluation.answer import COSTS
from splatscout_ros.evaluation.case import ABSENT
from splatscout_ros.evaluation.record import Placement, Record


def summarize(records: Sequence[Record], by_frame: bool) -> dict[str, Any]:
    """All the figures of one variant's records. `by_frame` is the benchmark's."""
    roles = sorted({record.role for record in records} - {ABSENT})
    return {
        **_accuracy(records, by_frame),
        "roles": {role: _accuracy([r for r in records if r.role == role], by_frame) for role in roles},
        "with_depth": _accuracy([record for record in records if not record.depthless], by_frame),
        "grips": _grips([p for r in records if r.costs and not r.depthless for p in r.placements if p.is_grip]),
        **_faults(records),
        "depth_from_mesh": any(record.depth_from_mesh for record in records),
        "errors": dict(Counter(record.error for record in records).most_common()),
        "costs": {name: _spread(record.costs.get(name) for record in records) for name in COSTS},
    }


def _accuracy(records: Sequence[Record], by_frame: bool) -> dict[str, Any]:
    scored = [record for record in records if record.iou is not None]
    ious = np.array([iou for r in scored for iou in (r.ious.values() if by_frame else [r.iou])], float)
    reaches = np.greater if by_frame else np.greater_equal
    return {
        "queries": len(scored),
        "miou": _over(np.mean, ious),
        "acc25": _over(np.mean, reaches(ious, 0.25)),
        "acc50": _over(np.mean, reaches(ious, 0.5)),
        "right_instance": _over(np.mean, (record.right for record in scored if record.role != ABSENT)),
        "centre_mm": _spread(p.centre_mm for record in records if record.right for p in record.placements),
    }


def _grips(placements: Sequence[Placement]) -> dict[str, Any]:
    return {
        "count": len(placements),
        "answered": sum(each.centre_mm is not None for each in placements),
        "centre_mm": _spread(each.centre_mm for each in placements),
        "approach_degrees": _spread(each.approach_degrees for each in placements),
        "long_axis_degrees": _spread(each.long_axis_degrees for each in placements),
        "within_error": _over(np.mean, (each.within_error for each in placements)),
        "usable": _over(np.mean, (each.usable for each in placements)),
    }


def _faults(records: Sequence[Record]) -> dict[str, Any]:
    wrong = [not record.right for record in records if record.succeeded and record.right is not None]
    found = [record.succeeded for record in records if record.role == ABSENT]
    depthless = Counter(
        ("recovered" if record.right else "wrong") if record.succeeded else record.error
        for record in records
        if record.depthless
    )
    return {"wrong_successes": _share(wrong), "false_positives": _share(found), "depthless": dict(depthless)}


def _share(flags: Sequence[bool]) -> dict[str, Any]:
    return {"count": sum(flags), "of": len(flags), "share": _over(np.mean, flags)}


def _spread(values: Iterable[float | None]) -> dict[str, float | None]:
    values = list(values)
    return {"median": _over(np.median, values), "mean": _over(np.mean, values)}


def _over(statistic: Callable[[Any], Any], values: Iterable[Any]) -> float | None:
    known = [float(value) for value in values if value is not None]
    return float(statistic(known)) if known else None
