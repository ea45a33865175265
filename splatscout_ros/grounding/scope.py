"""The part of the map that a goal is confined to: a region, or a known object and what sticks out of it."""

from dataclasses import dataclass

import numpy as np

from splatscout_ros.errors import BadInputError, Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats, sample
from splatscout_ros.grounding.goal import Goal, Volume
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.mapping.submaps.submap import bounds_of, corners_of
from splatscout_ros.objects.family import is_in_box
from splatscout_ros.perception.part import Part
from splatscout_ros.sensors.gate import check_pose


@dataclass(frozen=True)
class ScopeConfig:
    """Lengths are in metres."""

    click: float = 0.05
    """From a point, within which there must be a surface. A handle without depth stands about so far off its door."""
    edge: float = 0.01
    """By which a thing may pass the side of a box, or the edge of a panel."""
    sticks_out: float = 0.1
    """By which a part may stand out of its parent's box."""
    inside: float = 0.5
    """The share of a thing that must lie in a box."""
    flat: float = 0.6
    """The most that an upright panel's depth is of its shorter side."""
    largest: float = 10_000.0
    samples: int = 2000


CONFIG = ScopeConfig()


@dataclass(frozen=True, eq=False)
class Scope:
    """In a snapshot's world."""

    name: str
    """For messages: "on drawer_2"."""
    box: Volume
    surface: Floats
    """(N, 3) a sample of what the map has there, N > 0."""
    point: Floats | None = None
    """(3,) a thing counts too if it reaches this, though it is too large for the box."""

    @classmethod
    def of_object(cls, object_id: str, part: Part) -> "Scope":
        """Beside a panel is the next drawer, so its parts may only stand out of its face."""
        is_panel = abs(part.pose[2, 2]) < 0.5 and part.size[2] < CONFIG.flat * part.size[:2].min()
        margin = np.array([CONFIG.edge, CONFIG.edge, CONFIG.sticks_out] if is_panel else [CONFIG.sticks_out] * 3)
        points = part.cloud.points
        return cls(
            f"on {object_id}", Volume(part.pose, part.size + 2 * margin), points[sample(len(points), CONFIG.samples)]
        )

    @classmethod
    def of_region(cls, region: Volume, snapshot: MapSnapshot) -> "Scope":
        """From one in the map's frame. Empty space gives NOT_FOUND."""
        centre, is_point = pose.invert(snapshot.frame_from_world) @ region.pose, not region.size.any()
        box = Volume(centre, region.size + 2 * (CONFIG.click if is_point else CONFIG.edge))
        corners = pose.apply(centre, corners_of(np.array([-box.size, box.size]) / 2))
        means = snapshot.records_in(bounds_of(corners))["mean"]
        if not len(means := means[is_in_box(means, box.pose, box.size)]):
            where = f"within {CONFIG.click:g} m of that point" if is_point else "in that box"
            raise GoalError(Code.NOT_FOUND, f"the map has no surface {where}; check the region's frame, or look there")
        point = centre[:3, 3]
        if is_point:
            gaps = np.linalg.norm(means - point, axis=1)
            means = means[np.argsort(gaps)[: CONFIG.samples]]
            return cls("at that point", Volume(centre), means, point)
        return cls("in that box", box, means[sample(len(means), CONFIG.samples)], point)

    @property
    def is_point(self) -> bool:
        return not self.box.size.any()

    @property
    def radius(self) -> float:
        return float(np.linalg.norm(self.box.size)) / 2 + CONFIG.click

    def encloses(self, points: Floats, slack: float = 0.0) -> bool:
        """Whether most of a thing's (N, 3) points are in its box, give or take so many metres."""
        return bool(is_in_box(points, self.box.pose, self.box.size + 2 * slack).mean() > CONFIG.inside)

    def holds(self, points: Floats, slack: float = 0.0) -> bool:
        """Whether the thing with those points counts."""
        if not len(points):
            return False
        if self.point is not None:
            gap, least = (np.linalg.norm(each - self.point, axis=1).min() for each in (points, self.surface))
            if gap < min(least, CONFIG.click) + 2 * CONFIG.edge + slack:
                return True
        return self.encloses(points, slack)


def check_pointing(goal: Goal) -> None:
    """Refuse a goal that points in two ways, or at no place."""
    ways = {"a box on an image": goal.hints or goal.image_box, "object_id": goal.object_id, "region": goal.region}
    if len(given := [name for name, value in ways.items() if value]) > 1:
        raise GoalError(Code.INVALID_GOAL, f"the goal has both {given[0]} and {given[1]}; give only one of them")
    if region := goal.region:
        try:
            check_pose(region.pose, "the region")
        except BadInputError as error:
            raise GoalError(Code.INVALID_GOAL, str(error)) from None
        if region.size.shape != (3,) or not ((region.size >= 0) & (region.size <= CONFIG.largest)).all():
            raise GoalError(Code.INVALID_GOAL, f"the region's size must be three lengths, 0 to {CONFIG.largest:g} m")
