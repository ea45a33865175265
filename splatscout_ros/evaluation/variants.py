"""The ways in which the product can be put together for a run, with oracles and baselines in place of its own parts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from splatscout_ros.errors import Code
from splatscout_ros.evaluation import keys
from splatscout_ros.evaluation.answer import Answer, region_of
from splatscout_ros.evaluation.baselines import one_frame
from splatscout_ros.evaluation.baselines.oracles import TrueMasks
from splatscout_ros.evaluation.baselines.paper_lifter import Thorough, paper_lift, relifted
from splatscout_ros.evaluation.case import ABSENT, Query
from splatscout_ros.evaluation.maps import SceneMap
from splatscout_ros.grounding.context import Context
from splatscout_ros.grounding.goal import Goal, Outcome
from splatscout_ros.grounding.policy import OperatorPolicy, Policy
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.perception.instance import Instance
from splatscout_ros.settings import Settings

Oracle = Literal["boxes", "masks"]
LifterName = Literal["ours", "paper", "paper-thorough", "one-frame"]
MAX_HINTS = 200  # the most steps that a goal may have


@dataclass(frozen=True)
class Recipe:
    """Which part stands in each place."""

    oracle: Oracle | None = None
    lifter: LifterName = "ours"
    model: str = ""
    """A chat model. Empty means the policy that the settings name."""
    tools: Literal["ours", "paper"] = "ours"
    ablate: str | None = None

    @property
    def name(self) -> str:
        words = [self.model, "paper-tools" if self.tools == "paper" else "", self.ablate]
        return "+".join(filter(None, [*words, "" if self.lifter == "ours" else self.lifter])) or "ours"


@dataclass(eq=False)
class _Watched:
    """A `Policy` that keeps what another answered, before the product's checks and its own box."""

    policy: Policy
    instances: Sequence[Instance] = ()
    seconds: float = 0.0

    def prepare(self) -> None:
        self.policy.prepare()

    def __call__(self, context: Context) -> Sequence[Instance]:
        self.instances = self.policy(context)
        self.seconds = context.budget.elapsed
        return self.instances


@dataclass(eq=False)
class Bench:
    """What the variants of one run share: the models, and the goals run for the latest query."""

    settings: Settings
    tools: Toolkit
    _query: Query | None = None
    _runs: dict[Recipe, tuple[Outcome, _Watched]] = field(default_factory=dict)
    _chat_policies: dict[Recipe, Policy] = field(default_factory=dict)
    _prepared: set[Recipe] = field(default_factory=set)

    def run(self, recipe: Recipe, room: SceneMap, query: Query) -> tuple[Outcome, _Watched]:
        if query is not self._query:
            self._query, self._runs = query, {}
        if recipe not in self._runs:
            scout, watched = room.scout, _Watched(self._policy(recipe, room, query))
            scout.tools = self._toolkit(recipe, watched, room, query)
            if recipe not in self._prepared:
                scout.prepare()
                self._prepared.add(recipe)
            if not (recipe.oracle or recipe.model or self.settings.vlm.is_chat):
                room.index()
            goal = Goal(query.text, max_steps=MAX_HINTS if recipe.oracle else 0, afresh=True)
            self._runs[recipe] = scout.ground(goal), watched
        return self._runs[recipe]

    def _policy(self, recipe: Recipe, room: SceneMap, query: Query) -> Policy:
        if recipe.oracle:
            hints = room.case.true_boxes(query, room.scene.keyframes)
            policy: Policy = one_frame.OneFrame(hints) if recipe.lifter == "one-frame" else OperatorPolicy(hints)
        else:
            policy = self._chat_policy(replace(recipe, lifter="ours")) if recipe.model else self.tools.policy
        return Thorough(policy, bool(recipe.oracle)) if recipe.lifter == "paper-thorough" else policy

    def _chat_policy(self, recipe: Recipe) -> Policy:
        if recipe not in self._chat_policies:
            settings = self.settings.updated({"vlm.model": recipe.model})
            if recipe.tools == "ours" and not recipe.ablate:
                self._chat_policies[recipe] = Toolkit(settings).policy
            else:
                from splatscout_ros.evaluation.baselines.paper_tools import chat_policy

                self._chat_policies[recipe] = chat_policy(settings.vlm, recipe.tools, recipe.ablate)
        return self._chat_policies[recipe]

    def _toolkit(self, recipe: Recipe, policy: Policy, room: SceneMap, query: Query) -> Toolkit:
        tools, whole_frames = Toolkit(self.settings), recipe.lifter == "one-frame"
        tools.renderer, tools.propagation, tools.policy = self.tools.renderer, self.tools.propagation, policy
        if recipe.oracle == "masks":
            tools.segmenter = TrueMasks(room.case, query)
        else:
            tools.segmenter = (self._whole_frame_tools if whole_frames else self.tools).segmenter
        if recipe.lifter == "ours":
            tools.lifter = self.tools.lifter
        else:
            tools.lifter = one_frame.back_project if whole_frames else paper_lift
        return tools

    @cached_property
    def _whole_frame_tools(self) -> Toolkit:
        return Toolkit(self.settings.updated({"segmenter.side": one_frame.SAM_SIDE}))


@dataclass(frozen=True)
class Variant:
    """A `Contestant` that grounds each query through `Scout`."""

    recipe: Recipe
    bench: Bench

    @property
    def name(self) -> str:
        return self.recipe.name

    @property
    def key(self) -> str:
        return keys.digest(self.recipe, self.bench.settings)

    def answer(self, room: SceneMap, query: Query) -> Answer | None:
        recipe = self.recipe
        if recipe.oracle and query.role == ABSENT:
            return None  # an oracle cannot be fooled, so there is nothing to measure
        same_masks = bool(recipe.oracle) and recipe.lifter == "paper"
        outcome, watched = self.bench.run(replace(recipe, lifter="ours") if same_masks else recipe, room, query)
        if recipe.lifter == "ours" or not watched.instances:
            return Answer.of_outcome(outcome, room.scene)
        instances = list(map(relifted, watched.instances)) if same_masks else watched.instances
        answer = Answer.of_outcome(replace(outcome, parts=(), seconds=watched.seconds), room.scene)
        return self._unchecked(answer, [instance for instance in instances if not instance.is_empty], room)

    def _unchecked(self, answer: Answer, instances: Sequence[Instance], room: SceneMap) -> Answer:
        """A baseline has none of the product's checks on geometry, and only principal axes for a box."""
        if not instances:
            return replace(answer, code=Code.NOT_FOUND, message="nothing was lifted")
        boxes = []
        for instance in instances:
            measured = self.recipe.lifter == "one-frame"
            points = one_frame.measured_points(instance) if measured else instance.selection.gaussians.means
            boxes.append(one_frame.principal_box(points, instance.masks[0].crop.camera.position))
        region = region_of(room.scene, [instance.selection.gaussians for instance in instances])
        clouds = tuple(instance.selection.gaussians.means for instance in instances)
        return replace(answer, code=Code.NONE, message="", region=region, boxes=tuple(boxes), clouds=clouds)
