"""PartRef's label files: queries, and the vertices of the things that they name."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, FiniteFloat, StringConstraints

from splatscout_ros.captures.folders.text_files import read_json
from splatscout_ros.captures.scannetpp import ScanNetPPScene
from splatscout_ros.errors import BadInputError
from splatscout_ros.evaluation.case import ABSENT, Query, Target
from splatscout_ros.evaluation.patch import bounds_of
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Ints

Vector = tuple[FiniteFloat, FiniteFloat, FiniteFloat]
_Keyword = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Reference(_Entry):
    kind: _Keyword
    obj_id: int | None = None
    part_id: str | None = Field(None, validation_alias=AliasChoices("part_id", "partId"))
    vertices: list[int] = Field([], validation_alias=AliasChoices("vertices", "vert_indices"))


class _Query(_Entry):
    qid: str
    text: str
    role: _Keyword
    status: _Keyword
    targets: list[_Reference]
    depthless: bool = False


class _Queries(_Entry):
    queries: list[_Query]


class _Part(_Entry):
    part_id: str = Field("", validation_alias=AliasChoices("part_id", "partId"))
    vertices: list[int] = Field(validation_alias=AliasChoices("vert_indices", "vertIndices"))
    centre: Vector | None = None
    approach: Vector | None = None
    long_axis: Vector | None = None


class _Parts(_Entry):
    n_vertices: int
    parts: list[_Part]


class _Annotations(_Entry):
    annotations: list[_Part]


class _Articulate3d(_Entry):
    data: _Annotations


@dataclass(frozen=True, eq=False)
class MeshQuery(Query):
    vertices: tuple[Ints, ...] = ()
    """For each target, its rows of the mesh's vertices."""


class Labels:
    def __init__(self, folder: Path, scene_id: str, scan: ScanNetPPScene) -> None:
        self._folder, self._id, self._scan = folder, scene_id, scan

    def queries(self, notes: list[str]) -> Iterator[MeshQuery]:
        """The active queries. One whose targets cannot all be found is left out, with a note."""
        entries = read_json(self._folder / "queries" / f"{self._id}.json", _Queries).queries
        inactive = Counter(entry.status for entry in entries if entry.status != "active")
        notes.extend(f"{count} left out with the status '{status}', not 'active'" for status, count in inactive.items())
        for entry in entries:
            if entry.status != "active":
                continue
            parts = [part for part in map(self._resolve, entry.targets) if part and part.vertices]
            if len(parts) < len(entry.targets) or bool(parts) == (entry.role == ABSENT):
                notes.append(f"{entry.qid} is left out: its targets are not in the labels, or do not fit its role")
                continue
            vertices = tuple(self._checked(part.vertices, entry.qid) for part in parts)
            targets = tuple(map(self._target, parts, vertices))
            yield MeshQuery(entry.qid, entry.text, entry.role, targets, entry.depthless, vertices)

    def _resolve(self, reference: _Reference) -> _Part | None:
        match reference.kind:
            case "obj" if reference.obj_id is not None and (group := self._scan.groups.get(reference.obj_id)):
                return _Part.model_construct(vertices=group.vertices.tolist())
            case "part":
                return self._parts.get(reference.part_id)
            case "a3part":
                return self._articulated.get(reference.part_id)
            case "vertices":
                return _Part.model_construct(vertices=reference.vertices)
        return None

    def _checked(self, vertices: list[int], qid: str) -> Ints:
        count = len(self._scan.mesh.vertices)
        if min(vertices) < 0 or max(vertices) >= count:
            raise BadInputError(f"a target of {qid} names vertices that the mesh of {self._id}, with {count}, lacks")
        return np.unique(vertices)

    def _target(self, part: _Part, vertices: Ints) -> Target:
        low, high = bounds_of(self._scan.mesh.vertices[vertices])
        approach, long_axis = (pose.unit(np.array(axis)) if axis else None for axis in (part.approach, part.long_axis))
        centre = np.array(part.centre) if part.centre else (low + high) / 2
        return Target(centre, float(np.linalg.norm(high - low) / 2), approach, long_axis)

    @cached_property
    def _parts(self) -> dict[str | None, _Part]:
        path = self._folder / "anno" / self._id / "parts.json"
        document, count = read_json(path, _Parts), len(self._scan.mesh.vertices)
        if document.n_vertices != count:
            raise BadInputError(f"{path} labels a mesh of {document.n_vertices} vertices, but the scene's has {count}")
        return {part.part_id: part for part in document.parts}

    @cached_property
    def _articulated(self) -> dict[str | None, _Part]:
        document = read_json(self._folder / "articulate3d" / f"{self._id}_parts.json", _Articulate3d)
        return {part.part_id: part for part in document.data.annotations}
