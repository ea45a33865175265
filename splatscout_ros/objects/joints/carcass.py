"""What the furniture about a panel says of it: how far it is open, how deep it is, and whether it runs in a track."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.objects.joints.panel import Panel, inside


@dataclass(frozen=True)
class CarcassConfig:
    """Lengths are in metres, and areas in square metres."""

    parallel: float = 0.85
    """The cosine between normals that count as one."""
    aligned: float = 0.94
    """The same where the angle itself is sought."""
    ring: tuple[float, float] = 0.005, 0.08
    """Outside a panel, between which its neighbours and its carcass are looked for."""
    least_area: float = 0.004
    """Of a surface that says anything."""
    shut: float = 0.025
    """By which a shut front may stand before its carcass."""
    deepest: float = 0.75
    """Of furniture."""
    shallowest: float = 0.2
    """Of a drawer."""
    blocked: float = 0.35
    """Behind a front, within which nothing can be seen if it is a shut drawer's."""
    least_angle: float = np.radians(5)
    """Radians from which a door counts as ajar."""
    askew: float = np.radians(5)
    """Radians within which a surface counts as square to a direction."""
    square: float = 0.7
    """Of the most surface that is square to any one direction, the share that must be so to a shut door."""
    track: tuple[float, float] = 0.015, 0.045
    """Between which the two leaves of a sliding door lie apart."""
    beside: tuple[float, float] = 0.02, 0.12
    """From an edge, between which the surfaces on its two sides are compared."""
    same_color: float = 0.25
    """By how much of their brightness the colours of two such leaves differ."""


