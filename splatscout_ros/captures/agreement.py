"""Notices when posed depth frames do not describe one room, and finds the reading under which they would."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from splatscout_ros.captures.lens import BODY_FROM_OPTICAL
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame

THUMBNAIL_WIDTH, STRIDE = 120, 4
"""Pixels: of the depth that is kept, and between its samples that are compared."""
BASELINE = 0.1
"""Metres or radians between two frames that make a test of their poses."""
MIN_OVERLAP = 50
"""Samples."""
TOLERANCE, GROSS = 0.02, 0.1
"""Differences in depth, as a share of it: within the first, samples agree; beyond the second, nothing can be mended."""
MIN_TESTS = 3
CLEARLY_BETTER, LEAST_AGREEING = 2.0, 0.25
"""Another reading is the right one if it makes so many times as many samples agree, and this share of them all."""
NOTABLE, SHARPER = 0.005, 2.0
"""Or if the usual difference is above the first, and it makes that so many times smaller."""
DEPTH_GAINS = 0.1, 0.2, 0.25, 4.0, 5.0, 10.0
"""Among units of 1 mm, 0.1 mm (RealSense D405), 0.2 mm (TUM) and 0.25 mm (RealSense L515)."""
POSE_UNITS = {"centimetres": 0.01, "millimetres": 0.001}
HALF_TURN = np.diag([1.0, -1, -1, 1])
"""Between OpenGL's camera axes and OpenCV's."""

BLURRED = (
    "overlapping depth frames disagree. Check sensor.depth_scale, the camera's intrinsics, its mounting transform and "
    "the clocks"
)


class View(NamedTuple):
    """All that the checks of a capture keep of a frame."""

    camera: Camera
    depth: Floats
    """At the camera's size."""

    @classmethod
    def of(cls, frame: Frame, depth: Floats) -> "View":
        width = min(THUMBNAIL_WIDTH, depth.shape[1])
        size = width, max(round(depth.shape[0] * width / depth.shape[1]), 1)
        return cls(frame.camera.resized(*size), cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT))


Pair = tuple[View, View]


class Pairing:
    """Pairs each frame with an earlier one from a little way off, whichever cameras took them."""

    def __init__(self) -> None:
        self._earlier: View | None = None

    def forget(self) -> None:
        """The map frame has moved, so later poses cannot be compared with earlier ones."""
        self._earlier = None

    def add(self, frame: Frame) -> Pair | None:
        earlier, here = self._earlier, frame.camera.world_from_camera
        if frame.depth is None or (earlier and max(pose.separation(earlier.camera.world_from_camera, here)) < BASELINE):
            return None
        self._earlier = View.of(frame, frame.depth)
        return (self._earlier, earlier) if earlier else None


@dataclass(frozen=True)
class Disagreement:
    message: str
    has_cause: bool = False
    """Another reading of the same data makes the frames agree, and the message names it."""
    is_gross: bool = False


@dataclass(frozen=True, eq=False)
class _Reading:
    advice: str = ""
    axes: Floats | None = None
    inverted: bool = False
    opengl: bool = False
    """It is the pose of an OpenGL camera that is inverted."""
    depth_gain: float = 1.0
    pose_unit: float = 1.0

    def __call__(self, view: View) -> View:
        matrix = view.camera.world_from_camera.copy()
        matrix[:3, 3] *= self.pose_unit
        if self.inverted:
            matrix = pose.invert(matrix @ HALF_TURN) @ HALF_TURN if self.opengl else pose.invert(matrix)
        matrix = matrix if self.axes is None else matrix @ self.axes
        return View(replace(view.camera, world_from_camera=matrix), view.depth * self.depth_gain)


class _Fit(NamedTuple):
    share: float
    """Of all samples, which the other frame confirms."""
    usual: float
    """The median difference of the median pair. NaN if too few overlap."""

    def beats(self, given: "_Fit") -> bool:
        margin = 1 if SHARPER * self.usual < given.usual else CLEARLY_BETTER
        return self.share > max(LEAST_AGREEING, margin * given.share)


def disagreement(pairs: Sequence[Pair]) -> Disagreement | None:
    """What is wrong with these frames, if they show that something is."""
    if len(pairs) < MIN_TESTS:
        return None
    given = _agreement(pairs, _Reading())
    is_doubtful = given.share * CLEARLY_BETTER < 1 or given.usual > NOTABLE
    if is_doubtful and (advice := _better_reading(pairs, given)):
        return Disagreement(f"overlapping depth frames disagree, and would agree if {advice}", True, True)
    return Disagreement(BLURRED, is_gross=given.usual > GROSS) if given.usual > TOLERANCE else None


def _better_reading(pairs: Sequence[Pair], given: _Fit) -> str | None:
    # Less travel for the depth makes views of a flat table overlap, and hides any error of position. So a reading
    # that shortens the travel must also fit better than no travel at all.
    unmoved, better = _agreement(pairs, _Reading(pose_unit=0)), []
    for reading in _readings():
        fit = _agreement(pairs, reading)
        if fit.beats(given) and (reading.pose_unit >= reading.depth_gain or SHARPER * fit.usual < unmoved.usual):
            better.append((fit.share, reading.advice))
    return max(better)[1] if better else None


def _readings() -> Iterator[_Reading]:
    yield _Reading(
        "the cameras' y and z axes were reversed, as between OpenGL and OpenCV: for a transforms.json, change "
        "sensor.camera_axes",
        HALF_TURN,
    )
    yield _Reading(
        "the images' frame had x forward: set sensor.body_axes, or name an optical frame in sensor.color_frame and "
        "sensor.depth_frame",
        BODY_FROM_OPTICAL,
    )
    yield _Reading("the images' frame had z forward: turn sensor.body_axes off", pose.invert(BODY_FROM_OPTICAL))
    inverted = "the poses were inverted: give each camera's pose in the world"
    yield _Reading(inverted, inverted=True)
    yield _Reading(inverted, inverted=True, opengl=True)
    for gain in DEPTH_GAINS:
        advice = f"depth were {gain:g} times as far: set sensor.depth_scale ({gain / 1000:g} in place of millimetres)"
        yield _Reading(advice, depth_gain=gain)
    for name, unit in POSE_UNITS.items():
        yield _Reading(f"the poses were in {name}: give them in metres", pose_unit=unit)


def _agreement(pairs: Sequence[Pair], reading: _Reading) -> _Fit:
    agreeing, samples, medians = 0, 0, []
    for first, second in pairs:
        differences = _differences(reading(first), reading(second))
        agreeing += int(np.count_nonzero(differences < TOLERANCE))
        samples += int(np.count_nonzero(first.depth[::STRIDE, ::STRIDE]))
        if len(differences) >= MIN_OVERLAP:
            medians.append(float(np.median(differences)))
    return _Fit(agreeing / max(samples, 1), float(np.median(medians)) if len(medians) >= MIN_TESTS else np.nan)


def _differences(view: View, other: View) -> Floats:
    """The (N,) relative differences in depth at the samples that both frames measured."""
    rows, columns = (STRIDE * index for index in np.nonzero(view.depth[::STRIDE, ::STRIDE]))
    points = view.camera.unproject(np.column_stack([columns, rows]) + 0.5, view.depth[rows, columns])
    measured, expected, _ = other.camera.sample(other.depth, points)
    return np.abs(measured[measured > 0] / expected[measured > 0] - 1)
