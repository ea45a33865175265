"""How well candidates meet a relation or an order, from 0 to 1. Boxes place a thing roughly, so none is a hard test."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.embedded.calibration import LIMITS
from splatscout_ros.grounding.embedded.candidates import Candidate
from splatscout_ros.perception.relations import UP, rightwards
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.shape.planes import fit_plane
from splatscout_ros.splats.cloud import Cloud
from splatscout_ros.splats.gaussians import Gaussians

SIDEWAYS = {"left of": "left", "right of": "right", "in front of": "front", "behind": "back"}


def within(value: float, limit: float) -> float:
    """1 well under the limit, a half at it, and a seventeenth at twice as much."""
    return 1 / (1 + (max(value, 0) / limit) ** 4)


def direction(side: str, place: Floats, eye: Floats) -> Floats:
    """(3,) towards a side, for someone at `eye` who faces `place`."""
    right = rightwards(place, eye)
    back = np.cross(UP, right)
    return {"top": UP, "bottom": -UP, "right": right, "left": -right, "back": back, "front": -back}[side]


def gap(a: Candidate, b: Candidate) -> float:
    return float(cdist(a.points, b.points).min())


def enclosed(a: Candidate, b: Candidate) -> float:
    """Whether `a` lies in the boxes of `b`, and at its depth."""
    if math.dist(a.centre, b.centre) > 0.1 + b.size:
        return 0.0
    if (depth := within(cdist(a.centre[None], b.points).min(), LIMITS.contact + 0.2 * b.size)) < 0.01:
        return 0.0
    projections, boxes = b.frames
    projected = projections[..., :3] @ a.points.T + projections[..., 3:]
    places = projected[:, :2] / np.maximum(projected[:, 2:], 1e-6)
    shown = ((places > 0) & (places < 1)).all(axis=1)
    inside = ((places > boxes[:, :2, None]) & (places < boxes[:, 2:, None])).all(axis=1) & shown
    counts = zip(inside.sum(axis=1).tolist(), shown.sum(axis=1).tolist(), strict=True)
    shares = [some / all_shown for some, all_shown in counts if all_shown > len(a.points) / 2]
    return within(1 - sum(shares) / len(shares), 0.4) * depth if shares else 0.0


def is_same(a: Candidate, b: Candidate) -> bool:
    """Whether `a` lies in `b`, or is near it and no image clearly shows them side by side."""
    if a.pull and b.pull:
        return a is b
    if (apart := math.dist(a.centre, b.centre)) > LIMITS.beside + b.size:
        return False
    pairs = _seen_together(a, b)
    if 2 * sum(x.iou(y) > LIMITS.same_box for x, y in pairs) > len(pairs) or enclosed(a, b) > 0.6:
        return True
    return apart < LIMITS.contact + 0.8 * min(a.size, b.size) and not _are_side_by_side(pairs)


def misplaced(candidates: Sequence[Candidate]) -> Bools:
    """(N, N) whether the row's candidate is the column's, at a wrong depth.

    A box takes the depth of whatever stands before its thing or, if that has none, around it. The thing is then a
    little nearer or farther along the same ray, where more or closer views put it. If most of the box has no
    depth, the thing may be far behind, beyond the camera's range, and as much larger.
    """
    centres, sizes = np.array([each.centre for each in candidates]), np.array([each.size for each in candidates])
    rays = centres - [each.detections[0].keyframe.camera.position for each in candidates]
    ranges, offsets = np.linalg.norm(rays, axis=1), centres - centres[:, None]
    slides = np.einsum("ijk,ik->ij", offsets, rays) / ranges[:, None] ** 2
    is_blind = np.array([[each.detections[0].measured < LIMITS.least_measured] for each in candidates])
    slides = slides.clip(-LIMITS.wrong_depth, np.where(is_blind, LIMITS.unmeasured_depth, LIMITS.wrong_depth))
    misses = offsets - slides[..., None] * rays[:, None]
    own = sizes[:, None] * np.where(slides > LIMITS.wrong_depth, 1 + slides, 1)
    smaller, larger = np.minimum(sizes, own), np.maximum(sizes, own)
    weights = [len(each.detections) for each in candidates] / ranges**2
    table = (np.linalg.norm(misses, axis=2) < smaller / 2 + LIMITS.misfit * ranges[:, None]) & (
        (larger < 1.7 * smaller) & (weights > weights[:, None])
    )
    table[[each.pull is not None for each in candidates]] = False
    for row, column in np.argwhere(table):
        a, b = candidates[row], candidates[column]
        table[row, column] = not (_are_side_by_side(_seen_together(a, b)) or is_same(a, b) or is_same(b, a))
    return table


def _seen_together(a: Candidate, b: Candidate) -> list[tuple[Box, Box]]:
    """Their surer boxes, in the images that have both."""
    first, second = ([x for x in each.detections if x.logit > each.detections[0].logit - 1.5] for each in (a, b))
    return [(x.box, y.box) for x in first for y in second if x.keyframe is y.keyframe]


def _are_side_by_side(pairs: Sequence[tuple[Box, Box]]) -> bool:
    return 4 * sum(x.intersection(y).area < 0.3 * min(x.area, y.area) for x, y in pairs) > len(pairs)


def holds(kind: str, a: Candidate, b: Candidate, side: str = "") -> float:
    if kind == "has":
        return holds("on", b, a)
    offset, smaller = a.centre - b.centre, min(a.size, b.size)
    if np.linalg.norm(offset) > LIMITS.room:
        return 0.0
    if side == "edge":  # as opposed to its top
        return holds("on", a, b) * expit((np.percentile(b.points[:, 2], 85) - a.centre[2]) / (0.03 * b.size) - 1)
    if side == "middle":
        return holds("on", a, b) * within(float(np.linalg.norm(offset)), 0.25 * b.size)
    if side:
        return holds("on", a, b) * expit(offset @ direction(side, b.centre, b.eye) / (0.05 * b.size) + 1)
    share = enclosed(a, b)
    piece = share * within(a.size / b.size, 0.9)
    if kind in ("of", "inside"):
        return piece
    distinct = 1 - (share and share * enclosed(b, a))
    across = cdist(a.centre[None, :2], b.points[:, :2]).min() - 0.25 * a.size
    if kind in ("on", "above", "below"):
        rise = offset[2] * (-1 if kind == "below" else 1)
        stacked = expit(rise / (0.02 + 0.05 * smaller)) * within(across, LIMITS.contact + 0.15 * (b.size + abs(rise)))
        if kind == "on":
            return max(piece, stacked * within(gap(a, b), LIMITS.contact + 0.1 * b.size) * distinct)
        return stacked * distinct
    if kind == "touching":
        return within(gap(a, b), LIMITS.contact + 0.1 * smaller) * distinct
    reach = LIMITS.beside + 0.5 * smaller
    if kind == "near":
        return within(gap(a, b), reach) * distinct
    heading = pose.unit(offset * (1, 1, 0.3)) @ direction(SIDEWAYS[kind], b.centre, b.eye)
    return expit((heading - 0.2) / 0.15) * within(gap(a, b), 2 * reach) * distinct


def between(candidates: Sequence[Candidate], b: Candidate, c: Candidate) -> list[float]:
    span, offsets = c.centre - b.centre, np.array([each.centre for each in candidates]) - b.centre
    length = max(float(np.linalg.norm(span)), 1e-3)
    shares = offsets @ span / length**2
    return [
        within(abs(along - 0.5), 0.4) * within(aside, 0.4 * length) * within(length, LIMITS.room)
        for along, aside in zip(shares, np.linalg.norm(offsets - shares[:, None] * span, axis=1), strict=True)
    ]


def around(candidates: Sequence[Candidate], landmark: Candidate) -> list[float]:
    return [within(gap(each, landmark), LIMITS.room) for each in candidates]


def renamed(candidates: Sequence[Candidate], landmark: Candidate) -> list[bool]:
    """Which are the landmark itself, under another name."""
    return [
        0.6 < each.size / landmark.size < 1.7 and max(enclosed(each, landmark), enclosed(landmark, each)) > 0.5
        for each in candidates
    ]


def from_robot(kind: str, a: Candidate, robot: Floats) -> float:
    """`robot` is a (4, 4) pose with x forward."""
    offset = a.centre - robot[:3, 3]
    if kind == "near":
        return within(float(np.linalg.norm(offset[:2])), LIMITS.room / 3)
    side = {"in front of": "back", "behind": "front"}.get(kind) or SIDEWAYS[kind]
    return float(expit(pose.unit(offset * (1, 1, 0)) @ direction(side, robot[:3, 0], np.zeros(3)) / 0.05))


def is_at(place: str, a: Candidate, scene: Scene) -> float:
    """On the floor, the ceiling or a wall, or in a corner, which have no box."""
    if place in ("floor", "ceiling"):
        return within(
            np.abs(a.points[:, 2] - scene.around(a.points).heights[int(place == "ceiling")]).min(), LIMITS.beside
        )
    if place == "corner":
        room = scene.around(a.points)
        return _cornered(a, room.gaussians[room.near(a.points, 3 * LIMITS.beside)])
    camera, depth = a.clearest.keyframe.depth_camera, a.clearest.keyframe.thumbnail
    around = camera.surface(depth)
    around = around[np.linalg.norm(around - a.centre, axis=1) < a.size + LIMITS.beside]
    plane = fit_plane(around, LIMITS.contact / 2, camera.position)
    return within(abs(plane.normal[2]), 0.4) * within(1 - plane.support, 0.7) if plane else 0.0


def _cornered(a: Candidate, around: Gaussians) -> float:
    """Whether two upright planes face it, at a right angle to each other."""
    cloud, turns = Cloud.from_gaussians(around).thinned(LIMITS.contact), np.radians(np.arange(0, 360, 5))
    counts = []
    for way in np.column_stack([np.cos(turns), np.sin(turns), 0 * turns]):
        slabs = ((a.centre - cloud.points[cloud.normals @ way > 0.9]) @ way // (2 * LIMITS.contact)).astype(int)
        counts.append(np.bincount(slabs[slabs >= 0], minlength=1).max())
    area = np.minimum(counts, np.roll(counts, len(turns) // 4)).max() * LIMITS.contact**2
    return 1 - within(area, LIMITS.wall)


def precedes(order: str, candidates: Sequence[Candidate], distances: Floats) -> Floats:
    """(N, N) the chance that the row's candidate comes before the column's. `distances` serve "nearest"."""
    centres, sizes = np.array([each.centre for each in candidates]), np.array([each.size for each in candidates])
    if order in ("nearest", "farthest"):
        return expit((distances - distances[:, None]) * (1 if order == "nearest" else -1) / (0.04 + 0.04 * distances))
    if order in ("largest", "smallest", "tallest", "shortest"):
        heights = np.array([np.ptp(each.points[:, 2]) for each in candidates]) + 1e-3
        keys = np.log(sizes if order in ("largest", "smallest") else heights)
        return expit((keys[:, None] - keys) * (1 if order in ("largest", "tallest") else -1) / 0.08)
    axes = np.array([direction(order, each.centre, each.eye) for each in candidates])
    ahead = np.einsum("ijk,ijk->ij", centres[:, None] - centres, pose.unit(axes[:, None] + axes))
    return expit((ahead - 0.03) / 0.008)


def in_line(order: str, candidates: Sequence[Candidate]) -> Floats:
    """(N, N) which parts stand in one column, or in one row: the top drawer of one unit is not above another's."""
    centres, sizes = np.array([each.centre for each in candidates]), np.array([each.size for each in candidates])
    across = centres[:, :2] if order in ("top", "bottom") else centres[:, 2:]
    return 1 / (1 + (cdist(across, across) / (LIMITS.contact + 0.4 * np.minimum(sizes, sizes[:, None]))) ** 4)


def in_view(candidates: Sequence[Candidate]) -> Floats:
    """(N, N) which are seen facing the same way. Of two things on different sides of a room, neither is the left."""
    headings = pose.unit(np.reshape([each.centre - each.eye for each in candidates], (-1, 3)) * (1, 1, 0))
    return expit(headings @ headings.T / 0.1)


def stacked(candidates: Sequence[Candidate]) -> Floats:
    """(N, N) which parts are neighbours in a column, and so belong to one piece of furniture."""
    heights = np.array([each.centre[2] for each in candidates])
    return in_line("top", candidates) / (1 + (np.abs(heights - heights[:, None]) / (2 * LIMITS.beside)) ** 4)
