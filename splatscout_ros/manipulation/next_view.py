"""Where to put the camera so that it shows a place well."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.manipulation.free_space import FreeSpace
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.perception.navigation.navigator import Navigator
from splatscout_ros.perception.shape.planes import fit_plane
from splatscout_ros.settings.mapping import MapSettings


@dataclass(frozen=True)
class NextViewConfig:
    """Lengths are in metres, and angles in radians."""

    count: int = 5
    """The most views that are suggested."""
    together: float = 0.6
    """Places this near to a likelier one share its views."""
    margin: float = 0.2
    """About the places, which is to show too: a thing is known by what it is on."""
    ranges: tuple[float, ...] = 0.6, 0.8, 1.0, 1.3, 1.7, 2.2
    """Those that are tried, over the range at which all that just fills the image."""
    range_spread: float = 0.35
    """The standard deviation of a view's worth over the logarithm of that ratio."""
    blind_range: float = 0.55
    """Depth cameras work beyond this. One is sent nearer only if its keyframes have depth from nearer."""
    elevation: float = math.radians(20)
    """From which things are best recognised."""
    elevation_spread: float = math.radians(25)
    azimuth_spread: float = math.radians(35)
    """About the normal of an upright face that the place is on."""
    same_direction: float = math.radians(15)
    """Within which two views show much the same."""
    repeat_worth: float = 0.7
    """Of a view from the direction and the range of a keyframe."""
    height_slack: float = 0.3
    """Above or below the heights that the camera has been at, at which a view is worth nothing."""
    clearance: float = 0.1
    """Of free space about the camera."""
    standoff: float = 0.1
    """The end of a line of sight that need not be free, beyond the tolerance of the depth that shows the place."""
    step: float = 0.04
    """Between the points of a line of sight that are checked."""
    least_visible: float = 0.6
    """Of the likeliest place, the share that a view must show of what the clearest view does."""
    nearby: float = 5.0
    """Keyframes from further away have no say."""


DEFAULT_VIEWS = NextViewConfig()
WIDE_VIEWS = NextViewConfig(margin=0.4)
"""For a thing that may have moved, as far as a drawer can."""
MOST_KEYFRAMES, NEWEST = 150, 20  # of those near by, which say what space is free
SAMPLES = 10  # lines of sight to each place
WITNESSES = 6  # keyframes that say which way a place faces
_BALL = pose.unit(np.mgrid[-1:2, -1:2, -1:2].reshape(3, -1).T.astype(float))
_AZIMUTHS, _ELEVATIONS = (each.ravel() for each in np.radians(np.mgrid[0:360:12, -30:81:10]))
_DIRECTIONS = (
    np.column_stack([np.cos(_AZIMUTHS), np.sin(_AZIMUTHS), np.tan(_ELEVATIONS)]) * np.cos(_ELEVATIONS)[:, None]
)


def next_views(
    places: Sequence[Floats], keyframes: Sequence[Keyframe], limits: MapSettings, config: NextViewConfig = DEFAULT_VIEWS
) -> tuple[Floats, ...]:
    """(4, 4) upright optical frames that look at `places`, which are each (N, 3) points and come likeliest first.

    Every group of places gets its best view before any gets a second. There are none if no free space shows them.
    """
    planned = [_views_of(group, keyframes, limits, config) for group in _groups(places, config.together)]
    ranked = sorted((rank, number) for number, views in enumerate(planned) for rank in range(len(views)))
    return tuple(planned[number][rank] for rank, number in ranked[: config.count])


def _groups(places: Sequence[Floats], together: float) -> list[list[Floats]]:
    """Each place as a few of its points."""
    groups: list[list[Floats]] = []
    for place in filter(len, places):
        middle = np.median(place, axis=0)
        outwards = np.argsort(np.linalg.norm(place - middle, axis=1))
        sample = place[outwards[np.linspace(0, 0.95 * (len(place) - 1), SAMPLES).astype(int)]].astype(float)
        if group := next((each for each in groups if np.linalg.norm(each[0][0] - middle) < together), None):
            group.append(sample)
        else:
            groups.append([sample])
    return groups


