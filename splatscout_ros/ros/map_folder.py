"""The one folder in which the node reads and writes maps."""

import threading
from pathlib import Path

from splatscout_ros.errors import BadInputError
from splatscout_ros.scout import Scout
from splatscout_ros.settings.node import NodeSettings


class MapFolder:
    def __init__(self, scout: Scout, settings: NodeSettings) -> None:
        """Loads the map named in the settings, if any."""
        self._scout, self._name = scout, settings.map_name
        self._folder = Path(settings.map_folder).expanduser().resolve()
        self._lock = threading.RLock()
        self._autosaved: tuple[str, int] | None = None
        """The id and revision of the map that `map_name` holds."""
        if self._name and (self._path(self._name).exists() or not settings.autosave_period):
            self.load(self._name)

    def save(self, name: str) -> Path:
        with self._lock:
            path, snapshot = self._path(name), self._scout.snapshot()
            if not snapshot.size:
                raise BadInputError("the map is empty, so it was not saved")
            path.parent.mkdir(parents=True, exist_ok=True)
            self._scout.save(path)
            self._note(path, snapshot.map_id, snapshot.revision)
        return path

    def load(self, name: str) -> Path:
        with self._lock:
            path = self._path(name)
            self._scout.load(path)
            snapshot = self._scout.snapshot()
            self._note(path, snapshot.map_id, snapshot.revision)
        return path

    def reset(self) -> None:
        with self._lock:
            self._scout.reset()

    def autosave(self) -> None:
        """Save a changed map. After a reset or a load, the earlier map is first set aside under its id."""
        with self._lock:
            path, snapshot = self._path(self._name), self._scout.snapshot()
            if not snapshot.size or self._autosaved == (snapshot.map_id, snapshot.revision):
                return
            if self._autosaved and self._autosaved[0] != snapshot.map_id and path.exists():
                map_id, revision = self._autosaved
                path.rename(self._path(str(path.with_stem(f"{path.stem}-{map_id}-{revision}"))))
            self.save(self._name)

    def _note(self, path: Path, map_id: str, revision: int) -> None:
        if self._name and path == self._path(self._name):
            self._autosaved = map_id, revision

    def _path(self, name: str) -> Path:
        path = (self._folder / name).resolve()
        if self._folder not in path.parents:
            raise BadInputError(f"'{name}' does not name a map inside the map folder, {self._folder}")
        return path
