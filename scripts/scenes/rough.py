"""The rough profile: the faults of real captures, laid over a room's scan while the truth stays exact."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation, Slerp

from . import sensor
from .arrays import Floats, Pixels, unit
from .cameras import RGBD_CAMERA
from .streams import FRAMES_PER_SECOND

WANDER_M, WANDER_DEG = 0.008, 0.42
"""Standard deviations of the slow pose error, along and about each axis."""
WANDER_S = 1.0
"""The width of the Gaussian that smooths it."""
HAND_EYE_M, HAND_EYE_DEG = 0.01, 0.8
DEPTH_SCALE = 1.01
COLOUR_LAG_S = 0.03
EXPOSURE_S = 0.02
BLUR_STEPS = 5
GAIN_SWING = 0.2
"""Standard deviation of the logarithm of the brightness."""
ROLL_DEG = 20.0
"""Standard deviation of the camera's true roll."""


@dataclass(frozen=True)
class RoughScan:
    """Poses are (N, 4, 4)."""

    true: Floats
    """Of the depth images."""
    reported: Floats
    gains: Floats
    """(N,) brightness."""
    hand_eye: Floats
    """(1, 4, 4) the error of the camera's mount."""

    @classmethod
    def of(cls, scan: Floats, rng: np.random.Generator, hand_eye: Floats | None = None) -> "RoughScan":
        """Roll the camera along a clean scan, and misreport its poses."""
        count = len(scan)
        rolls = np.radians(ROLL_DEG) * _wander(count, 1, 2 * WANDER_S, rng) * (0, 0, 1)
        true = scan @ _transforms(rolls, np.zeros((count, 3)))
        turn, shift = (unit(direction)[None] for direction in rng.standard_normal((2, 3)))
        if hand_eye is None:
            hand_eye = _transforms(np.radians(HAND_EYE_DEG) * turn, HAND_EYE_M * shift)
        slow = _wander(count, 6, WANDER_S, rng)
        error = _transforms(np.radians(WANDER_DEG) * slow[:, :3], WANDER_M * slow[:, 3:])
        reported = true @ hand_eye
        reported[:, :3, :3] = error[:, :3, :3] @ reported[:, :3, :3]
        reported[:, :3, 3] += error[:, :3, 3]
        jittered = np.array([sensor.noisy_pose(pose, rng) for pose in reported])
        return cls(true, jittered, np.exp(GAIN_SWING * _wander(count, 1, WANDER_S, rng)[:, 0]), hand_eye)

    def revisit(self, poses: Floats, rng: np.random.Generator) -> "RoughScan":
        """A few more frames of the same camera. They are cut from a long scan, so that the errors wander as slowly."""
        margin = len(self.true) // 2
        whole = RoughScan.of(np.pad(poses, ((margin, margin), (0, 0), (0, 0)), "edge"), rng, self.hand_eye)
        kept = slice(margin, -margin)
        return RoughScan(whole.true[kept], whole.reported[kept], whole.gains[kept], self.hand_eye)

    def colour_poses(self, after: float = 0.0) -> Floats:
        """Where the camera was `after` seconds from the middle of each colour image's exposure."""
        if len(self.true) == 1:  # the camera stands still
            return self.true
        times = np.arange(len(self.true)) / FRAMES_PER_SECOND
        wanted = (times - COLOUR_LAG_S + after).clip(0, times[-1])
        turns = Slerp(times, Rotation.from_matrix(self.true[:, :3, :3]))(wanted).as_rotvec()
        return _transforms(turns, np.column_stack([np.interp(wanted, times, axis) for axis in self.true[:, :3, 3].T]))

    def exposed(self, pictures: Iterable[Pixels]) -> Iterator[Pixels]:
        """Blur each sharp image by the camera's turn during its exposure, and swing its brightness."""
        matrix = RGBD_CAMERA.matrix - np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])
        middle = self.colour_poses()[:, :3, :3]
        instants = [self.colour_poses(after)[:, :3, :3] for after in np.linspace(-0.5, 0.5, BLUR_STEPS) * EXPOSURE_S]
        for index, picture in enumerate(pictures):
            warps = (matrix @ turns[index].T @ middle[index] @ np.linalg.inv(matrix) for turns in instants)
            size = picture.shape[1::-1]
            views = [cv2.warpPerspective(picture, warp, size, borderMode=cv2.BORDER_REPLICATE) for warp in warps]
            yield np.rint(np.mean(views, axis=0) * self.gains[index]).clip(0, 255).astype(np.uint8)


def _wander(count: int, axes: int, seconds: float, rng: np.random.Generator) -> Floats:
    """Give (count, axes) smooth noise with a mean of 0 and a standard deviation of 1 on each axis."""
    smooth = gaussian_filter1d(rng.standard_normal((count, axes)), seconds * FRAMES_PER_SECOND, axis=0)
    return (smooth - smooth.mean(axis=0)) / smooth.std(axis=0)


def _transforms(turns: Floats, shifts: Floats) -> Floats:
    transforms = np.tile(np.eye(4), (len(turns), 1, 1))
    transforms[:, :3, :3], transforms[:, :3, 3] = Rotation.from_rotvec(turns).as_matrix(), shifts
    return transforms