@dataclass(frozen=True, eq=False)
class Carcass:
    """A `way` is 1 for the panel's right side, and -1 for its left."""

    panel: Panel
    config: CarcassConfig = CarcassConfig()

    def pulled(self) -> float | None:
        """Metres by which a drawer stands before the fronts around it. None if there are none, as about a box."""
        panel, (near, far) = self.panel, self.config.ring
        offsets = self._points[self._facing & panel.within(far) & ~panel.within(near), 2]
        levels, areas = self._levels(offsets, -self.config.shut, self.config.deepest)
        found = levels[areas >= max(self.config.least_area, float(areas.max()) / 4)]
        if not len(found):
            return None
        if found[0] < self.config.shut - panel.roughness:
            return 0.0
        offset = float(np.median(offsets[np.abs(offsets - found[0]) < 2 * panel.roughness]))
        if offset < self.config.shut:
            return 0.0
        # A drawer is open at the top. A box has a lid, and what was found is the wall behind it.
        x, y, z = self._points.T
        is_lid = (np.abs(x - panel.box.centre[0]) < panel.box.width / 4) & (np.abs(y - panel.box.y0) < far / 4)
        is_lid &= (z > self.config.shut) & (z < offset - self.config.shut)
        lid = (offset - 2 * self.config.shut) * panel.box.width / 2
        return None if panel.area(is_lid) > max(lid / 2, self.config.least_area) else offset

    def is_blocked(self) -> bool:
        """Whether something was seen where a shut drawer would be, as a sink is behind a false front."""
        box, z = self.panel.box, self._points[:, 2]
        is_in = inside(self._points, box.padded(-min(box.width, box.height) / 4))
        is_in &= (z > 2 * self.config.shut + self.panel.roughness) & (z < self.config.blocked)
        return self.panel.area(is_in) > self.config.least_area / 2

    def has_door_above(self) -> bool:
        """Whether flush fronts go on far above it, where an oven or a dishwasher would have a worktop."""
        box, (_, far) = self.panel.box, self.config.beside
        above = Box(box.x0, box.y0 - 4 * far, box.x1, box.y0 - 2 * far)
        is_flush = inside(self._points, above) & self._facing & (np.abs(self._points[:, 2]) < self.config.shut)
        return self.panel.area(is_flush) > above.area / 4

    def depth(self, pulled: float) -> float | None:
        """Metres from a shut front to the wall behind, if that was seen."""
        low, high = pulled + self.config.shallowest, pulled + self.config.deepest
        levels, areas = self._levels(self._points[self._facing, 2], low, high)
        walls = levels[areas > max(10 * self.config.least_area, float(areas.max()) / 4)]
        return float(walls[-1] - pulled) if len(walls) else None

    def swung(self, way: int) -> float:
        """Radians by which a door with its hinge on that side has turned out of the fronts around it."""
        panel, box, far = self.panel, self.panel.box, self.config.beside[1]
        x, y, z = self._points.T
        rows = (y > box.y0 - 2 * far) & (y < box.y1 + 2 * far) & (np.abs(panel.around.normals[:, 1]) < 0.5)
        # About the hinge, with the first coordinate towards the pull.
        offsets = np.column_stack([way * (self._edge(way) - x[rows]), z[rows]])
        normals = panel.around.normals[rows][:, [0, 2]] * (-way, 1)
        is_level = (y[rows] > box.y0 - self.config.ring[0]) & (y[rows] < box.y1 + self.config.ring[0])

        def support(angle: float, step: float = 0.0) -> float:
            along, inwards = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
            reach, behind = offsets @ along, offsets @ inwards - step
            is_on = (normals @ inwards < -self.config.aligned) & (
                np.abs(behind) < panel.roughness + self.config.shut / 2
            )
            is_bay = is_level & (reach > 0) & (reach < box.width)
            is_hollow = is_bay & (behind > self.config.shut) & (behind < self.config.deepest)
            if angle > np.pi / 4 and panel.area(is_hollow) < 5 * self.config.least_area:
                return 0.0  # a wall beside a shut door has no cupboard in it
            is_on &= (reach > -2 * far) & (reach < box.width + 2 * far)
            closeness = 1 - np.abs(behind[is_on & ~is_bay]) / (panel.roughness + self.config.shut)
            filled = panel.area(is_on & is_bay & (reach > far)) if angle else 0.0
            return float(closeness.sum()) * panel.config.spacing**2 - filled / 4

        angles = np.radians(np.arange(0, 101, 2))
        # A surface that only crosses a plane, as the wall does behind a shallow cabinet, crosses those beside it too.
        aside = 2 * self.config.shut + panel.roughness
        supports = np.array([support(each) - max(support(each, aside), support(each, -aside), 0) for each in angles])
        # A neighbour that stands ajar makes a plane through the hinge too, but the room is not square to that one.
        is_other = ~(panel.within(0) & (np.abs(z) < self.config.shut))[rows]
        supports *= self._is_square(normals[is_other], angles)
        # A parallel front that stands a little before or behind it crosses the plane of a small angle too.
        best, shut = int(supports.argmax()), max(support(0, step) for step in np.linspace(-far, far, 21))
        is_ajar = angles[best] >= self.config.least_angle and supports[best] > 1.5 * shut + self.config.least_area
        return float(angles[best]) if is_ajar else 0.0

    def reveal(self) -> float:
        """Metres by which the panel lies behind what is on both its sides, as a door does where it is pushed."""
        return max(min(-(self._step(way) or 0.0) for way in (-1, 1)), 0.0)

    def runs_past(self, way: int) -> bool:
        """Whether a like panel on that side lies one thickness before or behind it, as with sliding doors."""
        panel, step, (least, most) = self.panel, self._step(way), self.config.track
        if step is None or not max(least, panel.roughness) < abs(step) < most:
            return False
        own, other = (self._beside(way, sign) for sign in (-1, 1))
        first, second = (np.median(panel.around.colors[rows], axis=0) + 20 for rows in (own, other))
        if np.abs(np.log(first / second)).max() > self.config.same_color:
            return False
        x, y, z = self._points.T
        near, far = self.config.beside
        beyond, is_in_step = way * (x - self._edge(way)), self._facing & (np.abs(z - step) < abs(step) / 2)
        outside = np.abs(y - panel.box.centre[1]) - panel.box.height / 2
        if step < 0:  # the leaf behind lies as deep in the carcass
            rim = (z < step / 2) & (beyond < -near) & (beyond > -panel.box.width) & (np.abs(outside) < far / 3)
            return panel.area(rim) > self.config.least_area / 2
        overshoot = is_in_step & (beyond > near) & (beyond < far) & (outside > near) & (outside < far)
        return panel.area(overshoot) < self.config.least_area

    def slid(self, way: int) -> float:
        """Metres of open bay between a sliding door and the carcass, on the side that it slides away from."""
        box, (x, y, z) = self.panel.box, self._points.T
        beyond = way * (x - self._edge(way))
        is_front = (np.abs(y - box.centre[1]) < box.height / 3) & (np.abs(z) < self.config.track[1])
        gaps = np.sort(beyond[is_front & (beyond > 2 * self.config.ring[0]) & (beyond < box.width)])
        enough = round(self.config.least_area / 2 / self.panel.config.spacing**2)
        gap = float(gaps[enough]) if len(gaps) > enough else 0.0
        is_floor = (
            (beyond > 0) & (beyond < gap) & (np.abs(y - box.y1) < self.config.track[1]) & (z < self.config.blocked)
        )
        return gap if gap > self.config.shut and self.panel.area(is_floor) > gap * self.config.track[1] else 0.0

    @property
    def _points(self) -> Floats:
        return self.panel.around.points

    @property
    def _facing(self) -> Bools:
        return self.panel.around.normals[:, 2] < -self.config.parallel

    def _is_square(self, normals: Floats, angles: Floats) -> Bools:
        """(A,) whether most upright surface, with (N, 2) normals, lies along or across a front at each angle."""
        counts, edges = np.histogram(np.arctan2(normals[:, 0], -normals[:, 1]) % (np.pi / 2), 90, (0, np.pi / 2))
        apart = np.subtract.outer(angles, (edges[1:] + edges[:-1]) / 2)
        amounts = np.exp((np.cos(4 * apart) - 1) / (4 * self.config.askew) ** 2) @ counts
        return amounts >= self.config.square * amounts.max()

    def _edge(self, way: int) -> float:
        return self.panel.box.x1 if way > 0 else self.panel.box.x0

    def _step(self, way: int) -> float | None:
        """Metres by which the surface beside that side lies behind the panel, if both were seen. Frames count."""
        own, other = (self._beside(way, sign) for sign in (-1, 1))
        if min(map(self.panel.area, (own, other))) < self.config.least_area:
            return None
        return float(np.percentile(self._points[other, 2], 25) - np.percentile(self._points[own, 2], 25))

    def _beside(self, way: int, sign: int) -> Bools:
        """The parallel surface in an upright strip outside that side or, with a `sign` of -1, inside it."""
        box = self.panel.box
        left, right = sorted(self._edge(way) + way * sign * each for each in self.config.beside)
        strip = Box(left, box.y0 + box.height / 8, right, box.y1 - box.height / 8)
        return inside(self._points, strip) & self._facing & (np.abs(self._points[:, 2]) < self.config.shallowest)

    def _levels(self, offsets: Floats, low: float, high: float) -> tuple[Floats, Floats]:
        """Offsets from `low` to `high`, and the area of the surface that lies at each."""
        counts, edges = np.histogram(offsets, np.arange(low, high, self.config.ring[0]))
        width = 2 * round(self.panel.roughness / self.config.ring[0]) + 1
        areas = uniform_filter1d(counts.astype(float), width, mode="constant") * width * self.panel.config.spacing**2
        return (edges[1:] + edges[:-1]) / 2, areas
