"""What new frames say of an object's place. It costs little, and needs neither its part nor the map."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import islice

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.mapping.change import is_alike
from splatscout_ros.mapping.depth import FAR, edge_window
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.localization.state import Localization
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.objects.known import Record


@dataclass(frozen=True)
class PresenceConfig:
    least_in_view: float = 0.25
    """The share of a thing that a frame must measure to have a say."""
    tolerances: float = 1.5
    """How many times a frame's tolerance its depth may be off."""
    in_the_way: float = 0.25
    """Metres before a thing within which a surface may be that thing, pulled out. Any other only hides it."""
    gone: float = 0.5
    """The share of the measured points that are seen through, once it has gone."""
    there: float = 0.7
    """The share that are in place, while it is there."""
    most_frames: int = 8
    """That are asked about one thing."""


CONFIG = PresenceConfig()


class Verdict(Enum):
    THERE = auto()
    DISTURBED = auto()
    """Partly seen through, covered or of another colour."""
    GONE = auto()


@dataclass(frozen=True, eq=False)
class Witness:
    """A frame, or a keyframe, which is decoded only once it is asked."""

    source: Frame | Keyframe
    number: int
    """The map's revision when it was fused, or a later one."""
    accuracy: Accuracy

    def verdict(self, record: Record, placement: Floats) -> Verdict | None:
        """On an object, were it at that (4, 4) placement. None if it shows too little of that."""
        cloud = record.samples.transformed(placement)
        if self.source.camera.locate(cloud.points)[2].mean() < CONFIG.least_in_view:
            return None
        camera, sensed, nearest = self._depth
        where, depth, inside = camera.locate(cloud.points)
        sensed, slack = sensed[where] * inside, CONFIG.tolerances * self.accuracy.tolerance(depth)
        is_facing = np.einsum("ij,ij->i", cloud.normals, camera.position - cloud.points) > 0
        judged = (sensed > 0) & (depth - sensed < CONFIG.in_the_way) & is_facing
        if judged.mean() < CONFIG.least_in_view:
            return None
        through, covered = nearest[where] - depth > slack + record.margin, depth - sensed > slack
        pixels = self.source.camera.locate(cloud.points)[0]
        alike = is_alike(cloud.colors, self._colors[0][pixels], self._colors[1][pixels])
        # A camera may see past a thing that it has never measured well, so there the colour must change too.
        if (through & (record.is_measured | ~alike))[judged].mean() > CONFIG.gone:
            return Verdict.GONE
        is_there = alike & ~covered & ~(through & record.is_measured)
        return Verdict.THERE if is_there[judged].mean() > CONFIG.there else Verdict.DISTURBED

    @cached_property
    def _frame(self) -> Frame:
        return self.source.frame() if isinstance(self.source, Keyframe) else self.source

    @cached_property
    def _depth(self) -> tuple[Camera, Floats, Floats]:
        """With its camera, and the least depth about each pixel."""
        depth = np.zeros((1, 1), np.float32) if self._frame.depth is None else self._frame.depth
        camera = self.source.camera.resized(*depth.shape[::-1])
        return camera, depth, cv2.erode(np.where(depth > 0, depth, FAR), edge_window(self.accuracy, camera))

    @cached_property
    def _colors(self) -> tuple[np.ndarray, np.ndarray]:
        window = edge_window(self.accuracy, self.source.camera)
        return cv2.erode(self._frame.color, window), cv2.dilate(self._frame.color, window)


def witnesses(snapshot: MapSnapshot, robot: Localization, since: int) -> list[Witness]:
    """The recent frames that were fused, and the keyframes after a revision, the newest first."""
    recent = [each.frame for each in reversed(robot.recent) if each.odom_from_camera is not None]
    stamps = {(each.sensor, each.stamp) for each in recent}
    keyframes = [each for each in reversed(snapshot.keyframes_since(since)) if (each.sensor, each.stamp) not in stamps]
    accuracy = snapshot.accuracy_about(robot.eye[None]) if recent else Accuracy()
    return [
        *(Witness(each, snapshot.revision - age, accuracy) for age, each in enumerate(recent)),
        *(Witness(each, each.number, each.accuracy) for each in keyframes),
    ]


def verdicts(record: Record, placement: Floats, newest_first: Sequence[Witness]) -> Iterator[Verdict]:
    """Of those that came after its sighting and have a say."""
    centre = (placement @ record.pose)[None, :3, 3]
    later = (each for each in newest_first if each.number > record.revision)
    facing = (each for each in later if each.source.camera.locate(centre)[2][0])
    return filter(None, (each.verdict(record, placement) for each in islice(facing, CONFIG.most_frames)))
