"""The latest robot description, posed by TF."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from splatscout_ros.errors import one_line
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import NANOSECONDS
from splatscout_ros.sensors.link import TfError
from splatscout_ros.sensors.self_filter.distance_field import DistanceField
from splatscout_ros.sensors.self_filter.urdf import RobotModel, read_urdf
from splatscout_ros.sensors.tf import TfBuffer, frame_name

PosedLinks = list[tuple[DistanceField, Floats]]
"""Each with its (4, 4) pose."""


@dataclass(frozen=True)
class RobotConfig:
    patience: float = 1.0
    """Seconds for which frames wait for a link's transform, or for a description that is on its way."""
    named: int = 8
    """The most links that one message names."""


class Robot:
    """`describe` and `expect` may be called on any thread. One worker thread calls `load` and `posed`."""

    def __init__(self, tf: TfBuffer, folders: Sequence[Path], config: RobotConfig | None = None) -> None:
        self._tf, self._folders, self._config = tf, folders, config or RobotConfig()
        self._text = self._loaded = ""
        self._model = RobotModel({}, {})
        self._unreadable: list[str] = []
        self._expected = math.nan
        self._missed_since: dict[str, float] = {}
        self._unposed: dict[str, dict[str, str]] = {}
        """For each camera's frame, the links that its last image went without, and why."""
        self._ever_unposed: dict[str, str] = {}

    def describe(self, text: str) -> None:
        self._text = text

    def expect(self, now: float) -> None:
        """A description has a publisher, so the first images should not overtake it."""
        if math.isnan(self._expected):
            self._expected = now

    def load(self) -> None:
        """Read the description if it is new, which takes seconds. If it is unusable, the one before it stays."""
        if (text := self._text) == self._loaded:
            return
        try:
            self._model, self._unreadable = read_urdf(text, self._folders) if text else RobotModel({}, {}), []
            self._missed_since, self._unposed = {}, {}
        except Exception as error:  # Whatever a parser raises, mapping must go on.
            self._unreadable = [one_line(f"the self-filter cannot use the robot description: {error}")]
        self._loaded = text

    def posed(self, camera_frame: str, stamp: int, arrival: float, now: float) -> PosedLinks:
        """The links in a camera's frame, for an image that came at `arrival`. Raises TfError if it should wait.

        A link that has been awaited in vain is left at its last pose, or out if it has none, until TF has it again.
        """
        patience = self._config.patience
        if self._text != self._loaded or (not self._text and now - self._expected < patience):
            raise TfError("no robot description", "the robot description has not been read yet", may_arrive=True)
        if not (links := self._model.links):
            return []
        prefix = self._prefix(camera_frame)
        poses = self._tf.lookup_all(camera_frame, [prefix + name for name in links], stamp)
        posed, unposed, awaited = [], {}, None
        for (name, field), found in zip(links.items(), poses, strict=True):
            if not isinstance(found, TfError):
                self._missed_since.pop(name, None)
                posed.append((field, found))
            elif found.may_arrive and (
                now - self._missed_since.setdefault(name, arrival) <= patience
                or (now - arrival <= patience and self._is_alive(camera_frame, prefix + name, stamp))
            ):
                awaited = found
            else:
                unposed[name] = str(found)
                with suppress(TfError):
                    posed.append((field, self._tf.held(camera_frame, prefix + name, stamp)))
        if awaited:
            raise awaited
        self._unposed = self._unposed | {camera_frame: unposed}
        self._ever_unposed = unposed | self._ever_unposed
        return posed

    def problems(self, ever: bool = False) -> list[str]:
        """What may let the robot into the map at present or, with `ever`, may have at any time."""
        unposed = {name: why for each in self._unposed.values() for name, why in each.items()}
        lacks = ("shape", self._model.faults), ("pose", self._ever_unposed if ever else unposed)
        return self._unreadable + [self._summary(what, causes) for what, causes in lacks if causes]

    def _is_alive(self, camera_frame: str, frame: str, stamp: int) -> bool:
        with suppress(TfError):
            return stamp - self._tf.lookup(camera_frame, frame, None)[1] < self._config.patience * NANOSECONDS
        return False

    def _summary(self, what: str, causes: dict[str, str]) -> str:
        names, most = list(causes), self._config.named
        listed = ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
        return one_line(f"the self-filter lacks the {what} of {listed} ({causes[names[0]]})")

    def _prefix(self, camera_frame: str) -> str:
        """robot_state_publisher's `frame_prefix`, as the frames above the camera show it."""
        above = [frame_name(camera_frame), *self._tf.ancestors(camera_frame)]
        if any(frame in self._model.links for frame in above):
            return ""
        splits = (frame.rpartition("/") for frame in above)
        return next((prefix + slash for prefix, slash, name in splits if name in self._model.links), "")
