"""The Python API, which the commands and the node both call."""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from splatscout_ros.errors import BadInputError, Code, GoalError, one_line
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import Correction, Frame
from splatscout_ros.grounding import run
from splatscout_ros.grounding.context import Budget, Context
from splatscout_ros.grounding.goal import Goal, Outcome, Progress
from splatscout_ros.grounding.pointing import hint_of
from splatscout_ros.grounding.policy import OperatorPolicy, Policy, hinted_keyframe, offering
from splatscout_ros.grounding.refresh import RefreshPolicy
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.grounding.traces import keep_trace
from splatscout_ros.grounding.warm_up import warm_up
from splatscout_ros.mapping.background import BackgroundIndexer, BackgroundRefiner
from splatscout_ros.mapping.mapper import Mapper, empty_map
from splatscout_ros.mapping.photometric.adopt import adopt
from splatscout_ros.mapping.photometric.refinement import Refinement
from splatscout_ros.mapping.photometric.training import TrainingBudget
from splatscout_ros.mapping.registration.report import RegistrationReport
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.mapping.store import load_map, save_map
from splatscout_ros.models.segmenter import Segmenter
from splatscout_ros.objects.tracking import is_contradicted
from splatscout_ros.perception.part import Part
from splatscout_ros.perception.scene import Scene
from splatscout_ros.sensors.gate import check_frame, check_pose
from splatscout_ros.settings import Settings
from splatscout_ros.splats.backends import require_cuda
from splatscout_ros.splats.gaussians import Gaussians

RECENT_FRAMES = 8
REMEMBERED_PARTS = 32
HARMLESS_SHIFT = 0.02  # metres by which corrections during a goal may move its part, which then moves with them

Parts = tuple[Part, ...]