def _views_of(
    group: list[Floats], keyframes: Sequence[Keyframe], limits: MapSettings, config: NextViewConfig
) -> list[Floats]:
    points = np.concatenate(group)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    radius = float(np.linalg.norm(points - centre, axis=1).max())
    navigator = Navigator(keyframes).within(centre, config.nearby)
    if not (keyframes := navigator.keyframes):
        return []
    witnesses = [view.keyframe for view in navigator.views(group[0], WITNESSES)]
    ranges, worth = _ranges(radius, witnesses or keyframes[-WITNESSES:], limits, config)
    eyes = (centre + ranges[:, None, None] * _DIRECTIONS).reshape(-1, 3)
    worth = np.outer(worth, _direction_worth(centre, radius, witnesses, config)).ravel()
    earlier = _earlier_eyes(centre, witnesses, limits, config)
    worth = np.append(worth, worth[np.linalg.norm(earlier[:, None] - eyes, axis=2).argmin(axis=1)])
    eyes, has_stood = np.vstack([eyes, earlier]), np.arange(len(worth)) >= len(eyes)
    worth *= _height_worth(eyes, keyframes, config) * _novelty(eyes, centre, witnesses, config)
    eyes, has_stood, worth = eyes[worth > 0], has_stood[worth > 0], worth[worth > 0]
    space = FreeSpace([*keyframes[:: len(keyframes) // MOST_KEYFRAMES + 1], *keyframes[-NEWEST:], *witnesses])
    is_free = has_stood | space.holds(eyes[:, None] + config.clearance * _BALL)
    eyes, worth = eyes[is_free], worth[is_free]
    doubts = (each.accuracy.tolerance(float(np.linalg.norm(each.camera.position - centre))) for each in witnesses)
    standoff = config.standoff + min(doubts, default=0.0)
    visible = _visible(eyes, points, space, standoff, config.step).reshape(len(eyes), len(group), SAMPLES).mean(axis=2)
    worth *= (
        visible.mean(axis=1) * visible[:, 0] * (visible[:, 0] >= config.least_visible * visible[:, 0].max(initial=0.5))
    )
    sights, views = pose.unit(eyes - centre), list[Floats]()
    while len(views) < config.count and worth.any():
        best = int(worth.argmax())
        views.append(pose.look_at(eyes[best], centre))
        worth[sights @ sights[best] > math.cos(config.same_direction)] = 0
    return views


def _earlier_eyes(centre: Floats, witnesses: Sequence[Keyframe], limits: MapSettings, config: NextViewConfig) -> Floats:
    """(E, 3) where the camera has seen a place from. It fits there, though no keyframe shows the space about itself."""
    offsets = np.reshape([each.camera.position for each in witnesses], (-1, 3)) - centre
    ranges = np.linalg.norm(offsets, axis=1, keepdims=True) - config.step  # a step into its own field of view
    return (centre + ranges * pose.unit(offsets))[((ranges > limits.min_range) & (ranges < limits.max_range))[:, 0]]


def _ranges(
    radius: float, keyframes: Sequence[Keyframe], limits: MapSettings, config: NextViewConfig
) -> tuple[Floats, Floats]:
    """(R,) distances from the centre of a ball at which the camera measures it, and (R,) the worth of each."""
    k = max(keyframes, key=lambda each: each.stamp).camera.intrinsics
    filling = (radius + config.margin) / min(k.width / k.fx, k.height / k.fy) * 2
    depths = np.concatenate([each.measured_thumbnail.ravel() for each in keyframes])
    measured = float(np.percentile(depths[depths > 0], 2)) if depths.any() else math.inf
    nearest = max(min(measured, config.blind_range), limits.min_range) + radius / 2
    farthest = max(limits.max_range - radius / 2, limits.min_range)
    ranges = np.unique((filling * np.array(config.ranges)).clip(min(nearest, farthest), farthest))
    return ranges, _bell(np.log(ranges / max(filling, nearest)), config.range_spread)


def _direction_worth(centre: Floats, radius: float, witnesses: Sequence[Keyframe], config: NextViewConfig) -> Floats:
    """For each of `_DIRECTIONS`: from a little above, and from the front if there is an upright face."""
    worth = _bell(_ELEVATIONS - config.elevation, config.elevation_spread)
    if not witnesses:
        return worth
    around = np.concatenate([each.depth_camera.surface(each.thumbnail) for each in witnesses])
    around = around[np.linalg.norm(around - centre, axis=1) < radius + config.standoff]
    eye, accuracy = witnesses[0].camera.position, witnesses[0].accuracy
    if plane := fit_plane(around, accuracy.tolerance(float(np.linalg.norm(eye - centre))) / 2, eye):
        x, y, _ = plane.normal
        aside = np.angle(np.exp(1j * (_AZIMUTHS - math.atan2(y, x))))
        worth = worth * _bell(aside * (x**2 + y**2), config.azimuth_spread)
    return worth


def _height_worth(eyes: Floats, keyframes: Sequence[Keyframe], config: NextViewConfig) -> Floats:
    heights = [each.camera.position[2] for each in keyframes]
    beyond = np.abs(eyes[:, 2] - eyes[:, 2].clip(min(heights), max(heights)))
    return np.asarray((1 - (beyond / config.height_slack) ** 2).clip(0))


def _novelty(eyes: Floats, centre: Floats, witnesses: Sequence[Keyframe], config: NextViewConfig) -> Floats:
    """Less for (E, 3) `eyes` that would show it as a keyframe has."""
    earlier = np.reshape([each.camera.position for each in witnesses], (-1, 3))
    apart = np.linalg.norm(eyes[:, None] - earlier, axis=2).min(axis=1, initial=np.inf)
    alike = _bell(apart / np.linalg.norm(eyes - centre, axis=1), config.same_direction)
    return 1 - (1 - config.repeat_worth) * alike


def _visible(eyes: Floats, points: Floats, space: FreeSpace, standoff: float, step: float) -> Floats:
    """(E, N) whether the line from each of (N, 3) points to each of (E, 3) eyes is free."""
    offsets = eyes[:, None] - points
    lengths = np.linalg.norm(offsets, axis=2, keepdims=True)
    along = np.minimum(np.arange(standoff, lengths.max(initial=standoff) + step, step), lengths)
    lines = points[:, None] + along[..., None] * pose.unit(offsets)[:, :, None]
    return space.holds(lines.reshape(-1, *lines.shape[2:])).reshape(len(eyes), len(points)).astype(float)


def _bell(offsets: Floats, spread: float) -> Floats:
    return np.exp(-0.5 * (offsets / spread) ** 2)
