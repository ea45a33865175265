"""The pixels of a depth image that show a robot's posed links."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.camera import Intrinsics
from splatscout_ros.sensors.noise import noise_of
from splatscout_ros.sensors.self_filter.distance_field import BORDER, DistanceField, distance
from splatscout_ros.splats.vectors import Vector, added, dot, inline, kernel, scaled, turned

UNIT_CUBE = np.array(list(product((0.0, 1.0), repeat=3)))
CUBE_EDGES = np.argwhere(np.triu(np.abs(UNIT_CUBE[:, None] - UNIT_CUBE).sum(axis=2) == 1))
NEAR_PLANE = 0.005  # metres
LEAST_STEP = 0.7  # voxels
MOST_STEPS = 400  # of one ray


@dataclass(frozen=True)
class MaskConfig:
    padding: float
    """Metres around each link, for the errors of the model, the joints and the camera's calibration."""
    deviations: float = 3.0
    """Of the depth's noise at the link's range, which are added to the padding."""
    cell: float = 0.006
    """Radians between the rays that trace a link's outline."""
    housing: float = 0.02
    """A link that comes this close to the camera, in metres, is its housing and hides nothing."""
    seen_through: float = 0.4
    """Nor does a link that the camera sees through in this share of its outline: it is clear, or smaller."""


def robot_mask(
    depth: Floats, intrinsics: Intrinsics, links: Iterable[tuple[DistanceField, Floats]], config: MaskConfig
) -> Bools:
    """(h, w) where depth lies on a link, or a link hides whatever was measured. Each has its `camera_from_link`."""
    k = intrinsics.resized(*depth.shape[::-1])
    depth, mask = np.ascontiguousarray(depth, np.float32), np.zeros(depth.shape, bool)
    lens, cell = (float(k.fx), float(k.fy), float(k.cx), float(k.cy)), max(round(config.cell * k.fx), 1)
    noise = config.deviations * noise_of(depth, k.fx)
    for field, camera_from_link in links:
        camera_from_grid = camera_from_link @ pose.from_rotation(field.voxel * np.eye(3), field.corner)
        size = np.array(field.distances.shape)
        farthest = pose.apply(camera_from_grid, UNIT_CUBE * size)[:, 2].max()
        beyond = (config.padding + noise * farthest**2) / field.voxel - BORDER + 1
        corners = pose.apply(camera_from_grid, UNIT_CUBE * (size + 2 * beyond) - beyond)
        if window := _window(corners, k):
            view = lens, window, (float(corners[:, 2].min()), float(corners[:, 2].max()))
            margin = float(config.padding), noise, field.voxel
            opaque = config.housing / field.voxel, config.seen_through
            _mask_link(depth, view, field.distances, np.linalg.inv(camera_from_grid), margin, opaque, cell, mask)
    return mask


def _window(corners: Floats, k: Intrinsics) -> tuple[int, int, int, int] | None:
    """Left, top, right and bottom of the pixels that a box with (8, 3) corners may cover."""
    ahead = corners[:, 2] > NEAR_PLANE
    if not ahead.any():
        return None
    first, second = corners[CUBE_EDGES[ahead[CUBE_EDGES[:, 0]] != ahead[CUBE_EDGES[:, 1]]].T]
    cuts = first + (second - first) * (NEAR_PLANE - first[:, 2:]) / (second[:, 2:] - first[:, 2:])
    points = np.vstack([corners[ahead], cuts])
    pixels = (points[:, :2] / points[:, 2:] * (k.fx, k.fy) + (k.cx, k.cy)).clip(0, (k.width, k.height))
    left, top, right, bottom = map(int, (*pixels.min(axis=0), *np.ceil(pixels.max(axis=0))))
    return (left, top, right, bottom) if left < right and top < bottom else None


@kernel
def _mask_link(
    depth: Floats,
    view: tuple,
    distances: Floats,
    grid_from_camera: Floats,
    margin: tuple[float, float, float],
    opaque: tuple[float, float],
    cell: int,
    mask: Bools,
) -> None:
    """One ray is traced for each square of `cell` pixels, and each pixel at the link's range is looked up."""
    (fx, fy, cx, cy), (left, top, right, bottom), (near, far) = view
    padding, noise, voxel = margin
    eye = grid_from_camera[0, 3], grid_from_camera[1, 3], grid_from_camera[2, 3]
    hits = np.zeros(((bottom - top + cell - 1) // cell, (right - left + cell - 1) // cell), np.float32)
    reach = (padding + (noise * far + cell / fx) * far) / voxel
    outline = through = 0
    for i in range(hits.shape[0] if distance(distances, eye) > opaque[0] else 0):
        for j in range(hits.shape[1]):
            y, x = top + (i + 0.5) * cell, left + (j + 0.5) * cell
            ray = turned(grid_from_camera, ((x - cx) / fx, (y - cy) / fy, 1.0))
            hit = _trace(distances, eye, ray)
            if hit > 0:
                hits[i, j] = hit
                z = depth[min(int(y), bottom - 1), min(int(x), right - 1)]
                outline += 1
                through += z > hit and distance(distances, added(eye, scaled(ray, z))) > reach
    if through >= opaque[1] * outline:
        hits[:] = 0
    for row in range(top, bottom):
        depths, masks, row_hits = depth[row], mask[row], hits[(row - top) // cell]
        for j in range(len(row_hits)):
            hit = row_hits[j]
            for column in range(left + j * cell, min(left + (j + 1) * cell, right)):
                z = depths[np.uint32(column)]
                if hit > 0 and (z == 0 or z > hit):
                    masks[column] = True
                elif z > 0 and near < z < far and not masks[column]:
                    ray = turned(grid_from_camera, ((column + 0.5 - cx) / fx, (row + 0.5 - cy) / fy, 1.0))
                    gap = distance(distances, added(eye, scaled(ray, z))) * voxel
                    masks[column] = gap <= padding + noise * z * z


@inline
def _trace(distances: Floats, eye: Vector, ray: Vector) -> float:
    """Sphere tracing, within the shape's bounding box: the depth at which a ray meets the solid, or 0."""
    z, far, stride = NEAR_PLANE, 1e9, 1 / math.sqrt(dot(ray, ray))
    for axis in range(3):
        inverse = 1 / math.copysign(max(abs(ray[axis]), 1e-9), ray[axis])
        first, second = (BORDER - eye[axis]) * inverse, (distances.shape[axis] - BORDER - eye[axis]) * inverse
        z, far = max(z, min(first, second)), min(far, max(first, second))
    z += 0.01 * stride  # clear of the box's face
    for _ in range(MOST_STEPS):
        if z > far:
            break
        gap = distance(distances, added(eye, scaled(ray, z)))
        if gap == 0:
            return z
        z += max(gap - 1, LEAST_STEP) * stride  # the distances are those of the voxels' centres
    return 0.0