class Scout:
    """A map and the models that ground queries in it. One thread may add frames while another grounds.

    `policy` and `segmenter` replace those that the settings name.
    """

    def __init__(
        self, settings: Settings | None = None, policy: Policy | None = None, segmenter: Segmenter | None = None
    ) -> None:
        self.settings = settings or Settings()
        self.tools = Toolkit(self.settings)
        if policy:
            self.tools.policy = policy
        if segmenter:
            self.tools.segmenter = segmenter
        self._map_lock, self._goal_lock = threading.RLock(), threading.Lock()
        self._epoch = 0
        self._anchor: Floats = np.eye(4)
        """All the re-anchoring since the map was begun or loaded."""
        self._refiner: BackgroundRefiner | None = None
        self._indexer: BackgroundIndexer | None = None
        self.reset()

    @classmethod
    def open(cls, path: Path | str, settings: Settings | None = None) -> "Scout":
        """A saved map, in whatever frame it was made."""
        scout = cls(settings)
        scout._start_from(load_map(Path(path)))
        return scout

    def reset(self) -> None:
        self._start_from(empty_map(self.settings.sensor.map_frame))

    def load(self, path: Path | str) -> None:
        """Go on from a saved map. If it cannot be used, the present one stays."""
        snapshot, frame = load_map(Path(path)), self.settings.sensor.map_frame
        if snapshot.frame_id != frame:
            raise BadInputError(
                f"{path} was made in the frame '{snapshot.frame_id}', but sensor.map_frame is '{frame}'"
            )
        self._start_from(snapshot)

    def adopt(self, gaussians: Gaussians, frames: Iterable[Frame]) -> None:
        """Replace the map with trained Gaussians, and keyframes from among the `frames` that show them."""
        start = empty_map(self.settings.sensor.map_frame)
        self._start_from(adopt(gaussians, map(self._checked, frames), start, self.settings.map, self.tools.renderer))

    def save(self, path: Path | str, force: bool = False) -> Path | None:
        """A map at `path` that this one does not continue is kept under the name returned, unless `force`."""
        return save_map(self.snapshot(), Path(path), force)

    def snapshot(self) -> MapSnapshot:
        with self._map_lock:
            return self._mapper.snapshot()

    def registration(self) -> RegistrationReport:
        """How well the frames agree, and what is wrong with the camera's calibration, as far as they show."""
        with self._map_lock:
            return self._mapper.registrar.report()

    def add(self, item: Frame | Correction) -> bool:
        """Fuse a frame, and say whether it became a keyframe; or re-anchor the map after a loop closure."""
        with self._map_lock:
            if isinstance(item, Correction):
                check_pose(item.map_from_odom, "the correction")
                return False
            if item.depth is None:
                raise BadInputError(f"the frame {item.name} has no depth; give Gaussians trained on it with --splat")
            is_kept = self._mapper.add(self._checked(item), item.depth)
            self._recent.append(self._mapper.newest)
            self._added_at = time.monotonic_ns()
            return is_kept

    def refine(self, seconds: float, between_steps: Callable[[float], None] = lambda progress: None) -> int:
        """Fit the Gaussians to the keyframes on the GPU, and return the steps taken. Goals and new frames go first."""

        def give_way(progress: float) -> None:
            with self._goal_lock:
                pass
            between_steps(progress)

        require_cuda(self.settings.compute.device, "refinement")
        snapshot = self.snapshot()
        if not snapshot.size or not snapshot.keyframes:
            raise GoalError(Code.MAP_NOT_READY, "the map is empty, so there is nothing to refine")
        refinement = Refinement.of(snapshot, TrainingBudget(seconds, self.settings.map.max_gaussians, give_way))
        give_way(1.0)
        with self._map_lock:
            self._mapper.rewrite(refinement.applied)
        return refinement.trained.steps

    def index(self, between_steps: Callable[[float], None] = lambda progress: None) -> int:
        """Run the detector on the keyframes that it has not seen, and return how many are indexed. Goals go first.

        The embedded policy needs this, and does it in its first goal otherwise. `save` keeps the result.
        """

        def give_way(done: int, total: int) -> None:
            with self._goal_lock:
                pass
            between_steps(done / total)

        return len(self.tools.index.fill(self.snapshot().keyframes, give_way))

    def prepare(self) -> None:
        """Load the models, compile the kernels and probe a chat VLM, so that the first goal is as quick as any.

        From then on, new keyframes are indexed in the background.
        """
        with self._goal_lock:
            if self.settings.training.live and not self._refiner:
                require_cuda(self.settings.compute.device, "training.live")
                self._refiner = BackgroundRefiner(self, self.settings.training.round_seconds)
            warm_up(self.tools)  # first, since a node outlives a VLM that is down
            self.tools.policy.prepare()
            if "index" in vars(self.tools) and not self._indexer:  # only a policy that searches it has loaded it
                self._indexer = BackgroundIndexer(self)

    def ground(
        self,
        goal: Goal | str,
        on_progress: Callable[[Progress], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> Outcome:
        """Find what a sentence names, in the map's frame. Every failure is a code in the outcome; nothing is raised."""
        goal = Goal(goal) if isinstance(goal, str) else goal
        budget = Budget(run.with_defaults(goal, self.settings.goal), on_progress, cancel)
        return self._pursue(budget)

    def refresh(self, part_id: str, now: int | None = None, max_age: float = 0.0) -> Outcome:
        """Check one of the last parts that `ground` returned against the map as it is now, and follow a small move.

        The `max_age` of that goal holds, or this one if it is stricter. `now` is as in `Goal`, but None means the
        newest frame's stamp and the time that has passed since it was added, so a camera that has died gives STALE.
        """
        with self._map_lock:
            if (remembered := self._parts.get(part_id)) is None:
                return Outcome(
                    Code.INVALID_GOAL, one_line(f"'{part_id}' is not among the last {REMEMBERED_PARTS} parts")
                )
            if now is None:
                now = self.snapshot().newest_stamp + time.monotonic_ns() - self._added_at
        part, own_max_age = remembered
        goal = Goal(part.label, max_age=min(filter(None, (max_age, own_max_age)), default=0.0), now=now)
        return self._pursue(Budget(run.with_defaults(goal, self.settings.goal), None, None), part_id)

    def _checked(self, frame: Frame) -> Frame:
        check_frame(frame, self.settings.sensor.max_pixels)
        return frame

    def _start_from(self, snapshot: MapSnapshot) -> None:
        with self._map_lock:
            self._mapper = Mapper(self.settings.map, snapshot)
            self._epoch += 1
            self._anchor = np.eye(4)
            self._recent: deque[Frame] = deque(maxlen=RECENT_FRAMES)
            self._parts: OrderedDict[str, tuple[Part, float]] = OrderedDict()
            """Each with the `max_age` of its goal."""
            self._added_at = time.monotonic_ns()

    def _pursue(self, budget: Budget, part_id: str = "") -> Outcome:
        goal, tools = budget.goal, self.tools

        def work() -> tuple[Part, ...]:
            run.check_goal(goal, self.settings.goal, snapshot)
            if part_id and not earlier:
                raise GoalError(Code.MAP_CHANGED, "the part was forgotten while the check waited; send the goal again")
            hints = [*goal.hints, *([hint_of(goal.image_box, boxed, snapshot.keyframes)] if goal.image_box else [])]
            for hint in hints:
                hinted_keyframe(hint, snapshot.keyframes)
            context = Context.of(budget, Scene(snapshot, tools.renderer), tools, self.settings.segmenter.views)
            policy = RefreshPolicy(earlier[0]) if earlier else OperatorPolicy(hints) if hints else tools.policy
            instances = policy(context)
            with offering(lambda: instances):
                parts = tuple(replace(p, id=part_id or p.id) for p in run.to_parts(instances, goal, snapshot))
                budget.check()
                return self._confirmed(parts, epoch, anchor, snapshot, goal.max_age)

        with self._goal_lock:
            with self._map_lock:
                snapshot, epoch, anchor = self.snapshot(), self._epoch, self._anchor
                earlier = self._parts.get(part_id)  # as it lies in this snapshot
                if goal.robot is None and self._recent:
                    budget.goal = replace(goal, robot=self._recent[-1].camera.body)
                boxed = self._mapper.log.find(goal.image_box.frame_id, goal.image_box.stamp) if goal.image_box else None
            outcome = run.conclude(work, budget, snapshot)
            return replace(outcome, trace_id=keep_trace(goal.query, outcome, self.settings.goal.trace_megabytes))

    def _confirmed(self, parts: Parts, epoch: int, anchor: Floats, then: MapSnapshot, max_age: float) -> Parts:
        """The parts, remembered for `refresh`, unless what has happened since the goal began makes them wrong."""
        with self._map_lock:
            placed, recent = self._reanchored(parts, epoch, anchor), list(self._recent)
            new = [keyframe for keyframe in self.snapshot().keyframes if keyframe.stamp > then.newest_stamp]
        for part in placed:
            showing = [keyframe.frame() for keyframe in new if keyframe.sees(part.pose[None, :3, 3])[0]]
            if is_contradicted(part, [*showing, *recent], then.accuracy):
                raise GoalError(Code.STALE, f"newer depth shows that '{part.label}' has moved; send the goal again")
        with self._map_lock:
            placed = self._reanchored(parts, epoch, anchor)
            self._parts.update((part.id, (part, max_age)) for part in placed)
            while len(self._parts) > REMEMBERED_PARTS:
                self._parts.popitem(last=False)
        return placed

    def _reanchored(self, parts: Parts, epoch: int, anchor: Floats) -> Parts:
        shift = self._anchor @ pose.invert(anchor)
        farthest = max(pose.separation(shift @ part.pose, part.pose)[0] for part in parts)
        if epoch != self._epoch or farthest > HARMLESS_SHIFT:
            raise GoalError(Code.MAP_CHANGED, "the map was replaced or re-anchored during the goal; send it again")
        return parts if self._anchor is anchor else tuple(part.transformed(shift) for part in parts)
