"""The paper's tool set, one call to a step, and its ablations: baselines built from the product's own pieces."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal
from weakref import WeakKeyDictionary

from pydantic import Field

from splatscout_ros.evaluation.baselines.paper_lifter import relifted, thorough
from splatscout_ros.grounding.chat import tools
from splatscout_ros.grounding.chat.policy import TOOLSET, ChatPolicy, Toolset
from splatscout_ros.grounding.chat.state import Desk, Reply, named
from splatscout_ros.grounding.chat.tools import Region, Thing, Tool
from splatscout_ros.grounding.goal import State
from splatscout_ros.grounding.policy import Policy
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.perception import overlays
from splatscout_ros.perception.instance import Instance
from splatscout_ros.settings.grounding import VlmSettings

PICTURES_A_CALL = 4
GROUP_FRAMES = 6
METHOD = """
Make one tool call in each turn. Find the thing with the navigation tools, segment it into a group (G1, G2, ...), \
check the masks, lift the group into an instance, check that, and answer."""
ONE_LOOK = """
The pictures with the sentence are all that you get. Cut the thing from them once, then answer with what comes back."""

_groups: WeakKeyDictionary[Desk, dict[str, Instance]] = WeakKeyDictionary()
"""A group is one thing's masks. The product keeps those in an instance, whose Gaussians go unused here."""


def _one_by_one(desk: Desk, crops: list[Crop], text: str = "") -> Reply:
    return Reply(text if crops else "There are no such frames.", [desk.show_crops([crop]) for crop in crops])


def _frames(desk: Desk, keyframes: list[Keyframe], text: str = "") -> Reply:
    desk.surveyed += keyframes
    return _one_by_one(desk, list(map(Crop.whole, keyframes)), text)


def _group(desk: Desk, name: str) -> Instance:
    return named(_groups.get(desk, {}), name, "group")


def _new_group(desk: Desk, group: Instance) -> Reply:
    groups = _groups.setdefault(desk, {})
    groups[name := f"G{len(groups) + 1}"] = group
    tiles = [(overlays.highlighted(overlays.fitted(m.crop, desk.side // 3), m.pixels), m.crop) for m in group.masks]
    shown = desk.show(tiles[:GROUP_FRAMES], columns=3)
    scores = ", ".join(f"{mask.score:.2f}" for mask in group.masks)
    return Reply(f"{name} '{group.label}': its masks are in {shown.name}, with SAM's scores {scores}.", [shown])


class Overview(Tool):
    """Show the frames that cover most of what you have not yet seen."""

    def run(self, desk: Desk) -> Reply:
        keyframes, coverage = desk.session.navigator.overview(PICTURES_A_CALL, desk.surveyed)
        return _frames(desk, keyframes, f"The frames shown so far cover {coverage:.0%} of the mapped surface.")


class Neighbours(Tool):
    """Show the frames beside one."""

    frame: str

    def run(self, desk: Desk) -> Reply:
        return _frames(desk, desk.session.navigator.neighbours(desk.frame(self.frame), PICTURES_A_CALL))


class Zoom(Tool, Region):
    """Magnify a region, and show other views of it."""

    def run(self, desk: Desk) -> Reply:
        keyframe, box = desk.locate(self.picture, self.box)
        others = tools.other_views(desk, keyframe, box, PICTURES_A_CALL - 1)
        return _one_by_one(desk, [Crop.around(keyframe, box, 1.25), *others])


class ViewsOf(Tool):
    """Show other frames in which a group can be seen."""

    group: str

    def run(self, desk: Desk) -> Reply:
        group = _group(desk, self.group)
        used = [mask.crop.keyframe for mask in group.masks]
        views = [] if group.is_empty else desk.session.navigator.views(group.points, PICTURES_A_CALL, used)
        return _frames(desk, [view.keyframe for view in views])


class Segment(Tool, Thing):
    """Segment the boxed thing, carry its mask into further frames, and show the masks as a new group."""

    state = State.SEGMENTING
    parent: str = ""
    """A group that it is part of, which confines its masks."""

    def run(self, desk: Desk) -> Reply:
        cutter, parent = desk.session.cutter, _group(desk, self.parent) if self.parent else None
        mask = cutter.seed(*desk.locate(self.picture, self.box), parent)
        if mask is None:
            return Reply("Nothing could be segmented there.")
        return _new_group(desk, cutter.follow(cutter.lift(self.noun, [mask]), GROUP_FRAMES, parent))


class Merge(Tool):
    """Declare several groups to be one thing, which makes a new group."""

    state = State.SEGMENTING
    groups: Annotated[list[str], Field(min_length=2, max_length=12)]

    def run(self, desk: Desk) -> Reply:
        return _new_group(desk, desk.session.cutter.merge([_group(desk, name) for name in self.groups]))


class Lift(Tool):
    """Lift a group's masks to 3D, and show the new instance."""

    state = State.LIFTING
    group: str
    thorough: bool = False
    """Also segment it in complementary views, and lift again until it settles."""

    def run(self, desk: Desk) -> Reply:
        instance, reply = relifted(_group(desk, self.group)), Reply()
        desk.present(thorough(desk.session.cutter, instance) if self.thorough else instance, reply)
        return reply


class Relations(tools.Measure):
    """Distances, ranks and spatial relations among instances."""


PAPER = Toolset(METHOD, (Overview, Neighbours, Zoom, ViewsOf, Segment, Merge, Lift, Relations), lambda _: Reply(), 1)


def chat_policy(settings: VlmSettings, kind: Literal["ours", "paper"], ablate: str | None) -> Policy:
    toolset = PAPER if kind == "paper" else TOOLSET
    if ablate == "one-look":
        toolset = Toolset(ONE_LOOK, [_wrapped(tools.Cut, _once)], lambda desk: Overview().run(desk), 1)
    elif ablate == "no-exploration":
        kept = [tool for tool in toolset.tools if tool.state != State.EXPLORING]
        toolset = replace(toolset, tools=kept, opening=lambda desk: Overview().run(desk))
    elif ablate:
        # Our one `cut` both segments and lifts, so either ablation silences it.
        state = State.SEGMENTING if ablate == "no-segmentation-feedback" else State.LIFTING
        silenced = [_wrapped(t, _blind) if t.state == state or t is tools.Cut else t for t in toolset.tools]
        toolset = replace(toolset, tools=silenced)
    return ChatPolicy(settings, toolset)


def _wrapped(tool: type[Tool], around: Callable[[Callable[[], Any], Desk], Reply]) -> type[Tool]:
    def run(self: Tool, desk: Desk) -> Reply:
        return around(lambda: tool.run(self, desk), desk)

    return type(tool.__name__, (tool,), {"run": run, "__doc__": tool.__doc__, "__module__": __name__})


def _blind(run: Callable[[], Reply], _: Desk) -> Reply:
    """Only the names of what was made."""
    names = [line.split()[0] for line in run().text.splitlines() if line[:1] in "IG" and line[1:2].isdigit()]
    return Reply(f"Made {', '.join(names) or 'nothing'}. There is no picture to check.")


def _once(run: Callable[[], Reply], desk: Desk) -> Reply:
    return Reply("Only one cut is allowed.") if desk.instances else _blind(run, desk)
