"""What directs the tools."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import PurePath
from typing import Protocol

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.grounding.context import Context
from splatscout_ros.grounding.goal import Hint, State
from splatscout_ros.grounding.located import LocatedError
from splatscout_ros.grounding.pointing import check_box, is_gone
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.perception import overlays
from splatscout_ros.perception.instance import Instance
from splatscout_ros.tools.region import Region


class Policy(Protocol):
    def prepare(self) -> None:
        """Do the slow first things, and raise if the policy cannot work."""

    def __call__(self, context: Context) -> Sequence[Instance]:
        """Every thing that the context's query names. Anything less is a `GoalError`."""


class NoAnswerError(LocatedError):
    """A failure that comes with what was considered, the likeliest first. The caller may choose among those."""

    def __init__(self, code: Code, message: str, candidates: Iterable[Instance], places: Iterable[Floats] = ()) -> None:
        super().__init__(code, message, places)
        self.candidates = tuple(candidates)


@contextmanager
def offering(candidates: Callable[[], Iterable[Instance]]) -> Iterator[None]:
    """Give a `GoalError` from within these candidates, unless it has its own."""
    try:
        yield
    except NoAnswerError:
        raise
    except GoalError as error:
        places = error.places if isinstance(error, LocatedError) else ()
        raise NoAnswerError(error.code, str(error), candidates(), places) from error


@dataclass(frozen=True)
class OperatorPolicy:
    """A person's boxes in place of the VLM."""

    hints: Sequence[Hint]

    def prepare(self) -> None:
        """There is nothing to load."""

    def __call__(self, context: Context) -> Sequence[Instance]:
        instances = []
        for hint in self.hints:
            keyframe = hinted_keyframe(hint, context.scene.keyframes)
            context.budget.step()
            context.budget.report(State.SEGMENTING, f"Segmenting the operator's box on {keyframe.name}")
            region = Region(keyframe, hint.box.intersection(keyframe.camera.intrinsics.box))
            instances.append(context.tools.propagate(context.tools.segment(region, context.query)))
            note = f"Lifted from {len(instances[-1].masks)} views"
            context.budget.report(State.LIFTING, note, overlays.evidence(instances[-1], keyframe.name))
        return instances


def hinted_keyframe(hint: Hint, keyframes: Sequence[Keyframe]) -> Keyframe:
    """The keyframe that a hint names, by its name or its image's, once the box is known to lie on it."""
    named = {keyframe.name: keyframe for keyframe in keyframes}
    keyframe = named.get(hint.frame) or named.get(PurePath(hint.frame).stem)
    if keyframe is None:
        close = ", ".join(get_close_matches(hint.frame, named, n=3, cutoff=0))
        raise GoalError(
            Code.INVALID_GOAL,
            f"'{hint.frame}' is not a keyframe of this map (the nearest names are {close}); "
            "`splatscout map --keep-all-frames` keeps every frame",
        )
    check_box(hint.box, keyframe.camera.intrinsics)
    if is_gone(hint.box, keyframe):
        raise GoalError(Code.NOT_FOUND, f"what the box on {keyframe.name} shows has gone since")
    return keyframe
