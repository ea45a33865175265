"""Notices when posed depth frames do not describe one room, and finds the reading under which they would."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.sensors.lens import BODY_FROM_OPTICAL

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
SAME_WAY, WIDEST_BASELINE = np.cos(np.radians(25)), 1 / 3
"""Two cameras see much the same within this angle, and this share of their depth apart."""
FEWER_CONFLICTS, CHANCE_CONFLICTS = 3.0, 0.003
"""The right unit has so many times fewer samples that another frame sees through. Edges alone give the second share."""
LONG_RANGE, OUT_OF_RANGE, HIGHEST_MOUNT = 5.0, 20.0, 3.0
"""Metres: where depth cameras grow poor, where they measure nothing, and the top of a tripod or a robot."""
POSE_UNITS = {"centimetres": 0.01, "millimetres": 0.001}
HALF_TURN = np.diag([1.0, -1, -1, 1])
"""Between OpenGL's camera axes and OpenCV's."""

WOULD_AGREE = "overlapping depth frames disagree, and would agree if"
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
    """Pairs each frame with an earlier one from a little way off, whichever cameras took them, by odometry alone."""

    def __init__(self) -> None:
        self._earlier: View | None = None

    def add(self, frame: Frame) -> Pair | None:
        frame = frame.corrected(np.eye(4))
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
        return Disagreement(f"{WOULD_AGREE} {advice}", True, True)
    return Disagreement(BLURRED, is_gross=given.usual > GROSS) if given.usual > TOLERANCE else None


def wrong_depth_unit(views: Sequence[View]) -> str | None:
    """What shows that depth is in another unit, where `disagreement` has too little travel or relief to tell."""
    views = [view for view in views if view.depth[::STRIDE, ::STRIDE].any()]
    if not views:
        return None
    merit, gain = max((_merit(views, gain), gain) for gain in DEPTH_GAINS)
    if merit > FEWER_CONFLICTS:
        return f"{WOULD_AGREE} {_depth_reading(gain).advice}"
    positions = np.array([view.camera.position for view in views])
    middle, far = np.quantile(np.concatenate([view.depth[view.depth > 0] for view in views]), [0.5, 0.9])
    if np.ptp(positions, axis=0).max() > BASELINE or middle < LONG_RANGE or far < OUT_OF_RANGE:
        return None
    floor = np.quantile(np.concatenate([view.camera.surface(view.depth)[:, 2] for view in views]), 0.02)
    if (height := positions[0, 2] - floor) < HIGHEST_MOUNT:
        return None
    return (
        f"its camera would be {height:.0f} m above the floor, with a tenth of its depth beyond {far:.0f} m. Set "
        "sensor.depth_scale to the metres in one unit of depth, which is 0.001 if that is a millimetre after all"
    )


def _merit(views: Sequence[View], gain: float) -> float:
    """How many times fewer conflicts there are with depth `gain` times as far, than as given or with no travel."""
    pairs = list(_widest_pairs(views, gain))
    if len(pairs) < MIN_TESTS:
        return 0
    conflicts, share = _conflicts(pairs, _Reading(depth_gain=gain))
    if share < LEAST_AGREEING:
        return 0
    return min(_conflicts(pairs, rival)[0] for rival in (_Reading(), _Reading(pose_unit=0))) / conflicts


def _widest_pairs(views: Sequence[View], gain: float) -> Iterator[Pair]:
    """Each view with the farthest one that would see much the same, if depth were `gain` times as far."""
    positions, forwards = np.array([(view.camera.position, view.camera.forward) for view in views]).swapaxes(0, 1)
    for view in views:
        travel = np.linalg.norm(positions - view.camera.position, axis=1)
        widest = WIDEST_BASELINE * gain * np.median(view.depth[view.depth > 0])
        travel *= (forwards @ view.camera.forward > SAME_WAY) & (travel < widest)
        if travel.any():
            yield view, views[travel.argmax()]


def _conflicts(pairs: Sequence[Pair], reading: _Reading) -> tuple[float, float]:
    """The share of unhidden samples that the other frame sees through, and that of all samples which it confirms."""
    differences = np.concatenate([_differences(reading(first), reading(second)) for first, second in pairs])
    confirmed, through = np.sum(np.abs(differences) < 2 * TOLERANCE), np.sum(differences > 2 * TOLERANCE)
    samples = sum(np.count_nonzero(first.depth[::STRIDE, ::STRIDE]) for first, _ in pairs)
    return float((through + 1) / (confirmed + through + 1)) + CHANCE_CONFLICTS, float(confirmed / samples)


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
        yield _depth_reading(gain)
    for name, unit in POSE_UNITS.items():
        yield _Reading(f"the poses were in {name}: give them in metres", pose_unit=unit)


def _depth_reading(gain: float) -> _Reading:
    advice = f"depth were {gain:g} times as far: set sensor.depth_scale ({gain / 1000:g} in place of millimetres)"
    return _Reading(advice, depth_gain=gain)


def _agreement(pairs: Sequence[Pair], reading: _Reading) -> _Fit:
    agreeing, samples, medians = 0, 0, []
    for first, second in pairs:
        differences = np.abs(_differences(reading(first), reading(second)))
        agreeing += int(np.count_nonzero(differences < TOLERANCE))
        samples += int(np.count_nonzero(first.depth[::STRIDE, ::STRIDE]))
        if len(differences) >= MIN_OVERLAP:
            medians.append(float(np.median(differences)))
    return _Fit(agreeing / max(samples, 1), float(np.median(medians)) if len(medians) >= MIN_TESTS else np.nan)


def _differences(view: View, other: View) -> Floats:
    """The (N,) relative differences in depth where both frames measured it: positive if `other` sees past."""
    rows, columns = (STRIDE * index for index in np.nonzero(view.depth[::STRIDE, ::STRIDE]))
    points = view.camera.unproject(np.column_stack([columns, rows]) + 0.5, view.depth[rows, columns])
    measured, expected, _ = other.camera.sample(other.depth, points)
    return measured[measured > 0] / expected[measured > 0] - 1
