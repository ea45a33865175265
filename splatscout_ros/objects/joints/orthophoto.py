"""Keyframes rectified onto the plane of a front, and merged into images of its seams and its relief.

A face's frame has X to the right and level, Y down the face, and Z into it, so its orthophotos are upright.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.perception.workers import each_at_once


@dataclass(frozen=True)
class OrthophotoConfig:
    cell: float = 0.005
    """Metres to a pixel."""
    reach: tuple[float, float] = 1.15, 1.3
    """Metres that it spans to each side of the pull, and above and below it."""
    views: int = 8
    """The most keyframes that are merged."""
    least_facing: float = 0.2
    """The cosine between a line of sight and the face's normal, below which a view shows nothing."""
    coarsest: float = 0.025
    """Metres to a keyframe's pixel, beyond which it shows nothing."""
    relief: float = 0.08
    """Metres before the face, beyond which a surface is something else that hides it."""
    pull_margin: float = 0.02
    """Metres about the pull in which its own outline and its shadow may show."""
    black: float = 12.0
    """Grey levels that are added before contrasts are taken, so that noise in the dark makes none."""
    seam_contrast: float = 0.06
    """By how much of its brightness a line is darker than both its sides, for a strength of one half."""
    edge_contrast: float = 0.25
    """The same for one side being darker than the other."""
    run: float = 0.035
    """Metres along a line over which its contrast is averaged."""


@dataclass(frozen=True, eq=False)
class Orthophoto:
    """Images over the face, with its origin in the middle. Those with a first axis of 2 are of upright, then of level
    lines. Strengths run from 0 to 1, and everything is NaN where no keyframe shows the face.
    """

    cell: float
    seams: Floats
    """(2, H, W) the strength of thin dark lines."""
    edges: Floats
    """(2, H, W) the strength of changes in brightness."""
    heights: Floats
    """(H, W) metres by which the depth lies before the face, up to the `relief` either way."""
    noise: float
    """Metres by which the heights of a flat face may be off."""

    @property
    def middle(self) -> Floats:
        """(2,) the column and the row of the face's origin."""
        return (np.array(self.heights.shape[::-1]) - 1) / 2


def orthophoto(
    face: Floats, pull: Floats, keyframes: Sequence[Keyframe], config: OrthophotoConfig = OrthophotoConfig()
) -> Orthophoto | None:
    """Of the face with the (4, 4) pose, less what the (N, 3) points of its `pull` hide. None if no view faces it."""
    if not (views := _choose(face, pull, keyframes, config)):
        return None
    total, weight = np.zeros((2, 5, *_shape(config)), np.float32)
    for window, values, weights in each_at_once(partial(_rectify, face, pull, config), views):
        total[:, *window] += values * weights
        weight[:, *window] += weights
    merged = np.divide(total, weight, out=np.full_like(total, np.nan), where=weight > 0)
    merged[..., :3] = merged[..., -3:] = merged[:, :3] = merged[:, -3:] = np.nan  # its own border is no line
    noise = min(each.accuracy.roughness(float(np.linalg.norm(each.camera.position - face[:3, 3]))) for each in views)
    return Orthophoto(config.cell, merged[:2], merged[2:4], merged[4], noise)


def _shape(config: OrthophotoConfig) -> tuple[int, int]:
    columns, rows = (2 * round(reach / config.cell) + 1 for reach in config.reach)
    return rows, columns


def _choose(face: Floats, pull: Floats, keyframes: Sequence[Keyframe], config: OrthophotoConfig) -> list[Keyframe]:
    """The keyframes that together show the face best, and most of all about its origin."""
    grid = np.stack(np.meshgrid(*(np.linspace(-reach, reach, 19) for reach in config.reach), 0), -1).reshape(-1, 3)
    points, worth = pose.apply(face, grid), 1 / (0.3 + np.linalg.norm(grid, axis=1)) ** 3
    details = {}
    for keyframe in keyframes:
        rays = points - keyframe.camera.position
        if (
            rays[0] @ face[:3, 2] > 0
            and (seen := keyframe.sees(points)).any()
            and not _is_outdated(keyframe, pull, config)
        ):
            ranges = np.linalg.norm(rays, axis=1)
            facing = rays @ face[:3, 2] / ranges
            detail = keyframe.camera.intrinsics.fx * facing / ranges
            details[keyframe] = detail * (seen & (facing > config.least_facing) & (detail * config.coarsest > 1))
    if not details:
        return []
    names, table = list(details), np.minimum(list(details.values()), 3 / config.cell) ** 2
    chosen, covered = [], np.zeros(len(points))
    for _ in range(config.views):
        gains = (np.sqrt(covered + table) - np.sqrt(covered)) @ worth
        if gains[best := int(gains.argmax())] <= 0:
            break
        chosen.append(names[best])
        covered, table[best] = covered + table[best], 0
    return chosen


