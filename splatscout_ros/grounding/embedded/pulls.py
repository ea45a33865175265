"""Finds what may be handles and knobs in the map's shape: small things that stand alone on an upright face."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bytes, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.objects.joints.face import frame_of, refitted
from splatscout_ros.objects.joints.panel import extent, inside, roughness_at, sampled
from splatscout_ros.perception.lifting.surfaces import pieces
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.shape.planes import LEAST_POINTS, Plane
from splatscout_ros.splats.cloud import Cloud


@dataclass(frozen=True)
class PullConfig:
    """Lengths are in metres."""

    spacing: float = 0.01
    """Between the samples of the map."""
    reach: float = 0.5
    """About a place, within which pulls are sought: beyond the next drawer's."""
    face: float = 0.2
    """About a place, within which its face is fitted."""
    same_place: float = 0.12
    """From a place that has been searched, within which another is not."""
    places: int = 40
    """The most that are searched."""
    roughest: float = 0.015
    """Of the depth, beyond which a pull does not stand out of it."""
    upright: float = 0.3
    """The sine of the most that a face leans."""
    parallel: float = 0.95
    """The cosine between the normals of one face."""
    raised: tuple[float, float] = 0.012, 0.09
    """Between which a pull stands out of its face."""
    widest: float = 0.07
    least_points: int = 10
    link: float = 0.031
    """Across which the pieces of a pull are joined."""
    least_face: float = 0.025
    """Square metres of a face about a place: more than the side of a pot."""
    ring: tuple[float, float] = 0.015, 0.05
    """From a pull, between which the face must go on."""
    least_ring: float = 0.4
    """The share of that which must have been seen to."""
    bar: float = 0.07
    """The length from which a pull is a bar, and no knob."""


@dataclass(frozen=True, eq=False)
class Pull:
    points: Floats
    """(N, 3)."""
    is_bar: bool
    face_colors: Bytes
    """(M, 3) RGB, around it."""
    contrast: float
    """The grey levels by which its own colour differs from that."""

    @cached_property
    def centre(self) -> Floats:
        return self.points.mean(axis=0)

    @cached_property
    def size(self) -> float:
        return float(np.linalg.norm(np.ptp(self.points, axis=0)))


def pulls_about(
    places: Sequence[tuple[Floats, Keyframe]], scene: Scene, config: PullConfig = PullConfig()
) -> list[Pull]:
    """About (3,) places, each with a view of it, and then about each pull that is found, so that a stack is whole."""
    due, searched, found = deque(places), list[Floats](), list[Pull]()
    while due and len(searched) < config.places:
        place, view = due.popleft()
        roughness = roughness_at(place[None], view)
        if roughness > config.roughest or any(math.dist(place, each) < config.same_place for each in searched):
            continue
        searched.append(place)
        around = sampled(scene, place[None], config.reach, config.spacing)
        if (face := _face_at(place, around, view.camera.position, roughness, config)) is None:
            continue
        for pull in _standing_on(face, around, roughness, config):
            if all(cdist(pull.points, each.points).min() > config.link / 2 for each in found):
                found.append(pull)
                due.appendleft((pull.centre, view))
    return found


def _face_at(place: Floats, around: Cloud, eye: Floats, roughness: float, config: PullConfig) -> Floats | None:
    """The (4, 4) frame of the upright plane that most of the surface about a place lies in."""
    near = around[np.linalg.norm(around.points - place, axis=1) < config.face]
    near = near[(np.abs(near.normals[:, 2]) < config.upright) & (near.normals @ (eye - place) > 0)]
    if len(near.points) < LEAST_POINTS:
        return None
    tried = near[:: len(near.points) // 40 + 1]
    heights = near.points @ tried.normals.T - np.sum(tried.points * tried.normals, axis=1)
    is_on = (np.abs(heights) < 2 * roughness) & (near.normals @ tried.normals.T > config.parallel)
    best = int(is_on.sum(axis=0).argmax())
    if is_on[:, best].sum() * config.spacing**2 < config.least_face:
        return None
    plane = refitted(Plane(tried.points[best], tried.normals[best], 1), near, 2 * roughness)
    return frame_of(plane, place, 0) if abs(plane.normal[2]) < config.upright else None


def _standing_on(face: Floats, around: Cloud, roughness: float, config: PullConfig) -> Iterator[Pull]:
    local = pose.apply(pose.invert(face), around.points)
    heights, (low, high) = -local[:, 2], np.add(config.raised, roughness / 2)
    flush = np.flatnonzero(np.abs(heights) < low)
    rows = np.flatnonzero((heights > low) & (heights < high + 4 * config.spacing))
    if not len(rows):
        return
    labels, on_face = pieces(local[rows], config.link), local[flush]
    for label in np.flatnonzero(np.bincount(labels) >= config.least_points):
        own = rows[labels == label]
        points = around.points[own]
        is_cut = np.abs(points - face[:3, 3]).max() > config.reach - config.ring[1]
        if is_cut or heights[own].max() > high:
            continue
        box = extent(local[own])
        short, long = sorted((box.width, box.height))
        if short > config.widest:
            continue
        inner, outer = (box.padded(each) for each in config.ring)
        ring = flush[inside(on_face, outer)]
        ring = ring[~inside(local[ring], inner)]
        if not _surrounds(local[ring], inner, outer, config):
            continue
        if np.median(heights[own]) - np.percentile(heights[ring], 75) > config.raised[0]:
            contrast = np.abs(np.median(around.colors[own], axis=0) - np.median(around.colors[ring], axis=0)).max()
            yield Pull(points, long > max(config.bar, 2 * short), around.colors[ring], float(contrast))


def _surrounds(points: Floats, inner: Box, outer: Box, config: PullConfig) -> bool:
    """Whether (N, 3) points of a face fill enough of the ring between two boxes, on both long sides of it."""
    across = int(inner.width > inner.height)
    sides = np.sum(points[:, across] < inner[across]), np.sum(points[:, across] > inner[across + 2])
    side = max(outer.width, outer.height) * (config.ring[1] - config.ring[0]) / config.spacing**2
    return bool(
        len(points) * config.spacing**2 > config.least_ring * (outer.area - inner.area) and min(sides) > side / 8
    )
