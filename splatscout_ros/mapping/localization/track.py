"""The frames that odometry has joined since the robot was last lost, and how much drift their travel explains."""

import math
from dataclasses import dataclass, field

import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.mapping.registration.nodes import Node


@dataclass(frozen=True)
class LocalizationConfig:
    """Offsets are in metres at the camera, with `lever` for each radian."""

    lever: float = 2.0
    small: float = 0.12
    """The offset up to which a correction is a fix, which the pose graph weighs against the frames."""
    noise: float = 0.04
    """The offset that needs no travel to explain it."""
    overrules: float = 0.08
    """The offset from which a revisit overrules odometry that no fix has shown to drift."""
    jitters: float = 3.0
    """So many times the usual correction is small too, and so many times a frame's usual error is no drift."""
    most_drift: float = 0.1
    """The most offset that a metre of travel explains."""
    usual_drift: float = 0.04
    """The rate by which the start of a drift is guessed, if it began before the last fix."""
    revisit: float = 3.0
    """Metres of travel after which keyframes are of an earlier visit."""
    loop: tuple[float, float] = 3.0, 10.0
    """Metres: a loop comes back to within the first, and a track that is longer than the second may hold one."""
    node_gap: float = 0.3
    """Metres of travel after which the pose graph gets a node, keyframe or not, and the map is searched again."""
    settled: tuple[int, float] = 10, 5.0
    """A localiser that has made so many fixes, over so many metres, has had the right pose."""
    least_move: float = 0.005
    """The offset from an optimised path at which a submap is moved."""
    patience: tuple[float, float] = 5.0, 30.0
    """Seconds for which a lost robot waits, before it takes a new surface for a cover, or a new place for true."""

    def size(self, twist: Floats) -> float:
        return math.hypot(np.linalg.norm(twist[3:]), self.lever * np.linalg.norm(twist[:3]))

    def explains(self, travel: float, twist: Floats) -> bool:
        return self.size(twist) < self.noise + self.most_drift * travel


@dataclass
class Track:
    """Places along it are values of `Drift.travel`."""

    start: float = 0.0
    is_anchored: bool = False
    """It has been registered to a loaded map or to an earlier track, so it does not move as a whole."""
    first_number: float = math.inf
    """Keyframes with lower numbers are not its own."""
    last: Node | None = None
    fixes: int = 0
    fixed: float = field(init=False)
    """Where the localiser last gave a fix."""
    tied: float = field(init=False)
    """Where it was last registered, along every axis, to keyframes of an earlier visit."""
    anchored: float = field(init=False)
    """The same for keyframes that are not its own. What comes before cannot bend."""
    gap: float = field(init=False)
    """Where a frame last had nothing in common with the ones before it."""

    def __post_init__(self) -> None:
        self.fixed = self.tied = self.anchored = self.gap = self.start

    @property
    def was_tied(self) -> bool:
        return self.tied > self.start
