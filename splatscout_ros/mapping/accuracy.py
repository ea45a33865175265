"""How well the camera's frames agree, measured from the frames. Every gate of mapping and lifting derives from it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.sensors import noise

REMEMBERED = 40  # frames
OWN_MISFIT = 3.0  # how many times the usual misfit a frame may claim. Beyond that it is the room that has changed


@dataclass(frozen=True)
class Accuracy:
    """Lengths in metres at a range of 1 m. The defaults stand where nothing has been measured."""

    depth_noise: float = 0.003
    """Of one depth pixel. It grows with the square of the range."""
    misfit: float = 0.0015
    """Within which most of a frame's surface lies on other frames': 1.9 times the median. It grows with the range."""
    bias: float = 0.0
    """By which all the frames may be off together, since the poses that they average were off."""

    @property
    def slack(self) -> float:
        """The disagreement, for each metre of range, that is put down to the poses."""
        return 0.003 + 2 * self.misfit

    @property
    def gate(self) -> tuple[float, float, float]:
        """The coefficients of `tolerance`, for kernels."""
        return 0.004, self.slack, 1.7 * self.depth_noise

    def tolerance[Depth: (float, Floats)](self, depth: Depth) -> Depth:
        """How far a measured depth may lie from a surface and still show it, in metres."""
        constant, linear, square = self.gate
        return constant + depth * (linear + depth * square)

    def fused_error(self, depth: float) -> float:
        """What is left of the misfit and the noise at a depth, in metres, once several frames have been fused."""
        return depth * (self.misfit + depth * self.depth_noise / 3)

    def roughness(self, depth: float) -> float:
        """How far from a true plane its Gaussians may lie, in metres, once several frames have been fused."""
        return 0.002 + self.fused_error(depth)

    @classmethod
    def median(cls, many: Sequence["Accuracy"]) -> "Accuracy":
        return cls(*np.median([[*vars(each).values()] for each in many], axis=0).tolist()) if many else cls()


class AccuracyEstimator:
    """Follows the recent frames. A `depth_noise` that is not 0 is taken as it is."""

    def __init__(self, depth_noise: float) -> None:
        self._stated_noise = depth_noise
        self._noises: deque[float] = deque(maxlen=REMEMBERED)
        self._misfits: deque[float] = deque(maxlen=REMEMBERED)

    def depth_noise(self, depth: Floats, focal: float) -> float:
        """Take in (h, w) depth, and give the noise of the recent frames."""
        if self._stated_noise:
            return self._stated_noise
        if (roughness := noise.roughness(depth, focal)) is not None:
            self._noises.append(roughness)
        return noise.depth_noise(self._noises) if self._noises else Accuracy.depth_noise

    def misfit(self, own: float | None) -> float:
        """Take in a frame's own misfit, if it overlaps others, and give the one to judge that frame by."""
        if own is not None:
            self._misfits.append(own)
        usual = float(np.median(self._misfits)) if self._misfits else Accuracy.misfit
        return float(np.clip(own or usual, usual, OWN_MISFIT * usual))
