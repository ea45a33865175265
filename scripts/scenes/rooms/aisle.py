"""The plan that the rooms with varied doors share: furniture on the north and south walls, and a table in the east."""

from ..cameras import Waypoint
from ..prop import Prop
from ..props.building import SOUTH

SKIRTING_M = 0.013
TABLE_M = 0.75


def along_walls(north: Prop, south: Prop, width: float, length: float) -> Prop:
    """Place two runs, each built from X = 0 at its left end as one faces it."""
    return north.at(0, length - SKIRTING_M) + south.at(width, SKIRTING_M, yaw=SOUTH)


def scan(width: float, length: float) -> tuple[Waypoint, ...]:
    """Give a high and a low pass along each run, with a look at the table and one at the west wall."""
    east, middle, north = width - 1.05, length / 2, length - 0.5
    return (
        ((east + 0.2, north - 1.1, 1.55), (width - 0.3, north, 1.35)),
        ((width / 2 + 0.3, north - 1.05, 1.55), (width / 2, north, 1.4)),
        ((0.9, north - 1.1, 1.55), (0.45, north, 1.35)),
        ((0.55, north - 1.15, 1.1), (0.5, north, 0.55)),
        ((width / 2 - 0.3, north - 1.1, 1.15), (width / 2, north, 0.62)),
        ((east, north - 1.05, 1.15), (width - 0.45, north, 0.6)),
        ((east - 0.1, middle + 0.4, 1.4), (width - 0.35, middle + 0.1, 0.8)),
        ((east - 0.1, middle - 0.3, 1.35), (width - 0.35, middle - 0.15, 0.8)),
        ((east, 1.5, 1.15), (width - 0.45, 0.45, 0.55)),
        ((width / 2 + 0.2, 1.5, 1.1), (width / 2, 0.45, 0.55)),
        ((0.9, 1.55, 1.1), (0.45, 0.45, 0.55)),
        ((1.35, middle - 0.1, 1.25), (0.2, middle, 0.7)),
        ((0.9, 1.55, 1.5), (0.6, 0.45, 1.25)),
        ((width / 2 - 0.3, 1.5, 1.5), (width / 2, 0.45, 1.25)),
        ((east + 0.1, 1.55, 1.5), (width - 0.5, 0.45, 1.25)),
    )
