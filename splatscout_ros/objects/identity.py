"""Whether two lifts are of one thing."""

from splatscout_ros.perception.instance import Instance

SAME_THING = 0.6  # overlap, over the larger of two instances


def is_same_thing(a: Instance, b: Instance) -> bool:
    return min(a.overlap(b), b.overlap(a)) > SAME_THING
