"""The drawer front or door leaf that carries a pull."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.objects.joints.face import FaceConfig, face_behind, frame_of, refitted
from splatscout_ros.objects.joints.orthophoto import OrthophotoConfig, orthophoto
from splatscout_ros.objects.joints.outline import OutlineConfig, find_outline
from splatscout_ros.perception.lifting.support import PARALLEL
from splatscout_ros.perception.lifting.surfaces import pieces
from splatscout_ros.perception.part import Parent
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.shape.planes import LEAST_POINTS, Plane
from splatscout_ros.splats.cloud import Cloud


@dataclass(frozen=True)
class PanelConfig:
    spacing: float = 0.01
    """Metres between the samples of the map."""
    surroundings: float = 0.7
    """Metres about a panel that are sampled."""
    roughest: float = 0.045
    """Metres of roughness in the depth, beyond which no face is trusted."""
    widest_pull: float = 0.1
    """Metres across a pull, beyond the depth's roughness."""
    raised: float = 0.012
    """Metres by which a pull stands out of its face, at least."""
    rim: tuple[float, float] = 0.01, 0.045
    """Metres within the outline, between which a raised frame lies."""
    thickness: float = 0.018
    """Metres that a panel is taken to be thick, since its back is seldom seen."""
    most_points: int = 4000
    """About, in a panel's cloud."""
    face: FaceConfig = field(default_factory=FaceConfig)
    orthophoto: OrthophotoConfig = field(default_factory=OrthophotoConfig)
    outline: OutlineConfig = field(default_factory=OutlineConfig)


@dataclass(frozen=True, eq=False)
class Panel:
    """Everything but `face` is in metres in the face's frame: X right, Y down and Z into it."""

    face: Floats
    """(4, 4) in the world."""
    box: Box
    seen: Bools
    """(4,) which of the box's sides were seen."""
    pull: Floats
    """(N, 3)."""
    around: Cloud
    """The map about it, itself included, evenly sampled."""
    roughness: float
    """By which a flat surface may lie off its plane."""
    config: PanelConfig = field(default_factory=PanelConfig)

    @cached_property
    def pull_box(self) -> Box:
        return extent(self.pull)

    @property
    def pull_is_flat(self) -> bool:
        """Whether the depth is good enough to show that it lies in the face, as a label does."""
        return (
            self.roughness < self.config.raised and -float(np.percentile(self.pull[:, 2], 10)) < self.config.raised / 2
        )

    def area(self, rows: Bools) -> float:
        """The square metres of surface that some of `around` stand for."""
        return float(rows.sum()) * self.config.spacing**2

    def within(self, margin: float) -> Bools:
        """Which of `around` lie before or behind the box, when that has grown by `margin`."""
        return inside(self.around.points, self.box.padded(margin))

    def as_parent(self) -> Parent:
        heights = self.around.points[:, 2]
        is_own = self.within(0) & (heights > -self.roughness) & (heights < self.roughness + self.config.thickness / 2)
        cloud = self.around[is_own].thinned(max(np.sqrt(self.box.area / self.config.most_points), 1e-3))
        centre = pose.from_rotation(np.eye(3), (*self.box.centre, self.config.thickness / 2))
        size = np.array([self.box.width, self.box.height, self.config.thickness])
        return Parent("", self.face @ centre, size, "panel", cloud.transformed(self.face))


def find_panel(pull: Floats, scene: Scene, view: Keyframe, config: PanelConfig = PanelConfig()) -> Panel | None:
    """The panel of the pull with (N, 3) points, which `view` shows well. None unless a closed outline is seen."""
    eye, roughness = view.camera.position, roughness_at(pull, view)
    if roughness > config.roughest:
        return None
    near = sampled(scene, pull, max(*config.face.reaches, config.face.rough_reach * roughness), config.spacing)
    # A pulled drawer hides its own old front, which is still in the map.
    depth = view.depth()
    measured, distance, _ = view.camera.resized(*depth.shape[::-1]).sample(depth, near.points)
    near = near[(measured == 0) | (distance - measured < 2 * view.accuracy.tolerance(distance))]
    if (face := face_behind(pull, near, eye, roughness, config.face)) is None:
        return None
    panel = _panel_on(face, pull, scene, roughness, config)
    if panel and pose.separation(panel.face, face)[1] > config.face.plumb / 2:  # the orthophoto was askew
        return _panel_on(panel.face, pull, scene, roughness, config)
    return panel


