"""The Python API, which the commands and the node both call."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from numpy.typing import ArrayLike

from splatscout_ros.errors import BadInputError, Code, DamagedMapError, GoalError, SplatScoutError, code_of
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import Correction, Frame
from splatscout_ros.grounding import run
from splatscout_ros.grounding.context import Budget
from splatscout_ros.grounding.executor import GoalExecutor
from splatscout_ros.grounding.goal import Goal, Outcome, Progress
from splatscout_ros.grounding.live_map import LiveMap, Moment
from splatscout_ros.grounding.placing import find_placement
from splatscout_ros.grounding.policy import Policy
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.grounding.warm_up import warm_up
from splatscout_ros.mapping.background import BackgroundIndexer, BackgroundRefiner
from splatscout_ros.mapping.localization.state import Localization
from splatscout_ros.mapping.photometric.adopt import adopt
from splatscout_ros.mapping.photometric.refinement import Refinement
from splatscout_ros.mapping.photometric.training import TrainingBudget
from splatscout_ros.mapping.registration.report import RegistrationReport
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.mapping.store import load_map, save_map
from splatscout_ros.models.segmenter import Segmenter
from splatscout_ros.objects.known import KnownObject
from splatscout_ros.objects.placement import as_answer
from splatscout_ros.perception.part import Part
from splatscout_ros.settings import Settings
from splatscout_ros.splats.backends import require_cuda
from splatscout_ros.splats.gaussians import Gaussians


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
        self._live, self._goal_lock = LiveMap(self.settings), threading.Lock()
        self.synchronize: Callable[[], object] = lambda: None
        """Called as a goal ends, so that whoever feeds the map can first `add` the newest correction."""
        self._refiner: BackgroundRefiner | None = None
        self._indexer: BackgroundIndexer | None = None

    @classmethod
    def open(cls, path: Path | str, settings: Settings | None = None) -> "Scout":
        """A saved map, in whatever frame it was made."""
        scout = cls(settings)
        scout._live.start_from(load_map(Path(path)))
        return scout

    def reset(self) -> None:
        self._live.start_from(MapSnapshot(self.settings.sensor.map_frame))

    def load(self, path: Path | str) -> None:
        """Go on from a saved map. If it cannot be used, the present one stays."""
        snapshot, frame = load_map(Path(path)), self.settings.sensor.map_frame
        if snapshot.frame_id != frame:
            raise BadInputError(
                f"{path} was made in the frame '{snapshot.frame_id}', but sensor.map_frame is '{frame}'"
            )
        self._live.start_from(snapshot)

    def adopt(self, gaussians: Gaussians, frames: Iterable[Frame]) -> None:
        """Replace the map with trained Gaussians, and keyframes from among the `frames` that show them."""
        start = MapSnapshot(self.settings.sensor.map_frame)
        frames = map(self._live.checked, frames)
        self._live.start_from(adopt(gaussians, frames, start, self.settings.map, self.tools.renderer))

    def save(self, path: Path | str, force: bool = False) -> Path | None:
        """A map at `path` that this one does not continue is kept under the name returned, unless `force`."""
        return save_map(self._reviewed().to_save(), Path(path), force)

    def snapshot(self) -> MapSnapshot:
        return self._live.snapshot()

    def registration(self) -> RegistrationReport:
        """How well the frames agree, and what is wrong with the camera's calibration, as far as they show."""
        with self._live.lock:
            return self._live.mapper.registrar.report()

    def localization(self) -> Localization:
        """Whether frames are being held back, since their depth does not fit the map where the robot is said to be."""
        with self._live.lock:
            return self._live.mapper.localization()

    def add(self, item: Frame | Correction) -> bool:
        """Fuse a frame, and say whether it became a keyframe; or take in a correction that no frame carries."""
        return self._live.add(item)

    def refine(self, seconds: float, between_steps: Callable[[float], None] = lambda progress: None) -> int:
        """Fit the Gaussians to the keyframes on the GPU, and return the steps taken. Goals and new frames go first."""

        def give_way(progress: float) -> None:
            with self._goal_lock:
                pass
            between_steps(progress)

        require_cuda(self.settings.compute.device, "refinement")
        with self._live.lock:
            mapper, snapshot = self._live.mapper, self.snapshot()
        if not snapshot.size or not snapshot.keyframes:
            raise GoalError(Code.MAP_NOT_READY, "the map is empty, so there is nothing to refine")
        refinement = Refinement.of(snapshot, TrainingBudget(seconds, self.settings.map.max_gaussians, give_way))
        give_way(1.0)
        with self._live.lock:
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
        with self._goal_lock:
            return GoalExecutor(budget, self._live, self.tools, self.settings, self.synchronize).run()

    def refresh(self, part_id: str, now: int | None = None, max_age: float = 0.0) -> Outcome:
        """Check a known object against the map as it is now, and follow a small move.

        The `max_age` of the goal that last returned it holds, or this one if it is stricter. `now` is as in `Goal`,
        but None means the newest frame's stamp and the time since it was added, so a camera that has died gives STALE.
        """
        try:
            max_age = min(filter(None, (max_age, self._live.objects.get(part_id).record.max_age)), default=0.0)
        except SplatScoutError as error:
            return Outcome(code_of(error), str(error))
        return self.ground(Goal(object_id=part_id, max_age=max_age, now=self._live.now() if now is None else now))

    def objects(self) -> tuple[KnownObject, ...]:
        """The things that goals have found, in the map's frame. It is quick, and waits for no goal."""
        now = self._reviewed()
        return now.objects.listed(now.snapshot)

    def part(self, object_id: str) -> Part:
        """A known object as it was last found, unchecked, in the map's frame. An unknown id raises `GoalError`."""
        now = self._reviewed()
        return as_answer(now.objects.part(object_id, now.snapshot), now.snapshot, now.robot)

    def find_placement(self, surface: str, object_id: str = "", size: ArrayLike | None = None) -> tuple[Floats, ...]:
        """Free, level spots for a known object, or for a length, width and height. A failure raises `GoalError`.

        `surface` is a known object's id or a sentence. Each spot is a (4, 4) pose in the map's frame, best first: the
        middle of the footprint, with +Z up and +X along the length.
        """
        gripper = self.settings.gripper
        return find_placement(surface, object_id, size, self.ground, self._live, self.tools.renderer, gripper)

    def forget(self, object_id: str) -> None:
        """Drop a known object. An unknown id raises `GoalError`."""
        objects = self._live.objects
        objects.discard(objects.get(object_id).id)

    def version(self) -> tuple[str, int, int]:
        """The map's id and revision, and the objects' revision. A save is due when this has changed."""
        with self._live.lock:
            snapshot = self.snapshot()
            return snapshot.map_id, snapshot.revision, self._live.objects.revision

    def _reviewed(self) -> Moment:
        now = self._live.moment()
        with suppress(DamagedMapError):  # whoever goes on to read the damage is told of it
            now.review(lambda: self.tools.renderer)
        return now
