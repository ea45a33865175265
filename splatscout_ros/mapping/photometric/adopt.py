"""Makes a map from Gaussians that were trained elsewhere, and the photographs they were trained on."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import cv2
import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping import records
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.mapping.keyframe_database import KeyframeDatabase
from splatscout_ros.mapping.snapshot import MapSnapshot, origin_near
from splatscout_ros.settings.mapping import MapSettings
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.renderer import SOLID, Renderer, Rendering, render

DEPTH_WIDTH = 480  # pixels at which a keyframe's depth is rendered
SAMPLE_STEP = 4  # pixels between those that are compared
LEAST_LIKENESS = 0.5  # median correlation of the renderings with the photographs
DEPTH_MISMATCH = 0.1  # median relative difference from measured depth


def adopt(
    gaussians: Gaussians, frames: Iterable[Frame], start: MapSnapshot, settings: MapSettings, renderer: Renderer
) -> MapSnapshot:
    """Fill the empty map `start`. Each keyframe's depth is rendered from the Gaussians."""
    if len(gaussians) > settings.max_gaussians:
        raise BadInputError(f"the splat has {len(gaussians)} Gaussians; raise map.max_gaussians to adopt it")
    database, likeness, stamp = KeyframeDatabase(settings), [], 0
    first = next(frames := iter(frames), None)
    start = replace(start, origin=origin_near(first.camera.position)) if first else start
    world_from_frame = pose.invert(start.frame_from_world)
    gaussians = gaussians.transformed(world_from_frame) if any(start.origin) else gaussians
    for frame in (each.moved(world_from_frame) for each in chain([first] if first else [], frames)):
        k, stamp = frame.camera.intrinsics, frame.stamp
        width = min(k.width, DEPTH_WIDTH)
        rendering = render(renderer, gaussians, frame.camera.resized(width, round(k.height * width / k.width)))
        likeness.append(_likeness(rendering, frame))
        database.offer(replace(frame, robot=None), rendering.depth, Accuracy())
    if not likeness or np.median(likeness) < LEAST_LIKENESS:
        raise BadInputError(
            "the splat, rendered from the capture's poses, does not look like its photographs: it is of another "
            "scene, or in a moved or rescaled frame (as nerfstudio's are); give the transform with --splat-transform"
        )
    eyes = np.array([keyframe.camera.position for keyframe in database.keyframes])
    chunk = records.from_gaussians(_facing(gaussians, eyes), stamp)
    next_id = int(gaussians.ids.max()) + 1
    return replace(start, revision=1, newest_stamp=stamp, next_id=next_id).holding(chunk, database.keyframes)


def _likeness(rendering: Rendering, frame: Frame) -> float:
    """Correlation of brightness where the rendering shows something; 0 if that is too little, or at the wrong depth."""
    sample = np.s_[::SAMPLE_STEP, ::SAMPLE_STEP]
    alpha, depth, size = rendering.alpha[sample], rendering.depth[sample], rendering.alpha.shape[::-1]
    shown = alpha > SOLID
    if shown.mean() < 0.02:
        return 0.0
    if frame.depth is not None:
        measured = cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST)[sample]
        both = shown & (measured > 0)
        if both.any() and np.median(np.abs(depth[both] / measured[both] - 1)) > DEPTH_MISMATCH:
            return 0.0
    photograph = cv2.resize(frame.color, size, interpolation=cv2.INTER_AREA)[sample]
    drawn, taken = rendering.color[sample][shown].sum(axis=1) / alpha[shown], photograph[shown].sum(axis=1)
    return float(np.corrcoef(drawn, taken)[0, 1]) if drawn.std() > 0 and taken.std() > 0 else 0.0


def _facing(gaussians: Gaussians, eyes: Floats) -> Gaussians:
    """Training leaves a normal's sign to chance. Each is turned towards the nearest of the (K, 3) cameras."""
    towards = eyes[KDTree(eyes).query(gaussians.means)[1]] - gaussians.means
    away = np.einsum("ij,ij->i", gaussians.normals, towards) < 0
    half_turned = gaussians.rotations[:, ::-1] * (1, 1, -1, -1)  # about local x
    return replace(gaussians, rotations=np.where(away[:, None], half_turned, gaussians.rotations))
