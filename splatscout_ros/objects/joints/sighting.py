"""Where a part's panel lay when the part was seen, whether or not the panel's outline was found."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.objects.joints.face import face_behind, frame_of
from splatscout_ros.objects.joints.panel import PanelConfig
from splatscout_ros.perception.part import Part
from splatscout_ros.perception.shape.planes import fit_plane

CONFIG = PanelConfig()


@dataclass(frozen=True, eq=False)
class Sighting:
    part: Part
    face: Floats
    """(4, 4) with its origin under the part's middle, X level, and Z into the panel."""
    corners: Floats
    """(4, 3) of the panel, or (0, 3) if its outline is not known."""

    @classmethod
    def of(cls, part: Part) -> "Sighting | None":
        """None if the part neither stands on a face nor is one."""
        centre, eye, tolerance = part.pose[:3, 3], part.viewpoints[0, :3, 3], _tolerance(part)
        if part.parent and np.isclose(part.parent.size[2], CONFIG.thickness):
            box, size = part.parent.pose, part.parent.size
            corners = pose.apply(box, np.array([(x, y, -1) for x in (-1, 1) for y in (-1, 1)]) * size / 2)
            foot = centre + (corners[0] - centre) @ box[:3, 2] * box[:3, 2]
            return cls(part, pose.from_rotation(box[:3, :3], foot), corners)
        if part.size[1] > CONFIG.widest_pull:
            plane = fit_plane(part.cloud.points, tolerance, eye)
            is_front = plane and plane.support > 0.5 and abs(plane.normal[2]) < CONFIG.face.steepest
            face = frame_of(plane, centre, CONFIG.face.plumb / 3) if plane and is_front else None
        else:
            pull, around = (each.thinned(CONFIG.spacing / 2) for each in (part.cloud, part.scene_cloud))
            face = face_behind(pull.points, around, eye, tolerance, CONFIG.face)
        if face is None:
            return None
        foot = centre + (face[:3, 3] - centre) @ face[:3, 2] * face[:3, 2]
        return cls(part, pose.from_rotation(face[:3, :3], foot), np.zeros((0, 3)))

    @property
    def joint(self) -> Joint:
        return self.part.joint

    @property
    def pull(self) -> Floats:
        """(3,) the point of the face under the part."""
        return self.face[:3, 3]

    @property
    def inwards(self) -> Floats:
        return self.face[:3, 2]

    def carries(self, points: Floats) -> Bools:
        """(N,) which points are the panel's. Without an outline, all that lie in its face may be."""
        is_own = np.abs((points - self.pull) @ self.inwards) < _tolerance(self.part) + CONFIG.raised / 2
        return is_own & self._is_within(points, 0)

    @cached_property
    def surroundings(self) -> Floats:
        """(N, 3) a sample of what is about the panel, and does not move with it."""
        points = self.part.scene_cloud.thinned(CONFIG.spacing).points
        if len(self.corners):
            return points[~self._is_within(points, CONFIG.rim[0])]
        return points[np.abs((points - self.pull) @ self.inwards) > CONFIG.face.standoff]

    @property
    def flush(self) -> int:
        """How many samples of its surroundings lie in its face, as they do when it is shut."""
        offsets = (self.surroundings - self.pull) @ self.inwards
        return int(np.sum(np.abs(offsets) < CONFIG.thickness + CONFIG.raised / 2))

    def _is_within(self, points: Floats, margin: float) -> Bools:
        if not len(self.corners):
            return np.ones(len(points), bool)
        across, corners = ((each - self.pull) @ self.face[:3, :2] for each in (points, self.corners))
        return ((across > corners.min(axis=0) - margin) & (across < corners.max(axis=0) + margin)).all(axis=1)


def _tolerance(part: Part) -> float:
    return max(part.position_error, CONFIG.raised / 2)
