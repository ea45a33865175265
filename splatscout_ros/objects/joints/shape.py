"""Judges a joint from a panel's proportions and the place of its pull, as furniture is commonly made."""

import math
from dataclasses import dataclass, field

import numpy as np

from splatscout_ros.geometry.joint import Joint
from splatscout_ros.objects.joints.carcass import Carcass, CarcassConfig
from splatscout_ros.objects.joints.panel import Panel, extent, pulls_on

RIGHT, DOWN, INWARDS = np.eye(3)


@dataclass(frozen=True)
class ShapeConfig:
    """Lengths are in metres, and angles in radians."""

    bar: float = 1.8
    """How many times longer than wide a pull is, to be a bar and not a knob."""
    centred: float = 0.12
    """The share of the width from the panel's middle within which a pull is in the middle."""
    aside: float = 0.17
    """The same, beyond which it is at one side."""
    in_line: float = 0.025
    """Within which two pulls are in one row, or in one stack."""
    controls: float = 0.2
    """Knobs in a row that are closer than this are an appliance's controls."""
    by_edge: float = 0.16
    """The farthest that a door's pull ends from its free edge."""
    end: float = 0.3
    """The share of the height within which a pull is at the top, or at the bottom."""
    widest_door: tuple[float, float] = 1.4, 2.2
    """Its width over its height, with a knob or a level bar, and with an upright bar."""
    narrowest_door: float = 0.2
    drawer_heights: tuple[float, float, float] = 0.22, 0.45, 0.55
    """The highest front that is a drawer: wherever it is, with a pull at its top, and with one in its middle."""
    highest_drawer: float = 1.15
    """Of its top above the floor: a deep drawer is made to be looked into."""
    lowest_flap: float = 1.35
    """The same for a low front with its pull at the top or the bottom to be a flap."""
    long_bar: float = 0.6
    """The share of its width that the bar of an oven or a dishwasher spans."""
    widest_appliance: float = 0.78
    """A wider front with such a bar may be a freezer's drawer."""
    leaning: float = math.radians(6)
    """From which a panel is a flap that stands ajar."""
    walk_through: float = 1.7
    """The height of a door that may open away from the viewer."""
    reveal: tuple[float, float] = 0.03, 0.05
    """How deep in its frame such a door lies at most if it is pulled, and at least if it is pushed."""
    swing: tuple[float, float] = math.radians(90), math.radians(80)
    """The travel of a door, and of a flap."""
    extension: float = 0.6
    """The share of the furniture's depth, or of a sliding door's width, that is its travel."""
    travel: tuple[float, float] = 0.25, 0.35
    """Of a drawer whose depth was not seen, and the most of any."""
    carcass: CarcassConfig = field(default_factory=CarcassConfig)


def joint_from_shape(panel: Panel, floor: float, config: ShapeConfig = ShapeConfig()) -> Joint:
    """In the world, whose lowest surface hereabouts is at the height `floor`. `unknown` unless one kind fits."""
    return _in_face(panel, floor, config).transformed(panel.face)


def _in_face(panel: Panel, floor: float, config: ShapeConfig) -> Joint:
    box, pull, carcass = panel.box, panel.pull_box, Carcass(panel, config.carcass)
    if panel.pull_is_flat:
        return Joint()
    aside = (pull.centre[0] - box.centre[0]) / box.width
    is_upright = pull.height > config.bar * pull.width
    if twins := twins_of(panel, config):
        # Two knobs share a wide drawer. More are controls, or the pulls of fronts whose seams did not show.
        x = (twins[0][0] + pull.centre[0]) / 2
        is_pair = len(twins) == 1 and abs(x - box.centre[0]) < config.centred * box.width / 2
        is_apart = abs(twins[0][0] - pull.centre[0]) > config.controls and box.height < min(
            config.drawer_heights[1], box.width / 2
        )
        return _drawer(carcass, config) if is_pair and is_apart and not is_upright and panel.seen.all() else Joint()
    if abs(aside) < config.centred and not is_upright:
        return _pulled_by_the_middle(carcass, floor, config)
    way = -int(np.sign(aside))
    gap = pull.x0 - box.x0 if way > 0 else box.x1 - pull.x1
    is_door = config.narrowest_door + 4 * panel.roughness < box.width < config.widest_door[is_upright] * box.height
    if abs(aside) > config.aside and gap < config.by_edge and is_door and panel.seen[[0, 2]].all():
        return _door(carcass, way, config)
    return Joint()


