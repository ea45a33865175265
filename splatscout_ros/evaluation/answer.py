"""What is scored: a piece of the map or of the mesh, with the boxes and the cost of the goal that gave it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from splatscout_ros.errors import BadInputError, Code
from splatscout_ros.evaluation.patch import Patch, bounds_of, window_on
from splatscout_ros.evaluation.surface import Surface
from splatscout_ros.geometry.arrays import Floats, Ints
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.grounding.goal import Outcome
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.selection import Selection
from splatscout_ros.perception.shape.axes import OrientedBox
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.renderer import REACH, render_mask

COSTS = ("steps", "tokens", "encodings", "seconds")


class Region(Protocol):
    """What an answer selects. It is never empty."""

    @property
    def points(self) -> Floats:
        """(N, 3) centres of its Gaussians, or its vertices."""

    @property
    def rows(self) -> Ints:
        """The rows of the map, or of the mesh's vertices, that are more in it than out."""

    def seen(self, camera: Camera) -> Patch:
        """The pixels that show it, with everything else in place to hide it."""


@dataclass(frozen=True, eq=False)
class Selected:
    """The Gaussians of a part."""

    scene: Scene
    selection: Selection

    @property
    def points(self) -> Floats:
        return self.selection.gaussians.means

    @property
    def rows(self) -> Ints:
        return self.selection.rows

    def seen(self, camera: Camera) -> Patch:
        window = window_on(self._bounds, camera)
        return Patch.tight(self.scene.draw(self.selection, camera.cropped(window)), window) if window else Patch.empty()

    @cached_property
    def _bounds(self) -> Floats:
        return _reach(self.selection.gaussians)


@dataclass(frozen=True, eq=False)
class Weighted:
    scene: Scene
    weights: Floats
    """(N,) from 0 to 1, for each of the map's Gaussians."""

    @property
    def points(self) -> Floats:
        return self.scene.gaussians.means[self.rows]

    @property
    def rows(self) -> Ints:
        return np.flatnonzero(self.weights > 0.5)

    def seen(self, camera: Camera) -> Patch:
        if not (window := window_on(self._bounds, camera)):
            return Patch.empty()
        pixels = render_mask(self.scene.renderer, self.scene.gaussians, self.weights, camera.cropped(window))
        return Patch.tight(pixels, window)

    @cached_property
    def _bounds(self) -> Floats:
        return _reach(self.scene.gaussians[self.rows])


class Vertices(Surface):
    @property
    def points(self) -> Floats:
        return self.mesh.vertices[self.vertices]

    @property
    def rows(self) -> Ints:
        return self.vertices


@dataclass(frozen=True, eq=False)
class Answer:
    code: Code
    region: Region | None = None
    boxes: tuple[OrientedBox, ...] = ()
    """One for each thing, where the answer comes with poses."""
    message: str = ""
    costs: dict[str, float] = field(default_factory=dict)
    """By the names in `COSTS`."""
    trace_id: str = ""
    clouds: tuple[Floats, ...] = ()
    """(N, 3) points of each thing, where the answer tells its things apart."""
    position_errors: tuple[float, ...] = ()
    """What it claims for each of `boxes`, in metres, if anything."""

    @classmethod
    def of_outcome(cls, outcome: Outcome, scene: Scene) -> "Answer":
        """A goal's outcome, whether `Scout.ground` or the action gave it. Its parts are in the frame of `scene`."""
        parts = outcome.parts
        return cls(
            outcome.code,
            region_of(scene, [part.gaussians for part in parts]),
            tuple(OrientedBox(part.pose, part.size, part.approach_valid, part.long_axis_valid) for part in parts),
            outcome.message,
            {name: getattr(outcome, name) for name in COSTS},
            outcome.trace_id,
            tuple(part.cloud.points for part in parts),
            tuple(part.position_error for part in parts),
        )

    def seen(self, camera: Camera) -> Patch:
        return self.region.seen(camera) if self.region else Patch.empty()


def region_of(scene: Scene, things: list[Gaussians]) -> Selected | None:
    """The union of things lifted from one map. A Gaussian that several share is drawn once."""
    return Selected(scene, Selection.of_union(scene.gaussians, things)) if any(map(len, things)) else None


def _reach(gaussians: Gaussians) -> Floats:
    return bounds_of(gaussians.means, REACH * gaussians.scales.max(axis=1, keepdims=True))


def checked_rows(rows: Ints, count: int, what: str) -> Ints:
    """`rows`, if each is one of `count`."""
    if len(rows) and (rows.min() < 0 or rows.max() >= count):
        raise BadInputError(f"an answer names {what} from {rows.min()} to {rows.max()}, but there are {count}")
    return rows
