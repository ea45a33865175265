"""Labels what has gone from the room in the keyframes that show it, and takes the label back if it is seen again."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.geometry.arrays import Bools, Bytes, Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.mapping.depth import Measurement, edge_window
from splatscout_ros.mapping.keyframe import Keyframe


@dataclass(frozen=True)
class ChangeConfig:
    cell: float = 0.008
    """Radians: the side of the cells in which vanished Gaussians are grouped."""
    least_cells: tuple[int, int] = 20, 120
    """Cells that hang together in a real change, if the colour changes and if not. Fewer are bad depth."""
    new_color: float = 30
    """Levels by which another colour differs."""
    exposure: float = 1.3
    """Times brighter or darker that the same surface may look."""
    least_pixels: int = 2
    """The pixels of a depth thumbnail that must show a change."""
    gone_reach: float = 0.04
    """Metres within which a keyframe's depth is taken to show a vanished point."""
    back_from: float = 0.6
    """The share of a changed region that a frame must measure in place, to take its label back."""
    still_gone: float = 0.03
    """The share of it that the frame may see through, or in another colour."""


@dataclass(frozen=True, eq=False)
class Witness:
    """A new frame, as it bears on older keyframes."""

    seen: Measurement
    camera: Camera
    """Of its depth, in the keyframes' world."""
    accuracy: Accuracy
    config: ChangeConfig = ChangeConfig()

    def shows_alike(self, keyframe: Keyframe, points: Floats) -> Bools:
        """(N,) whether it has the keyframe's colour of (N, 3) points, at or beside their place."""
        (rows, columns), where = keyframe.camera.locate(points)[0], self.camera.locate(points)[0]
        padded = np.pad(keyframe.photograph(), ((1, 1), (1, 1), (0, 0)), "edge")
        before = np.array([padded[rows + down, columns + across] for down in (0, 2) for across in (0, 2)])
        darkest, brightest = (image[where] for image in self._extremes)
        return np.asarray(is_alike(before, darkest, brightest, self.config).any(axis=0))

    @cached_property
    def _extremes(self) -> tuple[Bytes, Bytes]:
        window = edge_window(self.accuracy, self.camera)
        return cv2.erode(self.seen.color, window), cv2.dilate(self.seen.color, window)


def is_alike(colors: Bytes, darkest: Bytes, brightest: Bytes, config: ChangeConfig = ChangeConfig()) -> Bools:
    """(...) whether (..., 3) colours could be of a surface that was seen between two others."""
    gain, levels = config.exposure, config.new_color
    return np.asarray(((colors > darkest / gain - levels) & (colors < brightest * gain + levels)).all(axis=-1))


def gone_surfaces(vanished: Floats, camera: Camera, config: ChangeConfig = ChangeConfig()) -> tuple[Floats, float]:
    """(N, 3) points of whole things among the Gaussians in `vanished`, and the seconds since they were last seen."""
    rows, columns = np.divmod(np.flatnonzero(vanished[0] > 0), vanished.shape[2])
    cell = max(round(config.cell * camera.intrinsics.fx), 1)
    cells = np.zeros((vanished.shape[1] // cell + 1, vanished.shape[2] // cell + 1), np.uint8)
    cells[rows // cell, columns // cell] = 1
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cells)
    patches, areas = labels[rows // cell, columns // cell], stats[:, cv2.CC_STAT_AREA]
    recoloured = np.bincount(patches, np.sign(vanished[2, rows, columns] - config.new_color), len(areas)) > 0
    large = (areas >= np.where(recoloured, *config.least_cells))[patches]
    depth, age, _ = vanished[:, rows[large], columns[large]]
    points = camera.unproject(np.column_stack([columns[large], rows[large]]) + 0.5, depth)
    return points, float(np.median(age)) if len(age) else 0.0


def with_gone(keyframe: Keyframe, points: Floats, witness: Witness) -> Keyframe:
    """With the label on the pixels that measured (N, 3) `points`, and on the surface right beside those.

    The keyframe has its own say: the witness must see through what it measured there, and in another colour.
    Gaussians that were fused at a poor pose label nothing, nor does a dark thing whose depth comes and goes.
    """
    where, depth, inside = keyframe.depth_camera.locate(points)
    hit = np.zeros(keyframe.changed.shape, bool)
    on = inside & (np.abs(keyframe.thumbnail[where] - depth) < keyframe.accuracy.tolerance(depth))
    hit[where[0][on], where[1][on]] = True
    shown = keyframe.depth_camera.surface(keyframe.thumbnail, hit)
    measured, depth, _ = witness.camera.sample(witness.seen.least, shown)
    if len(shown := shown[measured - depth > keyframe.accuracy.tolerance(depth)]) < max(hit.sum() / 3, 1):
        return keyframe
    if len(shown := shown[~witness.shows_alike(keyframe, shown)]) < witness.config.least_pixels:
        return keyframe
    gone, surface = np.zeros(keyframe.changed.shape, np.uint8), keyframe.depth_camera.surface(keyframe.thumbnail)
    gaps = KDTree(shown).query(surface, distance_upper_bound=witness.config.gone_reach)[0]
    gone[keyframe.thumbnail > 0] = np.isfinite(gaps)
    return replace(keyframe, changed=keyframe.changed | (cv2.dilate(gone, None) > 0))


def with_returned(keyframe: Keyframe, witness: Witness) -> Keyframe:
    """Without the label on each region that the witness shows as the keyframe did."""
    known = keyframe.changed & (keyframe.measured_thumbnail > 0)
    points = keyframe.depth_camera.surface(keyframe.measured_thumbnail * keyframe.depth_scale, known)
    measured, distance, _ = witness.camera.sample(witness.seen.depth, points)
    if not measured.any():
        return keyframe
    count, regions = cv2.connectedComponents(keyframe.changed.view(np.uint8))

    def shares(holds: Bools) -> Floats:
        return np.bincount(regions[known], holds, count) / np.maximum(np.bincount(regions[known], minlength=count), 1)

    tolerance = np.maximum(witness.accuracy.tolerance(distance), keyframe.accuracy.tolerance(distance))
    in_place = (measured > 0) & (np.abs(measured - distance) < tolerance)
    seen_through = (measured > 0) & (witness.camera.sample(witness.seen.nearest, points)[0] - distance > tolerance)
    is_back = (shares(in_place) > witness.config.back_from) & (shares(seen_through) < witness.config.still_gone)
    if is_back.any():
        is_back &= shares(in_place & ~witness.shows_alike(keyframe, points)) < witness.config.still_gone
    return replace(keyframe, changed=keyframe.changed & ~is_back[regions]) if is_back.any() else keyframe
