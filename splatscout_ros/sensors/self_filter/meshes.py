"""Finds and reads the mesh files that a URDF names. Nothing is fetched."""

import io
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import numpy as np

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.sensors.self_filter import limits

FORMATS = ".stl", ".dae", ".obj"
LONGEST_NAME = 1000  # characters


def find_mesh(uri: str, folders: Sequence[Path]) -> Path:
    """The file where ROS would find it, or else the one in `folders` whose path ends most like its name."""
    scheme, _, name = uri.rpartition("://")
    if scheme not in ("", "file", "package", "model"):
        raise BadInputError(f"{uri} is not a local file, and is not fetched")
    if PurePosixPath(name).suffix.lower() not in FORMATS or len(name) > LONGEST_NAME:
        raise BadInputError(f"{uri} is not an STL, DAE or OBJ file")
    for path in _candidates(scheme, PurePosixPath(unquote(name)), folders):
        if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises in a forbidden folder before Python 3.14
            return path
    raise BadInputError(f"{uri} was not found; source its workspace, or name a copy in sensor.mesh_folders")


def read_mesh(path: Path) -> Floats:
    """(N, 3, 3) triangles, in metres if the file states its unit. Materials and textures are not opened."""
    try:
        with path.open("rb") as file:
            data = file.read(limits.MOST_MESH_BYTES + 1)
        if len(data) > limits.MOST_MESH_BYTES:
            raise BadInputError(f"it has more than {limits.MOST_MESH_BYTES:,} bytes")
        kind = path.suffix.lower()[1:]
        triangles = _collada(data) if kind == "dae" else _plain(data, kind)
    except Exception as error:  # The parsers' errors share no base class.
        raise BadInputError(f"{path} cannot be read: {error}") from None
    if not len(triangles):
        raise BadInputError(f"{path} has no triangles")
    return triangles


def _candidates(scheme: str, name: PurePosixPath, folders: Sequence[Path]) -> Iterator[Path]:
    parts = name.parts[name.is_absolute() :]
    if scheme in ("package", "model"):
        prefixes = [*filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)), sys.prefix]
        yield from (Path(prefix, "share", *parts) for prefix in prefixes)
    elif name.is_absolute():
        yield Path(name)
    yield from (folder.joinpath(*parts[start:]) for start in range(len(parts)) for folder in folders)


def _plain(data: bytes, kind: str) -> Floats:
    import trimesh

    return np.asarray(trimesh.load_mesh(io.BytesIO(data), kind, process=False, skip_materials=True).triangles)


def _collada(data: bytes) -> Floats:
    """As in RViz, the unit applies and the up axis does not. The scene is walked here so that it can be bounded."""
    import collada

    limits.check_xml(data)
    document = collada.Collada(io.BytesIO(data), ignore=[collada.common.DaeError])
    pending = [(node, np.eye(4)) for node in document.scene.nodes]
    found: list[Floats] = [np.zeros((0, 3, 3))]
    count = nodes = 0
    while pending:
        node, matrix = pending.pop()
        primitives = node.geometry.primitives if isinstance(node, collada.scene.GeometryNode) else ()
        for primitive in primitives:
            faces = primitive.triangleset() if isinstance(primitive, collada.polylist.Polylist) else primitive
            if isinstance(faces, collada.triangleset.TriangleSet) and len(faces) and count <= limits.MOST_TRIANGLES:
                found.append(pose.apply(matrix, faces.vertex[faces.vertex_index].astype(float)))
                count += len(faces)
        children = getattr(node, "children", ())
        nodes += len(children) + len(primitives)
        if nodes > limits.MOST_NODES or count > limits.MOST_TRIANGLES:
            raise BadInputError("its scene is too large")
        pending += [(child, matrix @ node.matrix) for child in children]
    return np.concatenate(found) * (document.assetInfo.unitmeter or 1.0)
