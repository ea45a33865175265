"""Labels what has gone from the room in the keyframes that show it, and takes the label back if it is seen again."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.mapping.keyframe import Keyframe

CELL = 0.008  # radians
LEAST_CELLS = 20, 120  # that hang together in a real change, if the colour changes and if not; fewer are bad depth
NEW_COLOR = 30  # levels
GONE_REACH = 0.04  # metres within which a keyframe's depth is taken to show a vanished point
BACK_FROM = 0.6  # share of a changed region that a frame must measure in place, in its old colour
STILL_GONE = 0.03  # share of it that the frame may see through


def gone_surfaces(vanished: Floats, camera: Camera) -> tuple[Floats, float]:
    """(N, 3) points of whole things among the Gaussians in `vanished`, and the seconds since they were last seen."""
    rows, columns = np.divmod(np.flatnonzero(vanished[0] > 0), vanished.shape[2])
    cell = max(round(CELL * camera.intrinsics.fx), 1)
    cells = np.zeros((vanished.shape[1] // cell + 1, vanished.shape[2] // cell + 1), np.uint8)
    cells[rows // cell, columns // cell] = 1
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cells)
    patches, areas = labels[rows // cell, columns // cell], stats[:, cv2.CC_STAT_AREA]
    recoloured = np.bincount(patches, np.sign(vanished[2, rows, columns] - NEW_COLOR), len(areas)) > 0
    large = (areas >= np.where(recoloured, *LEAST_CELLS))[patches]
    depth, age, _ = vanished[:, rows[large], columns[large]]
    points = camera.unproject(np.column_stack([columns[large], rows[large]]) + 0.5, depth)
    return points, float(np.median(age)) if len(age) else 0.0


def with_gone(keyframe: Keyframe, points: Floats, camera: Camera, nearest: Floats) -> Keyframe:
    """With the label on the pixels that measured (N, 3) `points`, and on the surface right beside those.

    The keyframe has its own say: `camera`, whose least depth about each pixel is (h, w) `nearest`, must see through
    what it measured there. Gaussians that were merely fused at a poor pose label nothing.
    """
    where, depth, inside = keyframe.depth_camera.locate(points)
    hit = np.zeros(keyframe.changed.shape, bool)
    on = inside & (np.abs(keyframe.thumbnail[where] - depth) < keyframe.accuracy.tolerance(depth))
    hit[where[0][on], where[1][on]] = True
    shown = keyframe.depth_camera.surface(keyframe.thumbnail, hit)
    measured, depth, _ = camera.sample(nearest, shown)
    if len(shown := shown[measured - depth > keyframe.accuracy.tolerance(depth)]) < max(hit.sum() / 3, 1):
        return keyframe
    gone, surface = np.zeros(keyframe.changed.shape, np.uint8), keyframe.depth_camera.surface(keyframe.thumbnail)
    gone[keyframe.thumbnail > 0] = np.isfinite(KDTree(shown).query(surface, distance_upper_bound=GONE_REACH)[0])
    return replace(keyframe, changed=keyframe.changed | (cv2.dilate(gone, None) > 0))


def with_returned(keyframe: Keyframe, frame: Frame, depth: Floats, accuracy: Accuracy) -> Keyframe:
    """Without the label on each region that a frame, with (h, w) `depth`, shows as the keyframe did."""
    known = keyframe.changed & (keyframe.measured_thumbnail > 0)
    points = keyframe.depth_camera.surface(keyframe.measured_thumbnail * keyframe.depth_scale, known)
    measured, distance, _ = frame.camera.resized(*depth.shape[::-1]).sample(depth, points)
    if not measured.any():
        return keyframe
    count, regions = cv2.connectedComponents(keyframe.changed.view(np.uint8))

    def shares(holds: np.ndarray) -> Floats:
        return np.bincount(regions[known], holds, count) / np.maximum(np.bincount(regions[known], minlength=count), 1)

    beyond = (measured - distance) / accuracy.tolerance(distance)
    in_place = (measured > 0) & (np.abs(beyond) < 1)
    is_back = (shares(in_place) > BACK_FROM) & (shares(beyond > 2) < STILL_GONE)
    if is_back.any():
        before = keyframe.photograph()[keyframe.camera.locate(points)[0]] / _brightness(keyframe.photograph())
        now = frame.color[frame.camera.locate(points)[0]] / _brightness(frame.color)
        is_back &= shares(in_place & (np.abs(before - now).max(axis=1) < 2 * NEW_COLOR)) > BACK_FROM
    return replace(keyframe, changed=keyframe.changed & ~is_back[regions]) if is_back.any() else keyframe


def _brightness(color: np.ndarray) -> float:
    """Of an (H, W, 3) image, over mid-grey."""
    return max(float(color[::16, ::16].mean()), 1) / 128
