"""The messages of one camera, queued until they can be matched by their stamps."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from splatscout_ros.errors import UnusableFrameError
from splatscout_ros.geometry.frame import NANOSECONDS
from splatscout_ros.settings.sensor import Role, SensorSettings

SIMULTANEOUS = NANOSECONDS // 500
"""Stamps this close are paired without waiting for a closer partner."""
PATIENCE = 0.25
"""Seconds for which a better partner or calibration is awaited when one is already at hand."""
RESTART = NANOSECONDS // 10
"""An image this much older than the one before it means that the clock has started again."""
INFO_ROLES: tuple[Role, ...] = ("color_info", "depth_info")
KEPT_INFOS = 4096
OVERRUN = "mapping is slower than the camera"


@dataclass(frozen=True, eq=False)
class StampedMessage:
    message: Any
    stamp: int
    arrival: float
    """Seconds on the stream's clock."""


Bundle = dict[Role, StampedMessage]
"""The messages that make one frame."""


class Synchronizer:
    """Not thread-safe. `drop` is told of each colour image that will make no frame."""

    def __init__(
        self, topics: dict[Role, str], settings: SensorSettings, drop: Callable[[UnusableFrameError], None]
    ) -> None:
        self.topics = topics
        self.last: dict[Role, StampedMessage] = {}
        """The message that came last on each topic."""
        self.obstacle: UnusableFrameError | None = None
        """What the oldest pair is waiting for."""
        self.pairs: deque[Bundle] = deque()
        self.paired = 0
        self._queues: dict[Role, deque[StampedMessage]] = {
            role: deque(maxlen=KEPT_INFOS if role in INFO_ROLES else settings.queue_size) for role in topics
        }
        self._size, self._tolerance, self._drop = settings.queue_size, settings.pair_tolerance * NANOSECONDS, drop

    def add(self, role: Role, stamped: StampedMessage) -> int | None:
        """Queue a message. If it shows that the camera's clock has jumped back, return the stamp before the jump."""
        previous, self.last[role] = self.last.get(role), stamped
        old_stamp = None
        if previous and stamped.stamp < previous.stamp - RESTART:
            if role in ("color", "depth"):
                old_stamp = previous.stamp
                self._restart(old_stamp, stamped.stamp)
            else:
                self._queues[role].clear()
        if role == "color" and len(self._queues[role]) == self._size:
            self._drop(self._unpaired())
        self._queues[role].append(stamped)
        self.pair(stamped.arrival)
        return old_stamp

    def pair(self, now: float) -> None:
        """Match each colour image with the nearest depth image, once no nearer one can be expected."""
        colors, depths = self._queues["color"], self._queues["depth"]
        while colors and depths:
            earlier, later = sorted((colors, depths), key=lambda queue: queue[0].stamp)
            gap = later[0].stamp - earlier[0].stamp
            if gap > self._tolerance or (len(earlier) > 1 and abs(earlier[1].stamp - later[0].stamp) < gap):
                if earlier is colors:
                    self._drop(self._unpaired())
                earlier.popleft()
            elif gap <= SIMULTANEOUS or len(earlier) > 1 or now - later[0].arrival > PATIENCE:
                self.pairs.append({"color": colors.popleft(), "depth": depths.popleft()})
                self.paired += 1
                if len(self.pairs) > self._size:
                    self.pairs.popleft()
                    self._drop(self.obstacle or UnusableFrameError(OVERRUN, OVERRUN))
            else:
                return

    def complete(self, bundle: Bundle, now: float) -> bool:
        """Give a pair its calibrations and mask. False, with `obstacle` set, if they may yet come."""
        for role, image in zip(INFO_ROLES, (bundle["color"], bundle["depth"]), strict=True):
            infos = self._queues[role]
            # Calibration may change with every image, and an image may overtake its own.
            if not infos or (0 < infos[-1].stamp < image.stamp and now - image.arrival <= PATIENCE):
                return self._wait("no camera_info", f"nothing has arrived on {self.topics[role]}")
            while len(infos) > 1 and infos[1].stamp <= image.stamp:
                infos.popleft()
            bundle[role] = infos[0]
        if "mask" not in self._queues:
            return True
        masks, stamp = self._queues["mask"], bundle["color"].stamp
        detail = f"{self.topics['mask']} has no mask within sensor.pair_tolerance of the image"
        if not masks or (masks[-1].stamp < stamp - SIMULTANEOUS and now - masks[-1].arrival <= PATIENCE):
            return self._wait("no mask", detail)
        bundle["mask"] = min(masks, key=lambda mask: abs(mask.stamp - stamp))
        if abs(bundle["mask"].stamp - stamp) <= self._tolerance:
            return True
        if masks[-1].stamp > stamp:
            raise UnusableFrameError("no mask", detail)
        return self._wait("no mask", detail)

    def close(self) -> None:
        """Nothing more will come: drop all that still waits."""
        for _ in self._queues["color"]:
            self._drop(self._unpaired())
        for _ in self.pairs:
            self._drop(self.obstacle or UnusableFrameError(OVERRUN, OVERRUN))
        self._queues["color"].clear()
        self.pairs.clear()

    def _wait(self, reason: str, detail: str) -> bool:
        self.obstacle = UnusableFrameError(reason, detail)
        return False

    def _restart(self, old_stamp: int, new_stamp: int) -> None:
        """Each topic shows the jump in its own time, so the other one may already hold images of the new clock."""
        lost = len(self.pairs)
        self.pairs.clear()
        for role in ("color", "depth"):
            queue = self._queues[role]
            while queue and abs(queue[0].stamp - old_stamp) < abs(queue[0].stamp - new_stamp):
                queue.popleft()
                lost += role == "color"
        for _ in range(lost):
            self._drop(UnusableFrameError("clock jumped back", "a bag looped or a simulator was reset"))

    def _unpaired(self) -> UnusableFrameError:
        color, depth = self.topics["color"], self.topics["depth"]
        if "depth" not in self.last:
            return UnusableFrameError("no depth", f"nothing has arrived on {depth}")
        gap = abs(self.last["color"].stamp - self.last["depth"].stamp) / NANOSECONDS
        return UnusableFrameError(
            "no depth at that time",
            f"{color} has no partner on {depth} within sensor.pair_tolerance; their last stamps are {gap:.3f} s apart",
        )
