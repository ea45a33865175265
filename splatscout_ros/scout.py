"""The Python API, which the commands and the node both call."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from splatscout_ros.errors import BadInputError, Code, GoalError, one_line
from splatscout_ros.geometry import pose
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
from splatscout_ros.manipulation.grasps import with_grasps
from splatscout_ros.mapping.background import BackgroundIndexer, BackgroundRefiner
from splatscout_ros.mapping.localization.state import Localization
from splatscout_ros.mapping.mapper import Mapper
from splatscout_ros.mapping.photometric.adopt import adopt
from splatscout_ros.mapping.photometric.refinement import Refinement
from splatscout_ros.mapping.photometric.training import TrainingBudget
from splatscout_ros.mapping.registration.report import RegistrationReport
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.mapping.store import load_map, save_map
from splatscout_ros.models.segmenter import Segmenter
from splatscout_ros.objects.placement import TiedPart, as_answer
from splatscout_ros.objects.tracking import is_contradicted
from splatscout_ros.perception.part import Part
from splatscout_ros.perception.scene import Scene
from splatscout_ros.sensors.gate import check_frame, check_pose
from splatscout_ros.settings import Settings
from splatscout_ros.splats.backends import require_cuda
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.tools.parent import with_parent

REMEMBERED_PARTS = 32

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
        self.synchronize: Callable[[], object] = lambda: None
        """Called as a goal ends, so that whoever feeds the map can first `add` the newest correction."""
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
        self._start_from(MapSnapshot(self.settings.sensor.map_frame))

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
        start = MapSnapshot(self.settings.sensor.map_frame)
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

    def localization(self) -> Localization:
        """Whether frames are being held back, since their depth does not fit the map where the robot is said to be."""
        with self._map_lock:
            return self._mapper.localization()

    def add(self, item: Frame | Correction) -> bool:
        """Fuse a frame, and say whether it became a keyframe; or take in a correction that no frame carries."""
        with self._map_lock:
            if isinstance(item, Correction):
                for matrix in (item.map_from_odom, *(each for _, each in item.path)):
                    check_pose(matrix, "the correction")
                self._mapper.correct(item)
                return False
            if item.depth is None:
                raise BadInputError(f"the frame {item.name} has no depth; give Gaussians trained on it with --splat")
            is_kept = self._mapper.add(self._checked(item), item.depth)
            self._added = item.stamp, time.monotonic_ns()
            return is_kept

    def refine(self, seconds: float, between_steps: Callable[[float], None] = lambda progress: None) -> int:
        """Fit the Gaussians to the keyframes on the GPU, and return the steps taken. Goals and new frames go first."""

        def give_way(progress: float) -> None:
            with self._goal_lock:
                pass
            between_steps(progress)

        require_cuda(self.settings.compute.device, "refinement")
        with self._map_lock:
            mapper, snapshot = self._mapper, self.snapshot()
        if not snapshot.size or not snapshot.keyframes:
            raise GoalError(Code.MAP_NOT_READY, "the map is empty, so there is nothing to refine")
        refinement = Refinement.of(snapshot, TrainingBudget(seconds, self.settings.map.max_gaussians, give_way))
        give_way(1.0)
        with self._map_lock:
            for number in refinement.submaps:
                mapper.rewrite(number, refinement.applied)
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
                now = self._added[0] + time.monotonic_ns() - self._added[1]
        tied, own_max_age = remembered
        goal = Goal(tied.part.label, max_age=min(filter(None, (max_age, own_max_age)), default=0.0), now=now)
        return self._pursue(Budget(run.with_defaults(goal, self.settings.goal), None, None), part_id)

    def _checked(self, frame: Frame) -> Frame:
        check_frame(frame, self.settings.sensor.max_pixels)
        return frame

    def _start_from(self, snapshot: MapSnapshot) -> None:
        with self._map_lock:
            self._mapper = Mapper(self.settings.map, snapshot)
            self._parts: OrderedDict[str, tuple[TiedPart, float]] = OrderedDict()
            """Each with the `max_age` of its goal."""
            self._added = snapshot.newest_stamp, time.monotonic_ns()

    def _pursue(self, budget: Budget, part_id: str = "") -> Outcome:
        goal, tools = budget.goal, self.tools

        def work() -> Parts:
            run.check_goal(goal, self.settings.goal, snapshot)
            if part_id and not earlier:
                raise GoalError(Code.MAP_CHANGED, "the part was forgotten while the check waited; send the goal again")
            hints = [*goal.hints, *([hint_of(goal.image_box, boxed, snapshot.keyframes)] if goal.image_box else [])]
            for hint in hints:
                hinted_keyframe(hint, snapshot.keyframes)
            scene = Scene(snapshot, tools.renderer, partial=True)
            context = Context.of(budget, scene, tools, self.settings.segmenter.views)
            given = RefreshPolicy(earlier[0].in_(snapshot)) if earlier else OperatorPolicy(hints) if hints else None
            instances = (given or tools.policy)(context)
            with offering(lambda: instances):
                parts = [
                    with_grasps(with_parent(part, instance, context.tools), scene, self.settings.gripper)
                    for part, instance in zip(run.to_parts(instances, goal, snapshot), instances, strict=True)
                ]
                tied = [
                    TiedPart.of(replace(part, id=part_id or part.id), snapshot, instance.keyframe_names)
                    for part, instance in zip(parts, instances, strict=True)
                ]
                budget.check()
                self.synchronize()
                return self._confirmed(tied, mapper, scene, goal.max_age)

        with self._goal_lock:
            with self._map_lock:
                mapper, snapshot, earlier = self._mapper, self.snapshot(), self._parts.get(part_id)
                robot = mapper.localization()
                boxed = mapper.log.find(goal.image_box.frame_id, goal.image_box.stamp) if goal.image_box else None
            if goal.robot is not None:
                budget.goal = replace(goal, robot=pose.invert(snapshot.frame_from_world) @ goal.robot)
            elif robot.recent:
                budget.goal = replace(goal, robot=robot.recent[-1].frame.camera.body)
            outcome = run.conclude(work, budget, snapshot)
            candidates = tuple(as_answer(each, snapshot, robot) for each in outcome.candidates)
            outcome = replace(outcome, candidates=candidates)
            return replace(outcome, trace_id=keep_trace(goal.query, outcome, self.settings.goal.trace_megabytes))

    def _confirmed(self, tied: Sequence[TiedPart], mapper: Mapper, then: Scene, max_age: float) -> Parts:
        """The parts as they lie now, remembered for `refresh`, unless what happened meanwhile makes them wrong."""
        with self._map_lock:
            if mapper is not self._mapper:
                raise GoalError(Code.MAP_CHANGED, "the map was reset or replaced during the goal; send it again")
            now, robot, remembered = self.snapshot(), mapper.localization(), self._parts
        parts = [each.in_(now) for each in tied]
        new = [keyframe for keyframe in now.keyframes if keyframe.number > then.snapshot.revision]
        for part in parts:
            showing = [keyframe.frame() for keyframe in new if keyframe.sees(part.pose[None, :3, 3])[0]]
            if is_contradicted(part, [*showing, *(each.frame for each in robot.recent)], then.accuracy):
                raise GoalError(Code.STALE, f"newer depth shows that '{part.label}' has moved; send the goal again")
        with self._map_lock:
            remembered.update((each.part.id, (each, max_age)) for each in tied)
            while len(remembered) > REMEMBERED_PARTS:
                remembered.popitem(last=False)
        return tuple(as_answer(each, now, robot) for each in parts)
