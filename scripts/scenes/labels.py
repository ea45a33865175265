"""A room's mesh and labels, in the files of ScanNet++ and PartRef."""

from pathlib import Path

import numpy as np
from PIL import ImageStat
from plyfile import PlyData, PlyElement

from . import truth
from .files import prepared, write_json
from .materials import Material
from .prop import Prop
from .room import Query, Room

MESH_NAME = "mesh_aligned_0.05.ply"
VERTEX_FIELDS = [(axis, "f4") for axis in "xyz"] + [(channel, "u1") for channel in ("red", "green", "blue")]


def write_scans(folder: Path, scene_id: str, room: Prop) -> None:
    """Write the mesh, one segment for each piece, and the objects."""
    _write_mesh(folder / MESH_NAME, room)
    (folder / "mesh_aligned_0.05_mask.txt").touch()
    segments = room.per_vertex(range(len(room.pieces))).tolist()
    write_json(folder / "segments.json", {"sceneId": scene_id, "segIndices": segments})
    groups = [_segment_group(room, name, number) for name, number in _object_ids(room).items()]
    write_json(folder / "segments_anno.json", {"sceneId": scene_id, "segGroups": groups})


def write_partref(folder: Path, scene_id: str, room: Room) -> None:
    """Write the objects, parts and queries."""
    contents, ids = room.contents, _object_ids(room.contents)
    header = {"scene_id": scene_id, "n_vertices": len(contents.vertices)}
    objects = [
        {"obj_id": number, "label": truth.label(name), "status": "kept", "n_verts": len(contents.only(name).vertices)}
        for name, number in ids.items()
    ]
    parts = [_part(contents, path, ids) for path in truth.paths(contents) if path not in ids]
    anno = folder / "anno" / scene_id
    write_json(anno / "objects.json", header | {"objects": objects})
    write_json(anno / "parts.json", header | {"mesh": MESH_NAME, "parts": parts})
    write_json(anno / "part_verdicts.json", {})
    asked = [_query(contents, query, f"{scene_id}_{index:02d}", ids) for index, query in enumerate(room.queries)]
    document = {"scene_id": scene_id, "version": "v5", "n_queries": len(asked), "queries": asked}
    write_json(folder / "queries" / f"{scene_id}.json", document)


def _write_mesh(path: Path, room: Prop) -> None:
    tones = {material: _mean_colour(material) for material in {piece.material for piece in room.pieces}}
    colours = room.per_vertex(tones[piece.material] for piece in room.pieces)
    columns = [*room.vertices.T, *colours.T]
    vertices = np.rec.fromarrays(columns, dtype=VERTEX_FIELDS)
    faces = np.ascontiguousarray(room.faces, np.int32).view([("vertex_indices", np.int32, 3)]).ravel()
    PlyData([PlyElement.describe(vertices, "vertex"), PlyElement.describe(faces, "face")]).write(prepared(path))


def _object_ids(room: Prop) -> dict[str, int]:
    return {name: number for number, name in enumerate((path for path in truth.paths(room) if "/" not in path), 1)}


def _part_id(path: str) -> str:
    return path.replace("/", "_")


def _mean_colour(material: Material) -> list[float]:
    return [tint * mean for tint, mean in zip(material.colour, ImageStat.Stat(material.image()).mean, strict=True)]


def _segment_group(room: Prop, name: str, number: int) -> dict[str, object]:
    centre, size = truth.tight_box(room.only(name).vertices, np.eye(3))
    return {
        "id": number,
        "objectId": number,
        "label": truth.label(name),
        "segments": [index for index, piece in enumerate(room.pieces) if piece.is_in(name)],
        "obb": {
            "centroid": truth.rounded(centre),
            "axesLengths": truth.rounded(size),
            "normalizedAxes": np.eye(3).ravel().tolist(),
        },
    }


def _part(room: Prop, path: str, ids: dict[str, int]) -> dict[str, object]:
    parent, indices = path.partition("/")[0], truth.vertex_indices(room, path)
    return {
        "part_id": _part_id(path),
        "parent_obj": ids[parent],
        "parent_label": truth.label(parent),
        "label": truth.label(path),
        "n_verts": len(indices),
        "vert_indices": indices.tolist(),
        "source": "generated",
        "source_ref": path,
        "chain": None,
        "verified": True,
        "flags": [],
    } | truth.grip_fields(room, path)


def _query(room: Prop, query: Query, qid: str, ids: dict[str, int]) -> dict[str, object]:
    targets = [
        {"kind": "obj", "tag": str(ids[path]), "obj_id": ids[path]}
        if path in ids
        else {"kind": "part", "tag": path, "part_id": _part_id(path)}
        for path in query.targets
    ]
    entry = {"qid": qid, "text": query.text, "role": query.role, "status": "active", "targets": targets}
    depthless = any(all(piece.material.depthless for piece in room.only(path).pieces) for path in query.targets)
    return {**entry, "needs_id": False} | ({"depthless": True} if depthless else {})
