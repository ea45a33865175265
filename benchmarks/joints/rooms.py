"""Generated rooms. The box oracle points at each pull, and all else is the product's."""

from collections.abc import Callable, Iterator

from benchmarks.sites import Site, Target
from splatscout_ros.grounding.goal import Goal, Outcome
from splatscout_ros.scout import Scout

from .verdict import Tolerance, Verdict, against, report

FROM_SHAPE, FROM_MOTION = Tolerance(5, 0.03), Tolerance(2, 0.01)


def from_shape(site: Site, scout: Scout) -> Iterator[tuple[str, Verdict]]:
    """Each pull's kind and verdict."""
    for target in site.targets:
        if target.panel != target.path:
            verdict = against(_ask(site, scout, target), target.joint, FROM_SHAPE)
            yield target.kind, report(f"{site.scene}/{target.path}", verdict)


def from_motion(site: Site, fresh_scout: Callable[[], Scout]) -> Iterator[Verdict]:
    """A pull is found, its panel moves, a few frames show that, and the pull is refreshed."""
    for target, visit in site.follow_ups():
        scout = fresh_scout()
        if (outcome := _ask(site, scout, target)).parts:
            for frame in visit.frames():
                scout.add(frame)
            outcome = scout.refresh(outcome.parts[0].id)
        is_guess = outcome.parts and outcome.parts[0].joint.source != "observed"
        verdict = Verdict("unknown", "not observed") if is_guess else against(outcome, visit.target.joint, FROM_MOTION)
        yield report(f"{site.scene}/{target.path}, moved", verdict)


def _ask(site: Site, scout: Scout, target: Target) -> Outcome:
    hints = tuple(site.hints(target, scout.snapshot().keyframes))
    return scout.ground(Goal("part", hints=hints))
