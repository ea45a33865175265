"""The chat model's tools. Each class's docstring and fields are the description and schema that the model reads."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.chat.state import SAME_THING, MisuseError, Reply, ToolState
from splatscout_ros.grounding.goal import State
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.models.mask import Mask
from splatscout_ros.perception import overlays, relations
from splatscout_ros.perception.describe import geometry_fault
from splatscout_ros.perception.instance import Instance

SHEET = 4  # frames
MAX_LOOK_ALIKES = 6


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Tool(Arguments):
    state: ClassVar[State] = State.EXPLORING

    @abstractmethod
    def run(self, state: ToolState) -> Reply | list[Instance]:
        """What to show the model next, or the answer."""


class Region(Arguments):
    image: str
    """Such as P2."""
    box: Annotated[list[float], Field(min_length=4, max_length=4)]


class Thing(Region):
    noun: Annotated[str, Field(min_length=1, max_length=80)]
    parent: str = ""
    """An instance that it is part of, which confines its mask."""


def survey(state: ToolState, sheets: int) -> Reply:
    """Sheets of the keyframes that add most to what has been shown."""
    keyframes, coverage = state.context.navigator.overview(sheets * SHEET, state.surveyed)
    reply = show_frames(state, keyframes)
    reply.add(f"The frames shown so far cover {coverage:.0%} of the mapped surface.")
    return reply


def show_frames(state: ToolState, keyframes: list[Keyframe]) -> Reply:
    state.surveyed += keyframes
    crops = [Crop.whole(keyframe) for keyframe in keyframes]
    sheets = [state.show_crops(crops[start : start + SHEET]) for start in range(0, len(crops), SHEET)]
    return Reply("" if sheets else "There are no such frames.", sheets)


def other_views(state: ToolState, keyframe: Keyframe, box: Box, count: int) -> list[Crop]:
    """Crops of other keyframes that show the surface in a box."""
    inner = Crop(keyframe, box.padded(-0.1 * min(box.width, box.height)).whole_pixels())
    points = inner.foreground()
    views = state.context.navigator.views(points, count, [keyframe]) if len(points) else []
    return [Crop.around(view.keyframe, view.box) for view in views]


class Explore(Tool):
    """Show more frames: those that cover most of what you have not seen, or those beside one frame."""

    beside: str = ""
    """A frame, such as F3."""

    def run(self, state: ToolState) -> Reply:
        if self.beside:
            return show_frames(state, state.context.navigator.neighbours(state.frame(self.beside), SHEET))
        return survey(state, 3)


class Zoom(Tool):
    """Magnify regions. Each comes back as one image: the region, then the closest other views of it."""

    regions: Annotated[list[Region], Field(min_length=1, max_length=4)]

    def run(self, state: ToolState) -> Reply:
        reply = Reply()
        for keyframe, box in [state.locate(region.image, region.box) for region in self.regions]:
            image = state.show_crops([Crop.around(keyframe, box, 1.25), *other_views(state, keyframe, box, SHEET - 1)])
            reply.add(f"{image.name} magnifies the region of {state.frame_name(keyframe)}.", image)
        return reply


class Cut(Tool):
    """Make an instance of each boxed thing: it is segmented, followed into other frames, lifted to 3D and shown to you.
    Draw each box tightly around exactly that thing."""

    state = State.SEGMENTING
    things: Annotated[list[Thing], Field(min_length=1, max_length=8)]
    quick: bool = False
    """Use the one frame only. Enough to measure against, but not for an answer."""

    def run(self, state: ToolState) -> Reply:
        propagator, reply = state.context.propagator, Reply()
        places = [state.locate(thing.image, thing.box) for thing in self.things]
        parents = [state.instance(thing.parent) if thing.parent else None for thing in self.things]
        for thing, (keyframe, box), parent in zip(self.things, places, parents, strict=True):
            mask = propagator.segment(keyframe, box, parent)
            if mask is None:
                reply.add(
                    f"'{thing.noun}': nothing could be segmented there" + (" inside its parent." if parent else ".")
                )
                continue
            instance = propagator.lift(thing.noun, [mask])
            state.present(
                instance if self.quick else propagator.propagate(instance, state.context.views, parent), reply
            )
            note_look_alikes(state, mask, thing.noun, reply)
        return reply


def note_look_alikes(state: ToolState, mask: Mask, noun: str, reply: Reply) -> None:
    """If the Segmenter takes nouns, say how many more of the kind the mask's frame shows."""
    whole = Crop.whole(mask.crop.keyframe)
    box = whole.from_keyframe(mask.crop.to_keyframe(mask.box))
    others = [other for other in state.context.propagator.segmenter.find(whole, noun, box) if other.box.iou(box) < 0.5]
    if others:
        image = overlays.fitted(whole, state.side // 2)
        for other in others[:MAX_LOOK_ALIKES]:
            image = overlays.highlighted(image, other.pixels)
        shown = state.show([(image, whole)])
        reply.add(f"{shown.name} marks {len(others)} more that look like this '{noun}'.", shown)


class Refine(Tool):
    """Lift an instance again from more frames, as a new instance. Give a region if some of the thing is missing:
    what is boxed there is added to it. To take something away, cut again with a tighter box."""

    state = State.LIFTING
    instance: str
    region: Region | None = None

    def run(self, state: ToolState) -> Reply:
        propagator, instance, reply = state.context.propagator, state.instance(self.instance), Reply()
        if self.region and (mask := propagator.segment(*state.locate(self.region.image, self.region.box))):
            # On its own first: the earlier masks, which left it out, would outvote it.
            missing = propagator.propagate(propagator.lift(instance.label, [mask]), state.context.views)
            better = instance if missing.is_empty else propagator.merge([missing, instance])
        else:
            better = propagator.propagate(instance, max(state.context.views, len(instance.masks) + 2))
        state.present(better, reply, [instance])
        return reply


class Merge(Tool):
    """Join instances that are pieces of one thing into a new instance."""

    state = State.LIFTING
    instances: Annotated[list[str], Field(min_length=2, max_length=12)]

    def run(self, state: ToolState) -> Reply:
        pieces, reply = list(dict.fromkeys(map(state.instance, self.instances))), Reply()
        if len(pieces) < 2:
            raise MisuseError("name at least two different instances")
        state.present(state.context.propagator.merge(pieces), reply, pieces)
        return reply


class Measure(Tool):
    """Distances, ranks and spatial relations among instances. It may follow `cut` in the same turn: new instances
    take the next free numbers."""

    state = State.CHECKING
    instances: Annotated[list[str], Field(min_length=2, max_length=12)]
    seen_from: str = ""
    """A frame, such as F3, if left, right, front or behind matters."""

    def run(self, state: ToolState) -> Reply:
        eye = state.frame(self.seen_from).camera.position if self.seen_from else None
        instances = {name: state.instance(name) for name in self.instances}
        doubts = [f"{name} is UNUSABLE: doubt its figures" for name in instances if geometry_fault(instances[name])]
        return Reply("\n".join([*doubts, relations.table(instances, eye)]))


class Answer(Tool):
    """Finish, with one instance for each thing that the sentence names."""

    state = State.CHECKING
    instances: Annotated[list[str], Field(min_length=1, max_length=32)]
    evidence: str = ""
    """Briefly, how you know that each condition of the sentence holds."""

    def run(self, state: ToolState) -> list[Instance]:
        chosen: list[Instance] = []
        for name in self.instances:
            instance = state.instance(name)
            if name.strip().upper() not in state.inspected:
                raise MisuseError(f"look at the image of {name} before you answer with it")
            if not any(min(instance.overlap(other), other.overlap(instance)) > SAME_THING for other in chosen):
                chosen.append(instance)
        return chosen


class GiveUp(Tool):
    """Finish without a part: nothing fits the whole sentence, several things fit where it asks for one, or the thing
    is there but cannot be lifted."""

    state = State.CHECKING
    reason: Literal["not_found", "ambiguous", "poor_geometry"]
    explanation: Annotated[str, Field(max_length=1000)] = ""
    candidates: list[str] = []

    def run(self, state: ToolState) -> Reply:
        state.context.budget.candidates = [state.instance(name) for name in self.candidates]
        raise GoalError(Code[self.reason.upper()], self.explanation or "the VLM gave no reason")
