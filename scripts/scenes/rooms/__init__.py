"""The rooms, by scene id."""

import numpy as np

from ..room import Room
from . import canteen, galley, kitchen, office, studio, utility

SEED = 0
ROOMS = {"kitchen": kitchen.build, "office": office.build, "utility": utility.build}
DOOR_ROOMS = {"galley": galley.build, "canteen": canteen.build, "studio": studio.build}
"""With varied doors and drawers, and things to lift."""


def generators(scene_id: str) -> list[np.random.Generator]:
    """Give a room's own generators: for its layout, its path, its stills, its noise and its rough scan."""
    return np.random.default_rng([SEED, *scene_id.encode()]).spawn(5)


def furnished(scene_id: str) -> Room:
    """Give a room as it is written, with the joints that its files do not hold."""
    return (ROOMS | DOOR_ROOMS)[scene_id](generators(scene_id)[0])
