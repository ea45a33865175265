"""GR-ScanNet and Causal-ScanNet: IoU over the points of a labelled mesh, with one Gaussian for each."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from plyfile import PlyData, PlyParseError
from pydantic import BaseModel, Field

from splatscout_ros.captures.folders.text_files import read_json
from splatscout_ros.captures.scannetpp import Mesh
from splatscout_ros.errors import BadInputError
from splatscout_ros.evaluation.answer import Answer, Region, Vertices, checked_rows
from splatscout_ros.evaluation.case import ABSENT, Case, Query, Score, Sources
from splatscout_ros.geometry.arrays import Ints


class _Entry(BaseModel):
    label: list[str] = Field(min_length=1)
    gt_id: list[int | None] | int | None

    @property
    def ids(self) -> list[int]:
        given = self.gt_id if isinstance(self.gt_id, list) else [self.gt_id]
        return [each for each in given if each is not None and each >= 0]


class _Document(BaseModel):
    gt_info: list[_Entry]
    file: str = ""


def gr_scene_ids(sources: Sources) -> list[str]:
    return sorted({path.stem.removeprefix("gr-scannet_") for path in sources.labels.glob("[!.]*.json")})


def causal_scene_ids(sources: Sources) -> list[str]:
    return sorted(path.name.removesuffix("_text") for path in sources.labels.glob("*_text"))


class _PointCase(Case):
    id_fields: tuple[str, ...]
    """The vertex properties that `gt_id` may refer to, the preferred first."""

    @abstractmethod
    def _documents(self) -> Sequence[Path]: ...

    @property
    def queries(self) -> Sequence[Query]:
        return list(self._truth)

    def check_map(self, size: int) -> None:
        if size != len(self._points):
            raise BadInputError(
                f"this benchmark needs one Gaussian for each of the {len(self._points)} points of {self.id}, in their "
                f"order, but the map has {size}; give such Gaussians with --splat or --maps"
            )

    def score(self, query: Query, answer: Answer) -> Score:
        truth, prediction = self._truth[query], answer.region.rows if answer.region else np.zeros(0, int)
        union = len(np.union1d(truth, prediction))
        return Score({"points": len(np.intersect1d(truth, prediction)) / union if union else 1.0})

    def region_of_vertices(self, vertices: Ints) -> Region:
        points = np.column_stack([self._points[axis] for axis in "xyz"])
        mesh = Mesh(points, np.zeros((0, 3), np.int32), np.zeros(points.shape, np.uint8))
        return Vertices(mesh, checked_rows(vertices, len(points), "vertices"))

    @cached_property
    def _truth(self) -> dict[Query, Ints]:
        return dict(self._read())

    def _read(self) -> Iterator[tuple[Query, Ints]]:
        asked = Counter[str]()
        for path in self._documents():
            document = read_json(path, _Document)
            ids = self._ids(self._mesh_path(document.file))
            for entry in document.gt_info:
                text, rows = entry.label[0], np.flatnonzero(np.isin(ids, entry.ids))
                asked[text] += 1
                qid = f"{self.id}/{text}" + (f" #{asked[text]}" if asked[text] > 1 else "")
                yield Query(qid, text, "object" if len(rows) else ABSENT), rows

    def _mesh_path(self, name: str) -> Path:
        return self.folder / (Path(name).name or f"{self.id}_vh_clean_2.labels.ply")

    def _ids(self, path: Path) -> Ints:
        vertices = _vertices(path)
        for name in self.id_fields:
            if name in (vertices.dtype.names or ()):
                return vertices[name]
        raise BadInputError(f"the vertices of {path} have no {' or '.join(self.id_fields)}")

    @cached_property
    def _points(self) -> np.ndarray:
        return _vertices(self._mesh_path(read_json(self._documents()[0], _Document).file))


class GrScanNetCase(_PointCase):
    id_fields = ("objectId", "label")

    def _documents(self) -> Sequence[Path]:
        plain = self.sources.labels / f"{self.id}.json"
        return [plain if plain.is_file() else plain.with_name(f"gr-scannet_{plain.name}")]


class CausalScanNetCase(_PointCase):
    id_fields = ("label",)

    def _documents(self) -> Sequence[Path]:
        return sorted((self.sources.labels / f"{self.id}_text").glob("[!.]*.json"))


def _vertices(path: Path) -> np.ndarray:
    try:
        return PlyData.read(path, known_list_len={"face": {"vertex_indices": 3}})["vertex"].data
    except (PlyParseError, KeyError, ValueError) as error:
        raise BadInputError(f"{path} is not a whole PLY mesh: {error}") from None
