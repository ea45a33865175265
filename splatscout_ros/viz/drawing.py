"""Images of clouds, with a part's box and axes on them."""

from collections.abc import Sequence

import cv2
import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bytes, Floats
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.perception.overlays import HIGHLIGHT, captioned
from splatscout_ros.perception.part import Part
from splatscout_ros.splats.cloud import Cloud
from splatscout_ros.viz import outline

WIDTH, HEIGHT = 560, 420
BACKGROUND = 32


def part_image(part: Part) -> Bytes:
    """The part in its surroundings, from its best viewpoint's side, with its outline."""
    whole = part.parent or part
    centre, distance = whole.pose[:3, 3], 2 * max(float(np.linalg.norm(whole.size)), 0.22)
    camera = _camera(pose.look_at(centre + distance * pose.unit(part.viewpoints[0][:3, 3] - centre), centre), 620)
    colors = part.scene_cloud.colors.copy()
    colors[part.target_indices] = colors[part.target_indices] // 2 + np.array(HIGHLIGHT, np.uint8) // 2
    image = _scatter(Cloud(part.scene_cloud.points, colors, part.scene_cloud.normals), camera)
    for lines in outline.lines(part):
        for segment in lines.segments:
            cv2.line(image, *_pixels(camera, segment), lines.color, 1 + (lines.name == "grasp"), cv2.LINE_AA)
    for arrow in outline.arrows(part):
        cv2.arrowedLine(image, *_pixels(camera, arrow.ends), arrow.color, 2, cv2.LINE_AA)
    return captioned(image, "red: long side  blue: approach  green: grasp  yellow: joint")


def plan_image(scene: Cloud, parts: Sequence[Part]) -> Bytes:
    """The map from above, with a ring about each part. Surfaces that face down, such as the ceiling, are left out."""
    low, high = np.percentile(scene.points, [0.5, 99.5], axis=0)
    centre, height = (low + high) / 2, 6 * max(float((high - low).max()), 0.1)
    focal = 0.9 * height * min(np.array([WIDTH, HEIGHT]) / np.maximum(high - low, 0.1)[:2])
    camera = _camera(pose.look_at(centre + np.array([0, 0, height]), centre, (0, 1, 0)), float(focal))
    image = _scatter(scene[scene.normals[:, 2] > -0.5], camera)
    for part in parts:
        cv2.circle(image, _pixels(camera, part.pose[None, :3, 3])[0], 12, HIGHLIGHT, 3, cv2.LINE_AA)
    return captioned(image, "the map from above")


def _camera(world_from_camera: Floats, focal: float) -> Camera:
    return Camera(Intrinsics(WIDTH, HEIGHT, focal, focal, WIDTH / 2, HEIGHT / 2), world_from_camera)


def _pixels(camera: Camera, points: Floats) -> list[tuple[int, ...]]:
    return [tuple(pixel) for pixel in camera.project(points)[0].clip(-1e4, 1e4).astype(int).tolist()]


def _scatter(cloud: Cloud, camera: Camera, radius: int = 3) -> Bytes:
    """Points as dots, the nearer over the farther."""
    (rows, columns), depth, inside = camera.locate(cloud.points)
    far_first = np.flatnonzero(inside)[np.argsort(-depth[inside])]
    rank = np.zeros((HEIGHT, WIDTH), np.float32)
    rank[rows[far_first], columns[far_first]] = np.arange(len(far_first)) + 1
    rank = cv2.dilate(rank, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius - 1,) * 2))
    return np.vstack([np.full((1, 3), BACKGROUND, np.uint8), cloud.colors[far_first]])[rank.astype(np.intp)]
