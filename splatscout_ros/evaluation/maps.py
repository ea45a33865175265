"""Each scene's map: supplied, kept from an earlier run, or built now."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from splatscout_ros.errors import BadInputError
from splatscout_ros.evaluation import keys
from splatscout_ros.evaluation.case import Case
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.perception.scene import Scene
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings
from splatscout_ros.splats.io.files import read_splat

SCENE_FIELD = "{scene}"

Tracker = Callable[[Iterable[Any], str, int | None], Iterable[Any]]
"""Passes items on, showing progress under a description, out of a total."""


@dataclass(frozen=True)
class MapSource:
    folder: Path
    """A `<scene>.map` in it is used as it is. Other maps are built into it."""
    splat: str = ""
    """Trained Gaussians to adopt, with `{scene}` for each scene's id."""
    track: Tracker = lambda items, description, total: items


class SceneMap:
    """The map is loaded when first used, so a scene whose scores are all kept costs nothing."""

    def __init__(self, case: Case, source: MapSource, settings: Settings, tools: Toolkit) -> None:
        self.case = case
        self.tools = tools
        self.splat = Path(source.splat.replace(SCENE_FIELD, case.id)) if source.splat else None
        self._source = source
        self._settings = settings.updated({"training.live": False})  # answers are drawn on the map that gave them
        self._supplied = source.folder / f"{case.id}.map"
        self.is_supplied = self._supplied.is_file() and not self.splat

    @cached_property
    def key(self) -> str:
        if self.is_supplied:
            return keys.files_digest(self._supplied)
        files = keys.files_digest(self.case.folder, *([self.splat] if self.splat else []))
        inputs = keys.digest(
            files, self.case.sources.stream, self.case.withheld, self._settings.map, self._settings.sensor
        )
        return f"{inputs}-{keys.code_digest(keys.MAPPING_CODE)}"

    @cached_property
    def depth_from_mesh(self) -> bool:
        """Whether the map rests on depth that was cast from the ground truth."""
        return not self.splat and self.case.depth_from_mesh(self._settings)

    @cached_property
    def scout(self) -> Scout:
        if not self._path.is_file():
            self._build(self._path)
        scout = Scout.open(self._path, self._settings)
        self.case.check_map(scout.snapshot().size)
        return scout

    @cached_property
    def scene(self) -> Scene:
        return Scene(self.scout.snapshot(), self.tools.renderer)

    def index(self) -> None:
        """For the embedded policy. It is a part of mapping, and not of a goal's time."""
        new: list[int] = []
        self.tools.index.fill(self.scene.keyframes, lambda done, total: new.append(done))
        if new and not self.is_supplied:
            self.scout.save(self._path)

    @property
    def _path(self) -> Path:
        return self._supplied if self.is_supplied else self._source.folder / f"{self.case.id}-{self.key}.map"

    def _build(self, path: Path) -> None:
        scout, capture = Scout(self._settings), self.case.capture(self._settings)
        items = self._source.track(capture, f"Mapping {self.case.id}", capture.count)
        if self.splat:
            gaussians = read_splat(self.splat).gaussians
            self.case.check_map(len(gaussians))
            scout.adopt(gaussians, (item for item in items if isinstance(item, Frame)))
        else:
            for item in items:
                scout.add(item)
        if not scout.snapshot().size:
            raise BadInputError(f"{self.case.folder} has no depth from map.min_range to map.max_range")
        scout.save(path)
        same_inputs = path.name.rpartition("-")[0]
        for earlier in path.parent.glob("*.map"):
            if earlier != path and earlier.name.rpartition("-")[0] == same_inputs:
                earlier.unlink(missing_ok=True)  # built by other code, so it can never be used again
