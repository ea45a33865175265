"""What the VLM cannot see in a picture: how large a thing is, and what it belongs to."""

import numpy as np

from splatscout_ros.grounding.embedded import lexicon
from splatscout_ros.perception import relations
from splatscout_ros.perception.instance import Instance

LEAST_PANEL = 0.07  # metres across a door or drawer; a narrower strip is a piece of its frame

# Shares of a whole that a part may make up.
MOST_OF_A_FITTING = 0.2
MOST_OF_A_PART = 0.5
MOST_OF_A_PANEL = 0.8


def fits(noun: str, thing: Instance, whole: Instance | None) -> bool:
    """Whether `thing` can be a `noun`, and one of `whole` if that is given."""
    if noun in ("door", "drawer") and relations.breadth(thing) < LEAST_PANEL:
        return False
    return not whole or (is_in_proportion(noun, thing, whole) and relations.is_part_of(thing, whole))


def is_in_proportion(noun: str, part: Instance, whole: Instance) -> bool:
    if (np.ptp(part.bounds, axis=0) > MOST_OF_A_PANEL * np.ptp(whole.bounds, axis=0)).all():
        return False  # the whole again, from another side
    rise = (part.centre - whole.centre)[2] * lexicon.ENDS.get(noun, 0)
    if noun in lexicon.FITTINGS or rise < 0:  # else a pot's body may be taken for its lid
        return whole.overlap(part) < MOST_OF_A_FITTING
    return whole.overlap(part) < (MOST_OF_A_PANEL if noun in lexicon.PANELS else MOST_OF_A_PART)