def _is_outdated(keyframe: Keyframe, pull: Floats, config: OrthophotoConfig) -> bool:
    """Whether it sees far past the pull's place, as one from before a drawer was pulled does."""
    measured, depth, _ = keyframe.depth_camera.sample(keyframe.thumbnail, pull[:: len(pull) // 20 + 1])
    return bool(np.all(measured - depth > config.relief + keyframe.accuracy.tolerance(depth)))


def _rectify(
    face: Floats, pull: Floats, config: OrthophotoConfig, keyframe: Keyframe
) -> tuple[tuple[slice, slice], Floats, Floats]:
    """The window that one keyframe shows, its (5, h, w) seams, edges and heights there, and the weights of those."""
    camera, (rows, columns) = keyframe.camera, _shape(config)
    camera_from_face = camera.camera_from_world @ face
    face_from_pixel = np.array([[1, 0, -(columns // 2)], [0, 1, -(rows // 2)], [0, 0, 1 / config.cell]]) * config.cell
    homography = (camera.intrinsics.matrix @ camera_from_face[:3, [0, 1, 3]] @ face_from_pixel).astype(np.float32)
    across, down = np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32)[:, None]
    x, y, z = (a * across + (b * down + c) for a, b, c in homography)
    inside = (x > 0) & (y > 0) & (x < camera.intrinsics.width * z) & (y < camera.intrinsics.height * z)
    left, top, width, height = cv2.boundingRect(inside.view(np.uint8))
    window = np.s_[top : top + max(height, 2), left : left + max(width, 2)]
    z = np.maximum(z[window], 1e-3)
    x, y, inside = x[window] / z, y[window] / z, inside[window]

    eye = pose.invert(camera_from_face)[:3, 3]
    depth = keyframe.depth()
    zoom = depth.shape[1] / camera.intrinsics.width
    measured = cv2.remap(depth, x * zoom - 0.5, y * zoom - 0.5, cv2.INTER_NEAREST)
    heights = (1 - measured / z) * np.float32(-eye[2])
    hidden = (measured > 0) & (heights > config.relief + keyframe.accuracy.tolerance(z))
    labelled = cv2.resize(keyframe.changed.view(np.uint8), depth.shape[::-1], interpolation=cv2.INTER_NEAREST)
    if keyframe.robot_png:
        labelled = (keyframe.labels() > 1).view(np.uint8)
    hidden |= cv2.remap(labelled, x * zoom - 0.5, y * zoom - 0.5, cv2.INTER_NEAREST) > 0
    local = pose.apply(pose.invert(face), pull.astype(float))
    shadow = eye[:2] + (local[:, :2] - eye[:2]) * (eye[2] / (eye[2] - local[:, 2:]))
    outline = np.vstack([shadow, local[:, :2]]) / config.cell + (columns // 2 - left, rows // 2 - top)
    covered = cv2.fillConvexPoly(np.zeros(z.shape, np.uint8), cv2.convexHull(np.rint(outline).astype(np.int32)), 1)
    shown = _shrunk(inside & ~hidden, 2) & _shrunk(covered == 0, round(config.pull_margin / config.cell))

    # The keyframe's pixels to one of the orthophoto's, across upright and across level lines.
    details = [np.hypot(np.gradient(x, axis=axis), np.gradient(y, axis=axis)) for axis in (1, 0)]
    shown &= np.minimum(*details) > config.cell / config.coarsest
    grey = cv2.cvtColor(keyframe.photograph(), cv2.COLOR_RGB2GRAY).astype(np.float32)
    usual = float(np.median(np.minimum(*details)[::8, ::8][inside[::8, ::8]])) if inside[::8, ::8].any() else 1.0
    grey = cv2.GaussianBlur(grey, (0, 0), min(max(usual / 3, 0.3), 5))
    image = cv2.log(cv2.remap(grey, x - 0.5, y - 0.5, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) + config.black)
    upright, level = _lines(image, config), [each.T for each in _lines(image.T, config)]
    across, down = (np.minimum(detail, 3) ** 2 * shown for detail in details)
    values = upright[0], level[0], upright[1], level[1], heights.clip(-config.relief, config.relief)
    return window, np.array(values), np.array([across, down, across, down, across * down * (measured > 0)])


def _shrunk(mask: Bools, pixels: int) -> Bools:
    """Less the rim in which what lies outside it would show as a line."""
    return cv2.erode(mask.view(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)) > 0


def _lines(image: Floats, config: OrthophotoConfig) -> tuple[Floats, Floats]:
    """The strengths of upright seams and edges in an (h, w) image of log brightness."""
    smooth = cv2.blur(np.ascontiguousarray(image), (1, round(config.run / config.cell)))
    seam = cv2.morphologyEx(smooth, cv2.MORPH_BLACKHAT, np.ones((1, 7), np.uint8))
    edge = np.abs(cv2.filter2D(smooth, -1, np.array([[-1, -1, 0, 1, 1]], np.float32) / 2))
    seam, edge = (cv2.dilate(each, np.ones((1, 3), np.uint8)) for each in (seam, edge))  # views differ by a pixel
    return seam / (seam + config.seam_contrast), edge / (edge + config.edge_contrast)
