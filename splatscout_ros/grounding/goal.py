"""What goes into one grounding, and what comes out of it."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bytes, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.perception.part import Part


@dataclass(frozen=True)
class Hint:
    """An operator's box, or point, on a keyframe."""

    frame: str
    box: Box


@dataclass(frozen=True)
class ImageBox:
    """A box, or a point, in the pixels of a frame that the map has been given. It need not be a keyframe."""

    box: Box
    frame_id: str = ""
    """That frame's `sensor`. Empty means any camera."""
    stamp: int = 0
    """That frame's. Zero means the newest."""


@dataclass(frozen=True, eq=False)
class Volume:
    """A box, or a point, in the map's frame."""

    pose: Floats
    """(4, 4) its centre and axes."""
    size: Floats = field(default_factory=lambda: np.zeros(3))
    """(3,) full side lengths in metres. All zero for a point."""

    def __post_init__(self) -> None:
        for name in ("pose", "size"):
            object.__setattr__(self, name, np.array(getattr(self, name), float))

    @classmethod
    def at(cls, centre: ArrayLike, size: ArrayLike = (0, 0, 0)) -> "Volume":
        """Along the map's axes."""
        return cls(pose.from_rotation(np.eye(3), centre), np.asarray(size))


@dataclass(frozen=True)
class Goal:
    """A query and its limits. Zero means the value in the `goal` settings."""

    query: str = ""
    timeout: float = 0.0
    """Seconds on the steady clock."""
    max_steps: int = 0
    max_age: float = 0.0
    """The oldest acceptable sighting, in seconds before `now`."""
    context_radius: float = 0.0
    """How far `scene_cloud` reaches beyond the part, in metres."""
    now: int | None = None
    """The present on the frames' clock, in nanoseconds. None means the stamp of the map's newest frame."""
    hints: tuple[Hint, ...] = ()
    """One box for each thing. They take the place of the VLM."""
    image_box: ImageBox | None = None
    """Likewise, on a camera image."""
    robot: Floats | None = field(default=None, compare=False)
    """(4, 4) the robot's pose in the map, with x forward, for "on my left". None means that of the latest camera."""
    object_id: str = ""
    """A known object or an earlier candidate. With no query it is the answer, and with one it is searched on."""
    region: Volume | None = None
    """With no query, the thing that is there. With one, only things there count."""
    afresh: bool = False
    """Search the map, even if the same question has been answered and nothing new bears on it."""


def check_text(*texts: str) -> None:
    """A ROS 2 message ends a string at its first NUL, so the rest of a sentence would be dropped unseen."""
    if any("\0" in text for text in texts):
        raise GoalError(Code.INVALID_GOAL, "the goal's text has a NUL character in it")


class State(IntEnum):
    THINKING = 0
    EXPLORING = 1
    SEGMENTING = 2
    LIFTING = 3
    CHECKING = 4


@dataclass(frozen=True, eq=False)
class Progress:
    """What a running goal is doing."""

    state: State
    step: int
    max_steps: int
    tokens: int
    elapsed: float
    note: str
    image: Bytes | None = None
    """(H, W, 3) RGB: what the VLM has just been shown, if anything."""


@dataclass(frozen=True, eq=False)
class Outcome:
    code: Code
    message: str = ""
    parts: tuple[Part, ...] = ()
    """Every thing that the sentence names. Empty unless `code` is NONE."""
    candidates: tuple[Part, ...] = ()
    """What was considered before a failure. Not to act on."""
    map_id: str = ""
    map_revision: int = 0
    seconds: float = 0.0
    steps: int = 0
    tokens: int = 0
    """Input and output tokens of the chat policy."""
    encodings: int = 0
    """Images that the embedded VLM had to encode."""
    trace_id: str = ""
    trace: tuple[Progress, ...] = field(default=(), repr=False)
    suggested_views: tuple[Floats, ...] = ()
    """(4, 4) optical frames from which another look could cure the failure, best first."""

    def summary(self) -> dict[str, object]:
        """The plain values of `result.json`, but for the names of the parts' files."""
        return {
            "error": self.code.name,
            "message": self.message,
            "steps": self.steps,
            "tokens": self.tokens,
            "seconds": round(self.seconds, 2),
            "map_id": self.map_id,
            "map_revision": self.map_revision,
            "trace_id": self.trace_id,
            "parts": [part.summary() for part in self.parts],
            "candidates": [part.summary() for part in self.candidates],
            "suggested_views": [pose.summary(view) for view in self.suggested_views],
        }