def twins_of(panel: Panel, config: ShapeConfig) -> list[tuple[float, float]]:
    """The centres of the other things on a panel that are like its pull, and in a row with it or in a stack."""
    own, twins = panel.pull_box, []
    is_central = abs(own.centre[0] - panel.box.centre[0]) < config.centred * panel.box.width
    (x, _), box = own.centre, panel.box
    searched = (
        box._replace(x0=min(box.x0, x - config.controls), x1=max(box.x1, x + config.controls)) if is_central else box
    )
    for points in pulls_on(panel.around, searched, panel.roughness, panel.config):
        other = extent(points)
        in_stack, in_row = np.abs(np.subtract(other.centre, own.centre)) < config.in_line
        is_like = 0.5 < other.diagonal / own.diagonal < 2 and points[:, 2].min() < panel.pull[:, 2].min() / 2
        if (
            is_like
            and (in_row or (in_stack and is_central))
            and not other.padded(config.in_line).intersection(own).area
        ):
            twins.append(other.centre)
    return twins


def _pulled_by_the_middle(carcass: Carcass, floor: float, config: ShapeConfig) -> Joint:
    """A drawer, or a flap with a level hinge."""
    panel = carcass.panel
    box, pull = panel.box, panel.pull_box
    if not panel.seen[[1, 3]].all() or not panel.seen[[0, 2]].any():
        return Joint()
    down = (pull.centre[1] - box.y0) / box.height
    at_top, at_bottom = down < config.end, down > 1 - config.end
    top = panel.face[2, 3] - box.y0 - floor
    lean = math.asin(panel.face[2, 2])  # positive if its top stands out
    if abs(lean) > config.leaning:
        return _flap(panel, lean > 0, lean, config) if (at_top if lean > 0 else at_bottom) else Joint()
    shallow, deep, deepest = config.drawer_heights
    if box.height < shallow or (not at_top and not at_bottom and box.height < deepest):
        return _drawer(carcass, config)
    if at_bottom:
        return _flap(panel, False, lean, config) if top > config.lowest_flap else Joint()
    if at_top and box.height < deep and top < config.highest_drawer:
        return _drawer(carcass, config)
    is_appliance = (
        box.height >= deep and pull.width > config.long_bar * box.width and box.width < config.widest_appliance
    )
    is_appliance = is_appliance and not carcass.has_door_above()  # as a freezer's drawer has
    return _flap(panel, True, lean, config) if at_top and (is_appliance or top > config.lowest_flap) else Joint()


def _drawer(carcass: Carcass, config: ShapeConfig) -> Joint:
    pulled = carcass.pulled()
    if pulled is None or (not pulled and carcass.is_blocked()):
        return Joint()
    depth = carcass.depth(pulled)
    travel = config.travel[0] if depth is None else min(config.extension * depth, config.travel[1])
    return Joint("prismatic", -INWARDS, np.array([*carcass.panel.box.centre, 0]), pulled, (0, max(travel, pulled)))


def _flap(panel: Panel, is_hinged_below: bool, lean: float, config: ShapeConfig) -> Joint:
    way = 1 if is_hinged_below else -1
    origin = np.array([panel.box.centre[0], panel.box.y1 if is_hinged_below else panel.box.y0, 0])
    return Joint("revolute", way * RIGHT, origin, max(way * lean, 0.0), (0, config.swing[1]))


def _door(carcass: Carcass, way: int, config: ShapeConfig) -> Joint:
    """`way` is 1 if the side away from the pull is the right one, and -1 if the left."""
    panel, box = carcass.panel, carcass.panel.box
    if abs(math.asin(panel.face[2, 2])) > config.leaning:
        return Joint()
    swung = carcass.swung(way)
    if not swung and carcass.runs_past(way):
        slid = carcass.slid(-way)
        limits = 0, max(config.extension * box.width, slid)
        return Joint("prismatic", way * RIGHT, np.array([*box.centre, 0]), slid, limits)
    reveal = carcass.reveal() if box.height > config.walk_through and not swung else 0.0
    if config.reveal[0] < reveal < config.reveal[1]:
        return Joint()
    outwards = -1 if reveal >= config.reveal[1] else 1
    origin = np.array([box.x1 if way > 0 else box.x0, box.centre[1], 0])
    return Joint("revolute", -outwards * way * DOWN, origin, swung, (0, max(config.swing[0], swung)))
