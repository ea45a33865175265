"""The one folder in which the node reads and writes maps."""

import threading
from contextlib import ExitStack, nullcontext
from pathlib import Path

from splatscout_ros.atomic import owning
from splatscout_ros.errors import BadInputError
from splatscout_ros.scout import Scout
from splatscout_ros.settings.node import NodeSettings


class MapFolder:
    def __init__(self, scout: Scout, settings: NodeSettings) -> None:
        """Loads the map named in the settings, if any. With autosave, the node owns that file until `close`."""
        self._scout = scout
        self._folder = Path(settings.map_folder).expanduser().resolve()
        self._lock = threading.RLock()
        self._own = self._path(settings.map_name) if settings.autosave_period else None
        self._autosaved: tuple[str, int, int] | None = None
        """The `version` of the live map, when `_own` last held just that."""
        with ExitStack() as stack:
            if self._own:
                stack.enter_context(owning(self._own))
            if settings.map_name and (not self._own or self._own.exists()):
                self.load(settings.map_name)
            self.close = stack.pop_all().close

    def save(self, name: str) -> tuple[Path, Path | None]:
        """Returns the file, and the new name of what it held if that was set aside."""
        with self._lock:
            path, version = self._path(name), self._scout.version()
            if not self._scout.snapshot().size:
                raise BadInputError("the map is empty, so it was not saved")
            with nullcontext() if path == self._own else owning(path):
                aside = self._scout.save(path)
            if path == self._own:
                self._autosaved = version
        return path, aside

    def load(self, name: str) -> Path:
        with self._lock:
            path = self._path(name)
            self._scout.load(path)
            self._autosaved = self._scout.version() if path == self._own else None
        return path

    def reset(self) -> None:
        with self._lock:
            self._scout.reset()

    def autosave(self) -> Path | None:
        """Save a changed map. Returns the new name of an earlier one, if that was set aside."""
        with self._lock:
            compared = 2 if self._scout.localization().fault else 3  # A lost robot writes no new objects.
            is_saved = self._autosaved and self._autosaved[:compared] == self._scout.version()[:compared]
            if not self._own or not self._scout.snapshot().size or is_saved:
                return None
            return self.save(str(self._own))[1]

    def _path(self, name: str) -> Path:
        path = (self._folder / name).resolve()
        if self._folder not in path.parents:
            raise BadInputError(f"'{name}' does not name a map inside the map folder, {self._folder}")
        return path
