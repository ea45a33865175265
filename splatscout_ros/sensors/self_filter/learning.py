"""Learns what is fixed to each camera, with no model of the robot.

Constant depth proves nothing, since a floor keeps its depth under a mobile base. A fixture also contradicts the room:
from another pose, the camera sees through the place where it would be if it stood still.
"""

from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.sparse import coo_array, csgraph

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.sensors.noise import noise_of
from splatscout_ros.sensors.self_filter.fixture import FAR, Fixture


@dataclass(frozen=True)
class LearningConfig:
    cells: int = 80
    """Along the longer side of the image. Each holds the least depth of its pixels."""
    reach: float = 1.0
    """Metres. Nothing farther is taken to be fixed to the camera."""
    baseline: float = 0.02
    """Metres that the camera must move for a new view. A radian counts as `lever` metres."""
    lever: float = 0.4
    least_change: float = 0.1
    """Share of the cells that must change too. If fewer do, it may be that only the pose has moved."""
    new_brightness: float = 8.0
    """Grey levels by which a cell has changed."""
    lags: tuple[int, ...] = (1, 2, 4, 8)
    """How many views back the ones lie that a new view is compared with."""
    steadiness: float = 0.004
    """Metres by which a constant depth may vary, besides `deviations` of its noise."""
    deviations: float = 3.0
    pose_slack: int = 2
    """Cells by which an error of the poses may displace an outline."""
    clear_gap: tuple[float, float] = (0.03, 0.1)
    """To see through a point is to measure beyond it by so many metres, and by this share of its depth more."""
    steepest: float = 6.0
    """Depth for each unit of sideways distance, within one surface."""
    least_cells: tuple[int, int] = (24, 4)
    """Of a surface that must have been seen through: at once, or having kept their depth for the longest lag..."""
    least_share: float = 0.1
    """...which must be this share of it..."""
    least_odds: float = 0.5
    """...and this many for each cell that was seen in place."""
    padding: float = 0.01
    """Metres around a fixture that are left out with it, besides the noise."""
    hindsight: int = 100
    """The most views back for which a fixture is erased from the map once it is learnt."""
    misses: int = 3
    """Frames in a row that see past a cell of a fixture, after which it is unlearnt."""


class _View(NamedTuple):
    camera: Camera
    """Posed by odometry, which does not jump."""
    stamp: int
    depth: Floats
    """(h, w) `FAR` where unknown."""
    brightness: Floats


class FixtureFilter:
    """Not thread-safe."""

    def __init__(self, config: LearningConfig | None = None) -> None:
        self._config = config or LearningConfig()
        self._learners: dict[str, _Learner] = {}

    def __call__(self, frame: Frame, depth: Floats) -> tuple[Frame, Floats, Fixture | None]:
        """The frame and its (H, W) depth without what is fixed to its camera, and whatever of that is newly learnt."""
        learner = self._learners.get(frame.sensor)
        if learner is None or learner.size != depth.shape:
            learner = self._learners[frame.sensor] = _Learner(frame, depth.shape, self._config)
        news = learner.add(frame, depth)
        if learner.fixture is None:
            return frame, depth, None
        covered = learner.fixture.covers(depth)
        depth = np.where(covered, np.float32(0), depth)
        return replace(frame, depth=depth, robot=covered if frame.robot is None else covered | frame.robot), depth, news


