"""Something that is fixed to a camera, such as a gripper's fingers."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.camera import Camera, Intrinsics

FAR = np.float32(1e6)


@dataclass(frozen=True, eq=False)
class Fixture:
    sensor: str
    since: int
    """The stamp from which frames may have shown it."""
    intrinsics: Intrinsics
    """Of `depth`."""
    depth: Floats
    """(h, w) metres to it in coarse cells of the image, and 0 in the others."""
    margin: float
    """Metres from it within which a point is taken to lie on it."""

    def covers(self, depth: Floats) -> Bools:
        """(H, W) the pixels of a depth image that show it. What is in front of it or behind it is not covered."""
        near, far = (cv2.resize(each, depth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) for each in self._band)
        return np.asarray((depth > near) & (depth < far))

    def holds(self, points: Floats) -> Bools:
        """(N,) which of (N, 3) points in the camera's frame lie on it."""
        held = points[:, 2] < self.reach
        within = self.margin + float(self.depth.max()) / self.intrinsics.fx
        held[held] = np.isfinite(self._tree.query(points[held], distance_upper_bound=within)[0])
        return held

    @cached_property
    def reach(self) -> float:
        """The greatest depth that it covers."""
        return float(self._band[1].max())

    @cached_property
    def _band(self) -> tuple[Floats, Floats]:
        """(h, w) the least and the greatest depth that it may have, in its cells and those beside them."""
        nearest = cv2.erode(np.where(self.depth > 0, self.depth, FAR), None)
        slope = np.where(self.depth > 0, self.depth - nearest, 0)  # A steep face goes on beyond its last cell.
        farthest = cv2.dilate(self.depth + np.minimum(slope, 2 * self.margin), None)
        return np.maximum(nearest - self.margin, 0), farthest + self.margin

    @cached_property
    def _tree(self) -> KDTree:
        camera = Camera(self.intrinsics, np.eye(4))
        layers = self.depth, self._band[1] - self.margin
        return KDTree(np.vstack([camera.surface(each, self.depth > 0) for each in layers]))
