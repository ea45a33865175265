"""Work on a live map, on a thread of its own: refining its Gaussians, and indexing its keyframes."""

import logging
import os
import threading
import weakref
from collections.abc import Callable
from typing import Protocol

from splatscout_ros.errors import SplatScoutError
from splatscout_ros.mapping.snapshot import MapSnapshot

PAUSE = 1.0  # seconds between looks at the map
LEAST_KEYFRAMES = 8  # fewer would be fitted at the cost of every other view
LEAST_NEW = 0.1  # share of the keyframes that must be new for another round
NICENESS = 10  # of indexing, so that frames are mapped first
STOP_PATIENCE = 5.0  # seconds

_log = logging.getLogger(__name__)


class LiveMap(Protocol):
    def snapshot(self) -> MapSnapshot: ...

    def refine(self, seconds: float, between_steps: Callable[[float], None]) -> int: ...

    def index(self, between_steps: Callable[[float], None]) -> int: ...


class _StoppedError(Exception):
    pass


class _Background:
    """Runs rounds until it is stopped or the map is dropped."""

    work: str

    def __init__(self, owner: LiveMap) -> None:
        self._owner, self._stopping = weakref.ref(owner), threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"splatscout-{self.work}", daemon=True)
        self._thread.start()
        weakref.finalize(owner, self.stop)  # also runs at exit, which a thread inside CUDA would abort

    def stop(self) -> None:
        """A round in progress is abandoned."""
        self._stopping.set()
        if threading.current_thread() is not self._thread:
            self._thread.join(STOP_PATIENCE)

    def _run(self) -> None:
        while not self._stopping.wait(PAUSE):
            try:
                if owner := self._owner():
                    self._round(owner)
            except _StoppedError:
                return
            except Exception as error:
                expected = isinstance(error, SplatScoutError)
                _log.warning("a round of %s was dropped: %s", self.work, error, exc_info=not expected)
            owner = None

    def _round(self, owner: LiveMap) -> None:
        raise NotImplementedError

    def _check(self, progress: float) -> None:
        if self._stopping.is_set():
            raise _StoppedError


class BackgroundRefiner(_Background):
    """Runs a round of `seconds` whenever enough keyframes are new."""

    work = "refinement"

    def __init__(self, owner: LiveMap, seconds: float) -> None:
        self._seconds, self._used = seconds, set[tuple[str, int]]()
        super().__init__(owner)

    def _round(self, owner: LiveMap) -> None:
        keyframes = {(keyframe.name, keyframe.stamp) for keyframe in owner.snapshot().keyframes}
        new = len(keyframes - self._used)
        if len(keyframes) >= LEAST_KEYFRAMES and new >= LEAST_NEW * len(keyframes):
            self._used = keyframes
            owner.refine(self._seconds, self._check)


class BackgroundIndexer(_Background):
    work = "indexing"

    def _run(self) -> None:
        os.nice(NICENESS)  # on Linux, of this thread and of the workers that it starts
        super()._run()

    def _round(self, owner: LiveMap) -> None:
        owner.index(self._check)
