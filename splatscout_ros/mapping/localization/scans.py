"""Whether two depth thumbnails show the same room, and the motion under which they would."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.registration.pyramid import planes


@dataclass(frozen=True)
class ScanConfig:
    margin: float = 0.01
    """Metres, and as much again for each metre of range, that are added to the depth's own tolerance."""
    level: float = 0.8
    """The cosine from the vertical beyond which a surface is level. Floors and tables agree at any wrong pose."""
    most_bend: float = 0.06
    """The relative bend of the depth beyond which a pixel is on an edge."""
    least_evidence: float = 0.04
    """The share of the samples that must agree or conflict for a verdict."""
    cover: float = 0.1
    """The most samples that may have vanished, for each that is occluded, if a scan shows only a cover."""
    gates: tuple[float, ...] = 0.6, 0.6, 0.4, 0.4, 0.25, 0.25, 0.15, 0.15, 0.08, 0.08, 0.05, 0.05
    """Metres within which each round of the search pairs points."""
    like_normals: float = 0.35
    """Metres that a unit of difference between two normals counts as."""
    damping: tuple[float, ...] = 30, 30, 3, 1, 1, 30
    """How many samples it takes to move the camera about and along x, y and z."""


class Agreement(NamedTuple):
    """Shares of the samples of two scans, of those that are not level."""

    agreeing: float = 0.0
    occluded: float = 0.0
    """The new scan has a surface where the old one saw free space."""
    vanished: float = 0.0
    """The other way about."""

    @property
    def conflicting(self) -> float:
        return self.occluded + self.vanished

    @property
    def is_cover(self) -> bool:
        """Whether something has been put before the old scan's surfaces, and none of those has gone."""
        return self.vanished < ScanConfig.cover * self.occluded

    @property
    def fit(self) -> float:
        """From 0 to 1, and NaN if they overlap too little to say."""
        evidence = sum(self)
        return self.agreeing / evidence if evidence >= ScanConfig.least_evidence else np.nan


@dataclass(frozen=True, eq=False)
class Scan:
    intrinsics: Intrinsics
    depth: Floats
    """(h, w) metres, 0 where unknown."""
    accuracy: Accuracy
    config: ScanConfig = ScanConfig()

    @classmethod
    def of(cls, keyframe: Keyframe) -> "Posed":
        camera = keyframe.depth_camera
        return Posed(cls(camera.intrinsics, keyframe.thumbnail, keyframe.accuracy), camera.world_from_camera)

    @cached_property
    def surface(self) -> Floats:
        """(N, 6) points and normals, in the camera's frame."""
        k, inverse = self.intrinsics, np.divide(1, self.depth, out=np.zeros_like(self.depth), where=self.depth > 0)
        bends, normals = planes(inverse, (float(k.fx), float(k.fy), float(k.cx), float(k.cy)))
        chosen = np.zeros(bends.shape, bool)
        chosen[::2, ::2] = bends[::2, ::2] < self.config.most_bend
        return np.hstack([Camera(k, np.eye(4)).surface(self.depth, chosen), normals[chosen]])

    @cached_property
    def extremes(self) -> Floats:
        """(h, w, 2) the least and the greatest depth about each pixel; 0 where its own is unknown."""
        known = self.depth > 0
        return np.dstack(
            [np.where(known, cv2.erode(np.where(known, self.depth, np.inf), None), 0), cv2.dilate(self.depth, None)]
        )


class Posed(NamedTuple):
    scan: Scan
    world_from_camera: Floats

    @property
    def surface(self) -> Floats:
        """(N, 6) in the world."""
        points, normals = np.hsplit(self.scan.surface, 2)
        return np.hstack([pose.apply(self.world_from_camera, points), pose.rotate(self.world_from_camera, normals)])


def compare(new: Posed, old: Posed) -> Agreement:
    (agreeing, occluded), (also, vanished) = _tested(new, old), _tested(old, new)
    return Agreement((agreeing + also) / 2, occluded / 2, vanished / 2)


def best_agreement(new: Posed, others: Sequence[Posed], enough: float = 1.0) -> Agreement:
    """With the one that it fits best, or the first that it fits by more than `enough`."""
    best = Agreement()
    for other in others:
        agreement = compare(new, other)
        if agreement.fit > np.nan_to_num(best.fit, nan=-1) and (best := agreement).fit > enough:
            break
    return best


def search(new: Posed, others: Sequence[Posed]) -> Floats:
    """The `world_from_camera` near its own that lays a scan on the others, by point-to-plane ICP with a wide basin."""
    config, target = new.scan.config, np.vstack([np.zeros((0, 6)), *(each.surface for each in others)])
    weights = np.repeat([1, config.like_normals], 3)
    tree = KDTree(target * weights, balanced_tree=False)
    for gate in config.gates if len(target) else ():
        source, eye = new.surface[::2], new.world_from_camera[:3, 3]
        distances, nearest = tree.query(source * weights, distance_upper_bound=np.hypot(gate, config.like_normals / 2))
        source, paired = source[np.isfinite(distances)], target[nearest[np.isfinite(distances)]]
        residuals = ((paired[:, :3] - source[:, :3]) * paired[:, 3:]).sum(axis=1)
        slopes = np.hstack([np.cross(source[:, :3] - eye, paired[:, 3:]), paired[:, 3:]])
        weighted = slopes.T / (1 + (2 * residuals / gate) ** 2) ** 2
        twist = np.linalg.solve(weighted @ slopes + np.diag(config.damping), weighted @ residuals)
        new = new._replace(world_from_camera=pose.from_twist_at(twist, eye) @ new.world_from_camera)
    return new.world_from_camera


def _tested(shown: Posed, judge: Posed) -> tuple[float, float]:
    """The shares of one scan's samples that lie on the other's depth, and in front of it."""
    config, surface = judge.scan.config, shown.surface
    points = surface[np.abs(surface[:, 5]) < config.level, :3]
    where, depth, inside = Camera(judge.scan.intrinsics, judge.world_from_camera).locate(points)
    (least, most), depth = judge.scan.extremes[where][inside].T, depth[inside]
    tolerance = judge.scan.accuracy.tolerance(depth) + config.margin * (1 + depth)
    in_front = (least > 0) & (depth < least - tolerance)
    on = (least > 0) & ~in_front & (depth < most + tolerance)
    return 4 * int(on.sum()) / shown.scan.depth.size, 4 * int(in_front.sum()) / shown.scan.depth.size
