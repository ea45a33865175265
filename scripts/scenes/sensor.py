"""What a real RGB-D camera and its tracker do to exact depth and poses."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from .arrays import Floats, Mask

DEPTH_SIGMA_AT_1_M = 0.002
POSITION_SIGMA_M = 0.002
ROTATION_SIGMA_DEG = 0.1
EDGE_STEP_M, EDGE_STEP_SHARE = 0.008, 0.012
"""Neighbours that differ by more than this length plus this share of their depth lie on an edge."""
EDGE_DROPOUT = 0.5
"""The chance that a pixel on either side of an edge is lost, so one pixel's width is lost on average."""


def noisy_depth(depth: Floats, rng: np.random.Generator) -> Floats:
    """Add Gaussian noise that grows with the square of range to (H, W) metres. Zero stays zero."""
    return depth + DEPTH_SIGMA_AT_1_M * depth**2 * rng.standard_normal(depth.shape)


def edge_dropouts(depth: Floats, rng: np.random.Generator) -> Mask:
    """Choose which pixels of (H, W) exact depth are lost at its edges."""
    on_edge = np.zeros(depth.shape, dtype=bool)
    for values, marks in ((depth, on_edge), (depth.T, on_edge.T)):
        step = np.abs(values[1:] - values[:-1]) > EDGE_STEP_M + EDGE_STEP_SHARE * np.minimum(values[1:], values[:-1])
        marks[1:] |= step
        marks[:-1] |= step
    return on_edge & (rng.random(depth.shape) < EDGE_DROPOUT)


def noisy_pose(world_from_camera: Floats, rng: np.random.Generator) -> Floats:
    """Disturb a (4, 4) pose along and about each of the camera's axes."""
    error = np.eye(4)
    error[:3, :3] = Rotation.from_rotvec(rng.normal(0, ROTATION_SIGMA_DEG, 3), degrees=True).as_matrix()
    error[:3, 3] = rng.normal(0, POSITION_SIGMA_M, 3)
    return world_from_camera @ error


def millimetres(depth: Floats) -> NDArray[np.uint16]:
    """Round (H, W) metres to the little-endian integers that cameras deliver."""
    return np.rint(depth * 1000).astype("<u2")
