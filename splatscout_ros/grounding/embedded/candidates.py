"""A detector's boxes, placed by the depth and gathered across views into one candidate for each thing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torchvision.ops import nms

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.embedded.calibration import LIMITS
from splatscout_ros.grounding.embedded.pulls import Pull
from splatscout_ros.mapping.crop import UNIT, Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.models.detector import Detections

_STEPS = np.linspace(0.04, 0.96, 7)
GRID = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1).reshape(-1, 2)
_CORE = np.abs(GRID - 0.5).max(axis=1) < 0.35


@dataclass(frozen=True, eq=False)
class Detection:
    keyframe: Keyframe
    box: Box
    """In the keyframe's pixels."""
    logit: float
    points: Floats
    """(49, 3) a grid over the box, at the depth of its foreground."""
    size: float
    """The box's diagonal, in metres."""
    embedding: np.ndarray | None = None
    """If it is from the index."""
    measured: float = 1.0
    """The share of the middle of its box that has depth."""

    @cached_property
    def centre(self) -> Floats:
        return self.points.mean(axis=0)


@dataclass(frozen=True)
class Front:
    """The drawer's front or the door that a pull stands on."""

    extent: "Candidate"
    drawer: float
    """From 0, for a door, to 1."""
    moves: bool
    """Whether it has the proportions of something that opens."""


@dataclass(eq=False)
class Candidate:
    detections: list[Detection]
    """The highest logit first."""
    evidence: dict[str, float] = field(default_factory=dict)
    """By the names of the weights in `Calibration`."""
    is_verified: bool = False
    color: float = 1.0
    """`colors.fit` of its phrase."""
    surroundings: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Once it has been verified, how well they fit the colour and the name of each thing that it is said to be on."""
    pull: Pull | None = None
    """If the map's shape has one there."""
    by_shape: float = 0.0
    """The probability that this alone gives it."""
    front: Front | None = None
    """Of its pull, once that has been sought and found."""

    def _clarity(self, seen: Detection) -> float:
        """Greater for a sure, sharp, close and whole view, in which its box has the usual size."""
        is_whole = seen.box.padded(3).lies_in(seen.keyframe.camera.intrinsics.box)
        detail = min(seen.box.diagonal, LIMITS.enough_pixels) * math.sqrt(seen.keyframe.sharpness + 1)
        unusual = abs(math.log(seen.size / self._usual_size))
        return seen.logit + math.log(detail) + is_whole - 2 * unusual

    @cached_property
    def views(self) -> list[Detection]:
        """Its detections, the clearest first."""
        return sorted(self.detections, key=self._clarity, reverse=True)

    @property
    def clearest(self) -> Detection:
        return self.views[0]

    @cached_property
    def _usual_size(self) -> float:
        return float(np.median([each.size for each in self.detections[:8]]))

    @cached_property
    def points(self) -> Floats:
        return np.concatenate([each.points for each in self.detections[:3]])

    @cached_property
    def size(self) -> float:
        return self.pull.size if self.pull else float(np.median([each.size for each in self.detections[:3]]))

    @cached_property
    def centre(self) -> Floats:
        return np.median(self.points, axis=0)

    @property
    def slack(self) -> float:
        """Metres by which its points may be off: their spacing, and the misfit of its view."""
        return self.size / len(_STEPS) / 2 + LIMITS.misfit * math.dist(self.centre, self.eye) / 2

    @cached_property
    def frames(self) -> tuple[Floats, Floats]:
        """For its best views, (V, 3, 4) projections onto images that span 0 to 1, and (V, 4) its loose box in them."""
        views = self.detections[:5]
        boxes = [v.box.padded(0.04 * v.box.diagonal).mapped(v.keyframe.camera.intrinsics.box, UNIT) for v in views]
        return np.array([each.keyframe.unit_projection for each in views]), np.array(boxes)

    @cached_property
    def eye(self) -> Floats:
        """(3,) where it is usually seen from."""
        return np.mean([each.keyframe.camera.position for each in self.detections], axis=0)


def best_rows(found: Detections) -> list[int]:
    """The boxes of one image that are worth placing, after non-maximum suppression."""
    rows = np.flatnonzero(found.logits > LIMITS.least_logit)
    kept = nms(torch.tensor(found.boxes[rows]).float(), torch.tensor(found.logits[rows]).float(), LIMITS.same_box)
    return rows[kept.numpy()][: LIMITS.boxes_per_image].tolist()


