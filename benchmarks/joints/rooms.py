"""Generated rooms. The box oracle points at each pull, and all else is the product's."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.sites import Site, Target
from scripts.scenes import truth
from splatscout_ros.grounding.goal import Goal, Outcome
from splatscout_ros.scout import Scout

from .verdict import Tolerance, Verdict, against, report

FROM_SHAPE, FROM_MOTION = Tolerance(5, 0.03), Tolerance(2, 0.01)
FRAMES = "in the room", "from the pull"

Verdicts = tuple[Verdict, ...]
"""One for each of `FRAMES`."""


def from_shape(site: Site, scout: Scout) -> Iterator[tuple[str, Verdicts]]:
    """Each pull's kind and verdicts."""
    for target in site.targets:
        if target.panel != target.path:
            verdicts = _judged(_ask(site, scout, target), target, FROM_SHAPE)
            yield target.kind, report(f"{site.scene}/{target.path}", *verdicts)


def from_motion(site: Site, fresh_scout: Callable[[], Scout]) -> Iterator[Verdicts]:
    """A pull is found, its panel moves, a few frames show that, and the pull is refreshed."""
    for target, visit in site.follow_ups():
        scout = fresh_scout()
        if (outcome := _ask(site, scout, target)).parts:
            for frame in visit.frames():
                scout.add(frame)
            outcome = scout.refresh(outcome.parts[0].id)
        is_guess = outcome.parts and outcome.parts[0].joint.source != "observed"
        unobserved = (Verdict("unknown", "not observed"),) * len(FRAMES)
        yield report(
            f"{site.scene}/{target.path}", *(unobserved if is_guess else _judged(outcome, visit.target, FROM_MOTION))
        )


def _judged(outcome: Outcome, target: Target, tolerance: Tolerance) -> Verdicts:
    pull = np.array(truth.grip_fields(target.room, target.path)["centre"])
    return tuple(against(outcome, target.joint, tolerance, origin) for origin in (None, pull))


def _ask(site: Site, scout: Scout, target: Target) -> Outcome:
    hints = tuple(site.hints(target, scout.snapshot().keyframes))
    return scout.ground(Goal("part", hints=hints))