class _Learner:
    """For one camera."""

    def __init__(self, first: Frame, size: tuple[int, ...], config: LearningConfig) -> None:
        self.size, self._config = size, config
        self.fixture: Fixture | None = None
        height, width = shape = [max(round(side * min(config.cells / max(size), 1)), 1) for side in size]
        self._grid = width, height
        self._views: deque[_View] = deque(maxlen=max(config.lags))
        self._stamps: deque[int] = deque(maxlen=config.hindsight)
        self._noise = 0.0
        self._steady = np.full(shape, FAR)
        """The depth that each cell has kept..."""
        self._age = np.zeros(shape, int)
        """...for so many views..."""
        self._since = np.full(shape, first.stamp)
        """...and the stamp of the view before those."""
        self._misses = np.zeros(shape, int)

    def add(self, frame: Frame, depth: Floats) -> Fixture | None:
        config, camera = self._config, frame.corrected(np.eye(4)).camera.resized(*self._grid)
        last = self._views[-1] if self._views else None
        distance, angle = pose.separation(last.camera.world_from_camera, camera.world_from_camera) if last else (0, 0)
        has_moved = last is None or distance + config.lever * angle >= config.baseline
        if not (has_moved or self.fixture):
            return None
        cells = _least_of_cells(depth, self._grid)
        self._unlearn(cells)
        if not has_moved:
            return None
        self._noise = noise_of(depth, frame.camera.intrinsics.resized(*depth.shape[::-1]).fx)
        grey = cv2.resize(cv2.cvtColor(frame.color, cv2.COLOR_RGB2GRAY), self._grid, interpolation=cv2.INTER_AREA)
        view = _View(camera, frame.stamp, cells, grey.astype(np.float32))
        if last and not self._differs(view, last):
            return None
        is_known = cells < FAR
        is_new = is_known & (np.abs(cells - self._steady) > self._tolerance(cells))
        self._steady[is_new], self._since[is_new] = cells[is_new], (last or view).stamp
        self._age = np.where(is_new, 0, self._age + 1)
        fixed = self._fixed(view, is_known & (self._age > 0) & (cells < config.reach))
        self._views.append(view)
        self._stamps.append(view.stamp)
        return self._learn(frame.sensor, view, fixed)

    def _tolerance(self, depth: Floats) -> Floats:
        return self._config.steadiness + self._config.deviations * self._noise * np.where(depth < FAR, depth, 0) ** 2

    def _differs(self, view: _View, last: _View) -> bool:
        is_known = np.maximum(view.depth, last.depth) < FAR
        changed = is_known & (np.abs(view.depth - last.depth) > 2 * self._tolerance(view.depth))
        lighter = view.brightness - last.brightness
        changed |= np.abs(lighter - np.median(lighter)) > self._config.new_brightness
        return bool(changed.mean() >= self._config.least_change)

    def _fixed(self, view: _View, steady: Bools) -> Bools:
        """(h, w) the steady cells on surfaces that cannot have stood still."""
        config = self._config
        if np.count_nonzero(steady) < min(config.least_cells):
            return np.zeros_like(steady)
        through, in_place = np.zeros((2, *steady.shape), bool)
        for lag in (each for each in config.lags if each <= len(self._views)):
            earlier = self._views[-lag]
            tested = steady & (self._age >= lag) & (earlier.depth < FAR)
            for source, witness in ((view, earlier), (earlier, view)) if tested.any() else ():
                is_through, is_there = self._test(source.camera.surface(source.depth, tested), witness)
                through[tested] |= is_through
                in_place[tested] |= is_there
        if np.count_nonzero(through) < min(config.least_cells):
            return np.zeros_like(steady)
        step = config.steepest * view.depth / view.camera.intrinsics.fx + self._tolerance(view.depth)
        surfaces = _surfaces(view.depth, steady, step)
        seen_through, for_long, seen_in_place, size = (
            np.bincount(surfaces[cells], minlength=surfaces.size)
            for cells in (through, through & (self._age >= max(config.lags)), in_place & ~through, steady)
        )
        is_fixed = (seen_through >= config.least_cells[0]) | (for_long >= config.least_cells[1])
        is_fixed &= seen_through >= np.maximum(config.least_share * size, config.least_odds * seen_in_place)
        return np.asarray(steady & is_fixed[surfaces])

    def _test(self, points: Floats, witness: _View) -> tuple[Bools, Bools]:
        """(N,) which of (N, 3) points a view sees through, and which it sees or may see."""
        where, depth, inside = witness.camera.locate(points)
        gap, share = self._config.clear_gap
        nearest = cv2.erode(witness.depth, None, iterations=self._config.pose_slack)[where]
        is_measured, beyond = inside & (witness.depth[where] < FAR), depth * (1 + share) + gap
        return is_measured & (nearest > beyond), is_measured & (np.abs(witness.depth[where] - depth) < gap)

    def _learn(self, sensor: str, view: _View, fixed: Bools) -> Fixture | None:
        """Add cells to the fixture, and return those that it did not have."""
        if not fixed.any():
            return None
        known = self.fixture
        new = fixed & (np.abs(known.depth - view.depth) > known.margin) if known else fixed
        depth = np.where(fixed, view.depth, known.depth if known else np.float32(0))
        margin = self._config.padding + self._config.deviations * self._noise * float(depth.max()) ** 2
        self.fixture = Fixture(sensor, view.stamp, view.camera.intrinsics, depth, margin)
        self._misses[fixed] = 0
        if not new.any():
            return None
        since = max(int(self._since[new].min()), min(self._stamps))
        return replace(self.fixture, since=since, depth=depth * (cv2.dilate(new.view(np.uint8), None) > 0))

    def _unlearn(self, cells: Floats) -> None:
        if fixture := self.fixture:
            is_passed = cells > fixture.depth + fixture.margin
            self._misses = np.where(cells < FAR, (self._misses + 1) * is_passed, self._misses) * (fixture.depth > 0)
            if (gone := self._misses >= self._config.misses).any():
                depth = fixture.depth * ~gone
                self.fixture = replace(fixture, depth=depth) if depth.any() else None


def _least_of_cells(depth: Floats, grid: tuple[int, int]) -> Floats:
    """(h, w) the least known depth in each cell, or `FAR`."""
    side = round(depth.shape[1] / grid[0])
    least = cv2.erode(np.where(depth > 0, depth, FAR).astype(np.float32, copy=False), np.ones((side, side), np.uint8))
    return np.minimum(cv2.resize(least, grid, interpolation=cv2.INTER_NEAREST_EXACT), FAR)


def _surfaces(depth: Floats, within: Bools, step: Floats) -> Ints:
    """(h, w) numbers, which neighbouring cells `within` a mask share if their depths differ by less than `step`."""
    index = np.arange(depth.size).reshape(depth.shape)
    first = np.concatenate([index[:-1].ravel(), index[:, :-1].ravel()])
    second = np.concatenate([index[1:].ravel(), index[:, 1:].ravel()])
    depth, within = depth.ravel(), within.ravel()
    joined = within[first] & within[second] & (np.abs(depth[first] - depth[second]) < step.ravel()[first])
    graph = coo_array((np.ones(joined.sum()), (first[joined], second[joined])), (index.size, index.size))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1]).reshape(index.shape)
