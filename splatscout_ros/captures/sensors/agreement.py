"""Notices when posed depth frames do not describe one room."""

from collections import deque

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera

STRIDE = 12
"""Pixels between the samples that are compared."""
BASELINE = 0.1
"""Metres or radians between two frames that make a test of their poses."""
MIN_OVERLAP = 50
"""Samples."""
TOLERANCE = 0.02
"""The median difference in depth, as a share of it, beyond which two frames disagree."""
REMEMBERED, MIN_TESTS = 10, 3

ADVICE = (
    "overlapping depth frames disagree, so the map will be blurred. If the images' frame has x forward, set "
    "sensor.body_axes, or name an optical frame in sensor.color_frame and sensor.depth_frame. Otherwise check "
    "sensor.depth_scale, the camera's mounting transform and the clocks"
)


class Agreement:
    """Compares each frame with an earlier one from a little way off, whichever cameras took them."""

    def __init__(self) -> None:
        self._earlier: tuple[Camera, Floats] | None = None
        self._verdicts: deque[bool] = deque(maxlen=REMEMBERED)
        self.fails = False
        """Most of the recent comparisons disagreed."""

    def forget(self) -> None:
        """The map frame has moved, so later poses cannot be compared with earlier ones."""
        self._earlier = None

    def add(self, camera: Camera, depth: Floats) -> None:
        camera = camera.resized(*depth.shape[::-1])
        if self._earlier:
            if max(pose.separation(self._earlier[0].world_from_camera, camera.world_from_camera)) < BASELINE:
                return
            differences = _differences(camera, depth, *self._earlier)
            if len(differences) >= MIN_OVERLAP:
                self._verdicts.append(bool(np.median(differences) > TOLERANCE))
                self.fails = len(self._verdicts) >= MIN_TESTS and 2 * sum(self._verdicts) > len(self._verdicts)
        self._earlier = camera, depth


def _differences(camera: Camera, depth: Floats, other: Camera, other_depth: Floats) -> Floats:
    """The (N,) relative differences in depth at the samples that both frames measured."""
    rows, columns = (STRIDE * index for index in np.nonzero(depth[::STRIDE, ::STRIDE]))
    pixels, expected = other.project(camera.unproject(np.column_stack([columns, rows]) + 0.5, depth[rows, columns]))
    inside = (expected > 0) & ((pixels >= 0) & (pixels < other_depth.shape[::-1])).all(axis=1)
    columns, rows = pixels[inside].astype(int).T
    measured = other_depth[rows, columns]
    return (np.abs(measured - expected[inside]) / expected[inside])[measured > 0]
