"""What the runner asks of a benchmark: scenes with queries, and a score for an answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from splatscout_ros.captures import Capture, Stream, open_capture
from splatscout_ros.errors import BadInputError
from splatscout_ros.evaluation.answer import Answer, Region
from splatscout_ros.evaluation.patch import Patch
from splatscout_ros.geometry.arrays import Bools, Bytes, Floats, Ints
from splatscout_ros.grounding.goal import Hint
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.settings import Settings

ABSENT = "absent"
"""The role of a query that names nothing in its scene."""


@dataclass(frozen=True, eq=False)
class Target:
    """Where one true thing is."""

    centre: Floats
    """(3,) of its box."""
    radius: float
    """Half its box's diagonal, in metres."""
    approach: Floats | None = None
    """(3,) unit vector, for a handle or knob."""
    long_axis: Floats | None = None
    """(3,) unit vector of either sign, for a handle that has a long side."""


@dataclass(frozen=True, eq=False)
class Query:
    qid: str
    text: str
    role: str
    targets: tuple[Target, ...] = ()
    """Empty also where the labels are only masks in images."""
    depthless: bool = False
    """The camera measures no depth on a target."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """The true and the predicted mask in one test photograph."""

    frame: str
    photograph: Callable[[], Bytes]
    truth: Patch
    prediction: Patch


@dataclass(frozen=True, eq=False)
class Score:
    ious: dict[str, float]
    """By test frame, or under one name where the measure is in space. Empty if the query is not in the mean."""
    comparisons: Sequence[Comparison] = ()
    right: bool | None = None
    """The benchmark's own verdict, if it has a rule for one."""

    @classmethod
    def of_masks(cls, comparisons: Sequence[Comparison]) -> "Score":
        return cls({each.frame: each.truth.iou(each.prediction) for each in comparisons}, comparisons)


@dataclass(frozen=True)
class Sources:
    """Where a benchmark's files are, and how to read them."""

    scenes: Path
    labels: Path
    stream: Stream | None = None
    kept: Path | None = None
    """A folder for true masks that are slow to make."""
    settings: Settings = field(default_factory=Settings)
    """For reading the frames that answers are scored in."""


@dataclass(eq=False)
class Case(ABC):
    """One scene. Making it reads nothing, and dropping it frees all that it has read."""

    id: str
    sources: Sources
    notes: list[str] = field(default_factory=list, init=False)
    """What a reader of the figures should know."""

    @property
    @abstractmethod
    def queries(self) -> Sequence[Query]: ...

    @abstractmethod
    def score(self, query: Query, answer: Answer) -> Score: ...

    @property
    def folder(self) -> Path:
        """The capture."""
        return self.sources.scenes / self.id

    @property
    def withheld(self) -> list[str]:
        """The frames that the labels, not the capture's own split, keep out of the map."""
        return []

    def depth_from_mesh(self, settings: Settings) -> bool:
        """Whether the capture's depth is cast from the ground truth."""
        return False

    def capture(self, settings: Settings) -> Capture:
        """The frames for mapping."""
        return open_capture(self.folder, settings.sensor, self.sources.stream)

    def map_settings(self, settings: Settings, with_oracle: bool) -> Settings:
        return settings

    def check_map(self, size: int) -> None:  # noqa: B027
        """Raise if a map of so many Gaussians cannot be scored."""

    def true_boxes(self, query: Query, keyframes: Sequence[Keyframe]) -> list[Hint]:
        """One for each target that a keyframe shows."""
        raise BadInputError("this benchmark's labels give no true boxes in the training frames, so it has no oracle")

    def true_masks(self, query: Query, crop: Crop) -> list[Bools]:
        """(H, W) for each target."""
        raise BadInputError("this benchmark's labels give no true masks in the training frames")

    def region_of_vertices(self, vertices: Ints) -> Region:
        raise BadInputError("this benchmark has no mesh, so an answer cannot be given as vertices")


def kept_hints(hints: list[Hint], keyframes: Sequence[Keyframe]) -> list[Hint]:
    """The labels' boxes, if the map has their frames."""
    if missing := {hint.frame for hint in hints} - {keyframe.name for keyframe in keyframes}:
        raise BadInputError(f"the map lacks the frame {min(missing)} of a hint; build it with --keep-all-frames")
    return hints


@dataclass(frozen=True)
class Benchmark:
    name: str
    scene_ids: Callable[[Sources], list[str]]
    case: Callable[[str, Sources], Case]
    by_frame: bool = False
    """The mean is over (frame, query) pairs, accuracy is strict, and missing answers are skipped."""
    has_true_masks: bool = False
    skips_blocked: bool = False
    """A query that a content filter blocked leaves the mean."""
