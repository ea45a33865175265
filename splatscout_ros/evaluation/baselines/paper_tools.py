"""The paper's tool set, one call to a step, and its ablations: baselines built from the product's own pieces."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal
from weakref import WeakKeyDictionary

from pydantic import Field

from splatscout_ros.evaluation.baselines.paper_lifter import relifted, thorough
from splatscout_ros.grounding.chat import tools
from splatscout_ros.grounding.chat.policy import TOOLSET, ChatPolicy, Toolset
from splatscout_ros.grounding.chat.state import Reply, ToolState, named
from splatscout_ros.grounding.chat.tools import DrawnBox, Thing, Tool
from splatscout_ros.grounding.goal import State
from splatscout_ros.grounding.policy import Policy
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.perception import overlays
from splatscout_ros.perception.instance import Instance
from splatscout_ros.settings.grounding import VlmSettings
from splatscout_ros.tools.region import NoMaskError

IMAGES_A_CALL = 4
GROUP_FRAMES = 6
METHOD = """
Make one tool call in each turn. Find the thing with the navigation tools, segment it into a group (G1, G2, ...), \
check the masks, lift the group into an instance, check that, and answer."""
ONE_LOOK = """
The images with the sentence are all that you get. Segment the thing in them once, then answer with what comes back."""

_groups: WeakKeyDictionary[ToolState, dict[str, Instance]] = WeakKeyDictionary()
"""A group is one thing's masks. The product keeps those in an instance, whose Gaussians go unused here."""


def _one_by_one(state: ToolState, crops: list[Crop], text: str = "") -> Reply:
    return Reply(text if crops else "There are no such frames.", [state.show_crops([crop]) for crop in crops])


def _frames(state: ToolState, keyframes: list[Keyframe], text: str = "") -> Reply:
    state.surveyed += keyframes
    return _one_by_one(state, list(map(Crop.whole, keyframes)), text)


def _group(state: ToolState, name: str) -> Instance:
    return named(_groups.get(state, {}), name, "group")


def _new_group(state: ToolState, group: Instance) -> Reply:
    groups = _groups.setdefault(state, {})
    groups[name := f"G{len(groups) + 1}"] = group
    tiles = [(overlays.highlighted(overlays.fitted(m.crop, state.side // 3), m.pixels), m.crop) for m in group.masks]
    shown = state.show(tiles[:GROUP_FRAMES], columns=3)
    scores = ", ".join(f"{mask.score:.2f}" for mask in group.masks)
    return Reply(f"{name} '{group.label}': its masks are in {shown.name}, with SAM's scores {scores}.", [shown], [name])


class Overview(Tool):
    """Show the frames that cover most of what you have not yet seen."""

    def run(self, state: ToolState) -> Reply:
        keyframes, coverage = state.tools.overview(IMAGES_A_CALL, state.surveyed)
        return _frames(state, keyframes, f"The frames shown so far cover {coverage:.0%} of the mapped surface.")


class Neighbours(Tool):
    """Show the frames beside one."""

    frame: str

    def run(self, state: ToolState) -> Reply:
        return _frames(state, state.tools.neighbours(state.frame(self.frame), IMAGES_A_CALL))


class Zoom(Tool, DrawnBox):
    """Magnify a region, and show other views of it."""

    def run(self, state: ToolState) -> Reply:
        return _one_by_one(state, state.tools.zoom(state.locate(self.image, self.box), IMAGES_A_CALL - 1))


class ViewsOf(Tool):
    """Show other frames in which a group can be seen."""

    group: str

    def run(self, state: ToolState) -> Reply:
        group = _group(state, self.group)
        used = [mask.crop.keyframe for mask in group.masks]
        views = [] if group.is_empty else state.tools.views_of(group.points, IMAGES_A_CALL, used)
        return _frames(state, [view.keyframe for view in views])


class Segment(Tool, Thing):
    """Segment the boxed thing, carry its mask into further frames, and show the masks as a new group."""

    phase = State.SEGMENTING
    parent: str = ""
    """A group that it is part of, which confines its masks."""

    def run(self, state: ToolState) -> Reply:
        parent = _group(state, self.parent) if self.parent else None
        try:
            first = state.tools.segment(state.locate(self.image, self.box), self.noun, parent)
        except NoMaskError:
            return Reply("Nothing could be segmented there.")
        return _new_group(state, replace(state.tools, views=GROUP_FRAMES).propagate(first, parent))


class Merge(Tool):
    """Declare several groups to be one thing, which makes a new group."""

    phase = State.SEGMENTING
    groups: Annotated[list[str], Field(min_length=2, max_length=12)]

    def run(self, state: ToolState) -> Reply:
        return _new_group(state, state.tools.merge([_group(state, name) for name in self.groups]))


class Lift(Tool):
    """Lift a group's masks to 3D, and show the new instance."""

    phase = State.LIFTING
    group: str
    thorough: bool = False
    """Also segment it in complementary views, and lift again until it settles."""

    def run(self, state: ToolState) -> Reply:
        instance, reply = relifted(_group(state, self.group)), Reply()
        state.present(thorough(state.tools, instance) if self.thorough else instance, reply)
        return reply


class Relations(tools.Measure):
    """Distances, ranks and spatial relations among instances."""


PAPER = Toolset(METHOD, (Overview, Neighbours, Zoom, ViewsOf, Segment, Merge, Lift, Relations), lambda _: Reply(), 1)


def chat_policy(settings: VlmSettings, kind: Literal["ours", "paper"], ablate: str | None) -> Policy:
    toolset = PAPER if kind == "paper" else TOOLSET
    if ablate == "one-look":
        toolset = Toolset(ONE_LOOK, [_wrapped(tools.Segment, _once)], lambda state: Overview().run(state), 1)
    elif ablate == "no-exploration":
        kept = [tool for tool in toolset.tools if tool.phase != State.EXPLORING]
        toolset = replace(toolset, tools=kept, opening=lambda state: Overview().run(state))
    elif ablate:
        # Our one `segment` both segments and lifts, so either ablation silences it.
        phase = State.SEGMENTING if ablate == "no-segmentation-feedback" else State.LIFTING
        silenced = [_wrapped(t, _blind) if t.phase == phase or t is tools.Segment else t for t in toolset.tools]
        toolset = replace(toolset, tools=silenced)
    return ChatPolicy(settings, toolset)


def _wrapped(tool: type[Tool], around: Callable[[Callable[[], Any], ToolState], Reply]) -> type[Tool]:
    def run(self: Tool, state: ToolState) -> Reply:
        return around(lambda: tool.run(self, state), state)

    return type(tool.__name__, (tool,), {"run": run, "__doc__": tool.__doc__, "__module__": __name__})


def _blind(run: Callable[[], Reply], _: ToolState) -> Reply:
    """Only the names of what was made."""
    return Reply(f"Made {', '.join(run().made) or 'nothing'}. There is no image to check.")


def _once(run: Callable[[], Reply], state: ToolState) -> Reply:
    return Reply("Only one `segment` call is allowed.") if state.instances else _blind(run, state)
