"""Checks of how well the frames agree, from what registration finds."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from splatscout_ros.captures import Correction
from splatscout_ros.doctor.finding import Finding
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

FIX = "calibrate the camera, its mounting and its clock; the map copes meanwhile, and position_error shows the cost"


def check_frames(items: Iterable[Frame | Correction], settings: Settings) -> Iterator[Finding]:
    """Map the frames by their odometry, and keep only what registration says of them."""
    scout = Scout(settings)
    for frame in (item for item in items if isinstance(item, Frame)):
        scout.add(frame.corrected(np.eye(4)))
    report = scout.registration()
    return pose_findings(report.summary, report.faults)


def pose_findings(summary: str, faults: Sequence[str]) -> Iterator[Finding]:
    if summary:
        yield Finding("poses", "ok", summary)
    yield from (Finding("poses", "warning", fault, FIX) for fault in faults)
