"""The tools as a chat model calls them. Each class's docstring and fields are the description and schema it reads."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from splatscout_ros.errors import Code
from splatscout_ros.grounding.chat.state import MisuseError, Reply, ToolState
from splatscout_ros.grounding.goal import State
from splatscout_ros.grounding.policy import NoAnswerError
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.objects.identity import is_same_thing
from splatscout_ros.perception import overlays
from splatscout_ros.perception.describe import geometry_fault
from splatscout_ros.perception.instance import Instance
from splatscout_ros.tools.measure import Measurements, measure
from splatscout_ros.tools.region import NoMaskError

SHEET = 4  # frames
MAX_LOOK_ALIKES = 6
MAX_BETWEEN = 3  # pairs that are listed for one instance


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Tool(Arguments):
    phase: ClassVar[State] = State.EXPLORING

    @abstractmethod
    def run(self, state: ToolState) -> Reply | list[Instance]:
        """What to show the model next, or the answer."""


class DrawnBox(Arguments):
    image: str
    """Such as P2."""
    box: Annotated[list[float], Field(min_length=4, max_length=4)]


class Thing(DrawnBox):
    noun: Annotated[str, Field(min_length=1, max_length=80)]
    parent: str = ""
    """An instance that it is part of, which confines its mask."""


def survey(state: ToolState, sheets: int) -> Reply:
    """Sheets of the keyframes that add most to what has been shown."""
    keyframes, coverage = state.tools.overview(sheets * SHEET, state.surveyed)
    reply = show_frames(state, keyframes)
    reply.add(f"The frames shown so far cover {coverage:.0%} of the mapped surface.")
    return reply


def show_frames(state: ToolState, keyframes: list[Keyframe]) -> Reply:
    state.surveyed += keyframes
    crops = [Crop.whole(keyframe) for keyframe in keyframes]
    sheets = [state.show_crops(crops[start : start + SHEET]) for start in range(0, len(crops), SHEET)]
    return Reply("" if sheets else "There are no such frames.", sheets)


class Explore(Tool):
    """Show more frames: those that cover most of what you have not seen, or those beside one frame."""

    beside: str = ""
    """A frame, such as F3."""

    def run(self, state: ToolState) -> Reply:
        if self.beside:
            return show_frames(state, state.tools.neighbours(state.frame(self.beside), SHEET))
        return survey(state, 3)


class Zoom(Tool):
    """Magnify regions. Each comes back as one image: the region, then the closest other views of it."""

    regions: Annotated[list[DrawnBox], Field(min_length=1, max_length=4)]

    def run(self, state: ToolState) -> Reply:
        reply = Reply()
        for region in [state.locate(each.image, each.box) for each in self.regions]:
            image = state.show_crops(state.tools.zoom(region, SHEET - 1))
            reply.add(f"{image.name} magnifies the region of {state.frame_name(region.keyframe)}.", image)
        return reply


class Segment(Tool):
    """Make an instance of each boxed thing: it is segmented here and in other frames, lifted to 3D and shown to you.
    Draw each box tightly around exactly that thing."""

    phase = State.SEGMENTING
    things: Annotated[list[Thing], Field(min_length=1, max_length=8)]
    quick: bool = False
    """Use the one frame only. Enough to measure against, but not for an answer."""

    def run(self, state: ToolState) -> Reply:
        regions, reply = [state.locate(thing.image, thing.box) for thing in self.things], Reply()
        parents = [state.instance(thing.parent) if thing.parent else None for thing in self.things]
        for thing, region, parent in zip(self.things, regions, parents, strict=True):
            try:
                first = state.tools.segment(region, thing.noun, parent)
            except NoMaskError:
                where = "there inside its parent" if parent else "there"
                reply.add(f"'{thing.noun}': nothing could be segmented {where}.")
            else:
                state.present(first if self.quick else state.tools.propagate(first, parent), reply)
                note_look_alikes(state, first, reply)
        return reply


def note_look_alikes(state: ToolState, instance: Instance, reply: Reply) -> None:
    if others := state.tools.look_alikes(instance):
        image = overlays.fitted(whole := others[0].crop, state.side // 2)
        for other in others[:MAX_LOOK_ALIKES]:
            image = overlays.highlighted(image, other.pixels)
        shown = state.show([(image, whole)])
        reply.add(f"{shown.name} marks {len(others)} more that look like this '{instance.label}'.", shown)


class Extend(Tool):
    """Lift an instance again from more frames, as a new instance. Give a region if some of the thing is missing:
    what is boxed there is added to it. To take something away, segment again with a tighter box."""

    phase = State.LIFTING
    instance: str
    region: DrawnBox | None = None

    def run(self, state: ToolState) -> Reply:
        instance, reply = state.instance(self.instance), Reply()
        missing = state.locate(self.region.image, self.region.box) if self.region else None
        state.present(state.tools.extend(instance, missing), reply, [instance])
        return reply


class Merge(Tool):
    """Join instances that are pieces of one thing into a new instance."""

    phase = State.LIFTING
    instances: Annotated[list[str], Field(min_length=2, max_length=12)]

    def run(self, state: ToolState) -> Reply:
        pieces, reply = list(dict.fromkeys(map(state.instance, self.instances))), Reply()
        if len(pieces) < 2:
            raise MisuseError("name at least two different instances")
        state.present(state.tools.merge(pieces), reply, pieces)
        return reply


class Measure(Tool):
    """Distances, ranks and spatial relations among instances. It may follow `segment` in the same turn: new instances
    take the next free numbers."""

    phase = State.CHECKING
    instances: Annotated[list[str], Field(min_length=2, max_length=12)]
    seen_from: str = ""
    """A frame, such as F3, if left, right, front or behind matters."""

    def run(self, state: ToolState) -> Reply:
        eye = state.frame(self.seen_from).camera.position if self.seen_from else None
        instances = {name: state.instance(name) for name in self.instances}
        doubts = [f"{name} is UNUSABLE: doubt its figures" for name in instances if geometry_fault(instances[name])]
        return Reply("\n".join([*doubts, *in_words(measure(instances, eye))]))


def in_words(measured: Measurements) -> Iterator[str]:
    for name, gaps in measured.gaps.items():
        yield f"Gaps from {name}, the nearest first: " + ", ".join(
            f"{other} {gap:.2f} m" for other, gap in gaps.items()
        )
    for (first, second), kinds in measured.relations.items():
        yield f"{first} is {' and '.join(kinds)} {second}"
    for name, pairs in measured.between.items():
        yield from (f"{name} is between {first} and {second}" for first, second in pairs[:MAX_BETWEEN])
    for order, names in measured.orders.items():
        yield f"{order}: {', '.join(names)}"


class Answer(Tool):
    """Finish, with one instance for each thing that the sentence names."""

    phase = State.CHECKING
    instances: Annotated[list[str], Field(min_length=1, max_length=32)]
    evidence: str = ""
    """Briefly, how you know that each condition of the sentence holds."""

    def run(self, state: ToolState) -> list[Instance]:
        chosen: list[Instance] = []
        for name in self.instances:
            instance = state.instance(name)
            if name.strip().upper() not in state.inspected:
                raise MisuseError(f"look at the image of {name} before you answer with it")
            if fault := state.scope_fault(instance):
                raise MisuseError(f"{name} cannot be the answer: {fault}")
            if not any(is_same_thing(instance, other) for other in chosen):
                chosen.append(instance)
        return chosen


class GiveUp(Tool):
    """Finish without a part: nothing fits the whole sentence, several things fit where it asks for one, or the thing
    is there but cannot be lifted."""

    phase = State.CHECKING
    reason: Literal["not_found", "ambiguous", "poor_geometry"]
    explanation: Annotated[str, Field(max_length=1000)] = ""
    candidates: list[str] = []

    def run(self, state: ToolState) -> Reply:
        message = self.explanation or "the VLM gave no reason"
        raise NoAnswerError(Code[self.reason.upper()], message, map(state.instance, self.candidates))