def placed(crop: Crop, found: Detections, rows: Sequence[int], embeddings: np.ndarray | None = None) -> list[Detection]:
    """Those boxes of an upright crop, in the world. Not one whose thing has gone, or that has no depth near it."""
    keyframe, camera = crop.keyframe, crop.keyframe.camera
    boxes = [Box(*each).turned(-crop.turns).mapped(UNIT, crop.box) for each in found.boxes[rows].tolist()]
    low, high = np.reshape(boxes, (-1, 2, 1, 2)).swapaxes(0, 1)
    diagonals = np.linalg.norm(high - low, axis=2, keepdims=True)

    def sample(image: np.ndarray, margin: Floats | float = 0) -> np.ndarray:
        cells = (low - margin + GRID * (high - low + 2 * margin)) * image.shape[1] / camera.intrinsics.width
        return image[*np.moveaxis(cells.astype(int)[..., ::-1].clip(0, np.subtract(image.shape, 1)), 2, 0)]

    depths = sample(keyframe.thumbnail)
    has_own = depths[:, _CORE].any(axis=1, keepdims=True)
    known = np.where(has_own, depths * _CORE, sample(keyframe.thumbnail, diagonals / 4 + 8))
    counts = np.count_nonzero(known, axis=1, keepdims=True)
    near = np.take_along_axis(np.sort(np.where(known > 0, known, np.nan)), counts // 3, axis=1)
    sizes = near * diagonals[:, 0] / camera.intrinsics.fx
    points = camera.unproject(low + GRID * (high - low), np.where(np.abs(depths - near) < sizes / 2, depths, near))
    is_there = (sample(keyframe.changed)[:, _CORE].mean(axis=1) <= 0.5) & (counts[:, 0] > 0)
    measured = np.mean(depths[:, _CORE] > 0, axis=1).tolist()
    vectors = [None if embeddings is None else embeddings[row] for row in rows]
    return [
        Detection(keyframe, box, float(found.logits[row]), points[at], float(sizes[at, 0]), vectors[at], measured[at])
        for at, (row, box) in enumerate(zip(rows, boxes, strict=True))
        if is_there[at] and min(box.width, box.height) >= 2
    ]


def gathered(detections: Sequence[Detection]) -> list[Candidate]:
    """The surest detection that is left takes each other one that it projects onto, at about its depth."""
    detections = sorted(detections, key=lambda each: -each.logit)
    if not detections:
        return []
    cameras = [each.keyframe.camera for each in detections]
    projections = np.array([camera.intrinsics.matrix @ camera.camera_from_world[:3] for camera in cameras])
    boxes, images = np.array([each.box for each in detections]), np.array([c.intrinsics.box[2:] for c in cameras])
    centres, sizes = np.array([each.centre for each in detections]), np.array([d.size for d in detections])
    slack = np.array([LIMITS.misfit * camera.intrinsics.fx for camera in cameras])[:, None]
    free, candidates = np.ones(len(detections), bool), list[Candidate]()
    while free.any() and len(candidates) < 3 * LIMITS.candidates:
        lead = int(free.argmax())
        apart = np.linalg.norm(centres - centres[lead], axis=1)
        rows = np.flatnonzero(free & (apart < 0.05 + 0.6 * np.maximum(sizes, sizes[lead])))
        projected = projections[rows, :, :3] @ detections[lead].points.T + projections[rows, :, 3:]
        pixels = projected[:, :2] / np.maximum(projected[:, 2:], 1e-3)
        low, high = (np.clip(ends, 0, images[rows]) for ends in (pixels.min(axis=2), pixels.max(axis=2)))
        sides = high - low, boxes[rows, 2:] - boxes[rows, :2]
        shared = np.minimum(high, boxes[rows, 2:]) - np.maximum(low, boxes[rows, :2])
        first, second, both = ((each + slack[rows]).clip(0).prod(axis=1) for each in (*sides, shared))
        rows = np.union1d([lead], rows[both > LIMITS.same_thing * (first + second - both)])
        free[rows] = False
        candidates.append(Candidate([detections[row] for row in rows]))
    return candidates
