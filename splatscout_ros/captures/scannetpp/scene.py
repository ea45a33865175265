"""One ScanNet++ scene, for mapping and for scoring."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field

from splatscout_ros.captures.capture import Capture
from splatscout_ros.captures.folders.shots import load_ahead, made_up_stamp
from splatscout_ros.captures.folders.text_files import read_json
from splatscout_ros.captures.scannetpp.dslr import Dslr, View
from splatscout_ros.captures.scannetpp.iphone import open_iphone
from splatscout_ros.captures.scannetpp.mesh import Mesh
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.arrays import Ints
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.sensors import images
from splatscout_ros.settings.sensor import SensorSettings

CAST_WIDTH = 876
"""Pixels across the depth that is cast for a DSLR image: half of the dataset's own width."""


@dataclass(frozen=True, eq=False)
class SegmentGroup:
    """An entry of segments_anno.json. Groups may overlap."""

    id: int
    label: str
    vertices: Ints
    """(N,) rows of the mesh's vertices, in order."""


class _Segments(BaseModel):
    of_vertex: list[int] = Field(alias="segIndices")


class _Group(BaseModel):
    id: int
    label: str
    segments: list[int]


class _Annotation(BaseModel):
    groups: list[_Group] = Field(alias="segGroups")


class ScanNetPPScene:
    """The folder `data/<id>`. Each piece is read when it is first used."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def mesh(self) -> Mesh:
        return Mesh.from_file(self.folder / "scans" / "mesh_aligned_0.05.ply")

    @cached_property
    def groups(self) -> dict[int, SegmentGroup]:
        """By `id`, which is what PartRef's `obj_id` names."""
        path = self.folder / "scans" / "segments.json"
        segment_of_vertex = np.array(read_json(path, _Segments).of_vertex)
        if len(segment_of_vertex) != len(self.mesh.vertices):
            raise BadInputError(f"{path} has {len(segment_of_vertex)} vertices, and the mesh {len(self.mesh.vertices)}")
        return {
            group.id: SegmentGroup(group.id, group.label, np.flatnonzero(np.isin(segment_of_vertex, group.segments)))
            for group in read_json(path.with_name("segments_anno.json"), _Annotation).groups
        }

    @cached_property
    def dslr(self) -> Dslr:
        """`.train` and `.test` name the posed images that are not marked bad; `.view` and `.camera` take a name."""
        return Dslr(self.folder / "dslr")

    def test_views(self) -> Iterator[View]:
        return map(self.dslr.view, self.dslr.test)

    def capture(self, settings: SensorSettings, stream: str | None = None) -> Capture:
        """The frames for mapping. By default they are the iPhone's if it has depth, since that depth was measured."""
        if stream == "iphone" or (stream is None and (self.folder / "iphone" / "depth.bin").is_file()):
            return open_iphone(self.folder / "iphone", settings)
        mesh = self.mesh if (self.folder / "scans").is_dir() else None
        jobs = [partial(self._dslr_frame, name, index, mesh) for index, name in enumerate(self.dslr.train)]
        read = partial(load_ahead, jobs, self.dslr.skipped)
        warnings = [] if mesh else ["the frames have no depth, since the scene has no scans folder to cast it from"]
        return Capture(self.folder / "dslr", read, len(jobs), depth_from_mesh=mesh is not None, warnings=warnings)

    def _dslr_frame(self, name: str, index: int, mesh: Mesh | None) -> Frame:
        view, depth = self.dslr.view(name), None
        if mesh:
            k = view.camera.intrinsics
            zoom = min(CAST_WIDTH / k.width, 1)
            hits = mesh.cast(view.camera.resized(round(k.width * zoom), round(k.height * zoom)))
            depth = images.masked(hits.depth, view.keep)
        return Frame(name, made_up_stamp(index), view.camera, view.color, depth)