def pulls_on(around: Cloud, box: Box, roughness: float, config: PanelConfig = PanelConfig()) -> list[Floats]:
    """The (N, 3) points of each small thing that stands out of a box of a face, in whose frame `around` is."""
    heights = -around.points[:, 2]
    is_raised = (heights > config.raised + roughness / 2) & (heights < config.face.standoff)
    points = around.points[is_raised & inside(around.points, box.padded(-config.rim[0]))]
    if not len(points):
        return []
    labels = pieces(points, 3 * config.spacing)
    things = [points[labels == label] for label in np.flatnonzero(np.bincount(labels) >= LEAST_POINTS / 4)]
    return [
        thing
        for thing, own in zip(things, map(extent, things), strict=True)
        if min(own.width, own.height) < config.widest_pull and own.width < 0.9 * box.width  # or it is a worktop's edge
    ]


def sampled(scene: Scene, points: Floats, margin: float, spacing: float) -> Cloud:
    """The map within `margin` of the box about (N, 3) points, at an even spacing."""
    scene.include(points, margin)
    return Cloud.from_gaussians(scene.gaussians[scene.near(points, margin)]).thinned(spacing)


def roughness_at(points: Floats, view: Keyframe) -> float:
    """Metres by which a flat surface about (N, 3) points may lie off its plane in the map."""
    return view.accuracy.roughness(float(np.linalg.norm(view.camera.position - points.mean(axis=0))))


def extent(points: Floats) -> Box:
    """Of (N, 3) points across a face, less the strays."""
    return Box(*np.percentile(points[:, :2], [2, 98], axis=0).ravel().tolist())


def inside(points: Floats, box: Box) -> Bools:
    return ((points[:, :2] > box[:2]) & (points[:, :2] < box[2:])).all(axis=1)


def _panel_on(face: Floats, pull: Floats, scene: Scene, roughness: float, config: PanelConfig) -> Panel | None:
    points = pose.apply(pose.invert(face), pull)
    box, gap = extent(points), -np.percentile(points[:, 2], 97)
    if min(box.width, box.height) > config.widest_pull + 2 * roughness or gap > config.face.posts + roughness:
        return None
    photo = orthophoto(face, pull, scene.keyframes, config.orthophoto)
    if photo is None or (outline := find_outline(photo, box, config.outline)) is None:
        return None
    x0, y0, x1, y1 = outline.box
    corners = pose.apply(face, np.array([(x, y, 0.0) for x in (x0, x1) for y in (y0, y1)]))
    around = sampled(scene, corners, config.surroundings, config.spacing)

    def framed(face: Floats) -> Panel:
        local = pose.invert(face)
        return Panel(face, *outline, pose.apply(local, pull), around.transformed(local), roughness, config)

    return framed(_fitted_face(framed(face)))


def _fitted_face(panel: Panel) -> Floats:
    """The pose of the face once it is fitted to the whole panel and nothing else, and lies in the front of its rim."""
    config, points = panel.config, panel.around.points.astype(float)
    is_own = panel.within(-config.rim[0]) & ~inside(points, panel.pull_box.padded(config.rim[0]))
    plane = Plane(np.zeros(3), np.array([0.0, 0, -1]), 1)
    for tolerance in (config.raised + panel.roughness, panel.roughness):
        plane = refitted(plane, panel.around[is_own], tolerance)
    heights = plane.heights(points[is_own & ~panel.within(-config.rim[1])])
    heights = heights[np.abs(heights) < config.raised + panel.roughness]
    point = plane.point + plane.normal * (np.median(heights) if len(heights) >= LEAST_POINTS else 0)
    # Depth bends near a floor. A panel leans only if it does so out of its neighbours, at one end or the other.
    is_beside = (
        panel.within(config.widest_pull) & ~panel.within(config.rim[0]) & (panel.around.normals[:, 2] < -PARALLEL)
    )
    is_beside &= np.abs(plane.heights(points)) < panel.roughness + config.raised / 2
    thirds = np.histogram(points[is_beside, 1], 3, (panel.box.y0, panel.box.y1))[0] * config.spacing**2
    is_in_line = thirds[[0, 2]].min() > config.widest_pull * panel.box.height / 12
    plane = Plane(pose.apply(panel.face, point), pose.rotate(panel.face, plane.normal), 1)
    plumb = np.clip(2 * panel.roughness / panel.box.height, config.face.plumb / 3, 2 * config.face.plumb)
    return frame_of(plane, panel.face[:3, 3], 2 * config.face.plumb if is_in_line else plumb)
