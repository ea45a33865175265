"""Answers that another method wrote to a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, Strict, field_validator

from splatscout_ros.captures.folders.text_files import read_json
from splatscout_ros.errors import BadInputError, Code
from splatscout_ros.evaluation import keys
from splatscout_ros.evaluation.answer import Answer, Region, Selected, Weighted, checked_rows
from splatscout_ros.evaluation.case import Benchmark, Query
from splatscout_ros.evaluation.maps import SceneMap
from splatscout_ros.geometry.arrays import Bools, Ints
from splatscout_ros.perception.selection import Selection

_Index = Annotated[int, Field(ge=0, lt=2**53)]
_Listed = Annotated[_Index, Strict()]
"""Not `true` or `1.0`, which would be a mask or a weight for every Gaussian."""
KINDS = ("gaussians", "weights", "vertices")


class _Entry(BaseModel, extra="allow"):
    gaussians: list[_Listed] | None = None
    weights: dict[_Index, Annotated[float, Field(ge=0, le=1)]] | None = None
    vertices: list[_Listed] | None = None
    blocked: bool | str | None = False
    """Or the reason for which it was."""

    @field_validator("weights", mode="before")
    @classmethod
    def _from_pairs(cls, value: Any) -> Any:
        is_pairs = isinstance(value, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in value)
        return {str(index): weight for index, weight in value} if is_pairs else value


@dataclass(frozen=True)
class AnswersFile:
    """A `Contestant` that looks its answers up by qid."""

    name: str
    key: str
    entries: dict[str, _Entry | None]
    skips_missing: bool

    def answer(self, room: SceneMap, query: Query) -> Answer | None:
        entry = self.entries.get(query.qid)
        if entry.blocked if entry else self.skips_missing:
            return None
        if region := entry and _region(entry, room):
            return Answer(Code.NONE, region)
        return Answer(Code.NOT_FOUND, message="the answer is empty" if entry else "the file has no answer")


def read_answers(paths: Sequence[Path], benchmark: Benchmark) -> list[AnswersFile]:
    files, stems = [], [path.stem for path in paths]
    for path in dict.fromkeys(paths):
        entries = read_json(path, dict[str, _Entry | None])
        for qid, entry in entries.items():
            if entry and sum(bool(getattr(entry, kind)) for kind in KINDS) > 1:
                raise BadInputError(f"{path}: the answer to {qid} has more than one of {', '.join(KINDS)}")
            if entry and entry.model_extra and not entry.model_fields_set & {*KINDS, "blocked"}:
                raise BadInputError(f"{path}: the answer to {qid} has none of {', '.join(KINDS)}")
        name = path.stem if stems.count(path.stem) == 1 else str(path)
        files.append(AnswersFile(name, keys.digest(name, path.read_bytes()), entries, benchmark.by_frame))
    return files


def _region(entry: _Entry, room: SceneMap) -> Region | None:
    if entry.vertices:
        return room.case.region_of_vertices(np.unique(entry.vertices))
    if entry.gaussians:
        rows, _ = _rows(np.unique(entry.gaussians), room)
        return Selected(room.scene, Selection.of_rows(room.scene.gaussians, rows)) if len(rows) else None
    if entry.weights:
        rows, present = _rows(np.array(list(entry.weights)), room)
        weights = np.zeros(len(room.scene.gaussians), np.float32)
        weights[rows] = np.array(list(entry.weights.values()))[present]
        return Weighted(room.scene, weights) if weights.max() > 0.5 else None
    return None


def _rows(indices: Ints, room: SceneMap) -> tuple[Ints, Bools]:
    """The map's rows of the indices that it has, and which those are. Reading a splat drops Gaussians that are NaN."""
    if not (room.splat or room.is_supplied):
        raise BadInputError(f"answers index Gaussians, so give theirs with --splat, or as {room.case.id}.map in --maps")
    ids = room.scene.gaussians.ids.astype(np.int64) if room.splat else np.arange(len(room.scene.gaussians))
    rows = np.searchsorted(ids, checked_rows(indices, int(ids[-1]) + 1, "Gaussians"))
    present = ids[rows] == indices
    return rows[present], present
