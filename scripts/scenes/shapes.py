"""Primitive meshes, divided finely enough to carry baked light on their vertices."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import trimesh
from scipy.interpolate import make_interp_spline

from .arrays import Floats, Indices, Points, Vector, unit
from .assets import asset_path
from .materials import Material
from .prop import Piece, Prop, group

CELL_M = 0.03
"""The usual distance between vertices."""
HIDDEN_CELL_M = 0.25
"""The same for faces that are seldom seen."""
CREASE_DEG = 35.0
"""Sharper corners than this are not shaded smoothly."""
LEAST_AREA_M2 = 1e-11
TUBE_SIDES = 14


def box(material: Material, low: Vector, high: Vector, bevel: float = 0.002, cell: float = CELL_M) -> Prop:
    """Make a box between two corners, its edges rounded with radius `bevel`."""
    low, high = np.minimum(low, high), np.maximum(low, high)
    bevel = min(bevel, 0.49 * float(np.min(high - low)))
    rim = bevel * np.array([0.0, 0.55] if bevel > 0.005 else [0.0])
    ticks = [
        np.concatenate([a + rim, _divide(a + bevel, b - bevel, cell), b - rim[::-1]])
        for a, b in zip(low, high, strict=True)
    ]
    sides = []
    for axis in range(3):
        for end in (low, high):
            spans = [end[[axis]] if other == axis else ticks[other] for other in range(3)]
            points = np.stack(np.meshgrid(*spans, indexing="ij"), axis=-1).squeeze(axis)
            core = np.clip(points, low + bevel, high - bevel)
            normals = unit(points - core)
            sides.append(_sheet(material, core + bevel * normals, normals, facing=axis))
    return group(sides)


def slab(material: Material, size: Vector, bevel: float = 0.002, cell: float = CELL_M) -> Prop:
    """Make a box that stands on the origin."""
    x, y, z = size
    return box(material, (-x / 2, -y / 2, 0), (x / 2, y / 2, z), bevel, cell)


def sheet(material: Material, width: float, height: float, cell: float = CELL_M) -> Prop:
    """Make an upright rectangle that stands on the origin and faces -Y."""
    x, z = np.meshgrid(_divide(-width / 2, width / 2, cell), _divide(0, height, cell))
    points = np.stack([x, np.zeros_like(x), z], axis=-1)
    return _sheet(material, points, np.broadcast_to([0.0, -1.0, 0.0], points.shape), facing=1)


def picture(material: Material, width: float, height: float) -> Prop:
    """Make a `sheet` that shows its texture exactly once."""
    (piece,) = sheet(material, width, height).pieces
    uv = piece.vertices[:, [0, 2]] / (width, -height) + (0.5, 1.0)
    return Prop((replace(piece, uv=uv),))


def lathe(material: Material, profile: Points, sides: int = 32) -> Prop:
    """Turn (N, 2) points (radius, z) about Z. The outside is to the right of the profile."""
    points = np.asarray(profile, dtype=float)
    steps = unit(np.diff(points, axis=0))
    is_crease = np.sum(steps[1:] * steps[:-1], axis=1) < np.cos(np.radians(CREASE_DEG))
    breaks = [0, *(np.flatnonzero(is_crease) + 1), len(points) - 1]
    angles = np.linspace(0, 2 * np.pi, sides + 1)

    def revolve(pairs: Floats) -> Floats:
        radius, z = pairs[:, :1], pairs[:, 1:]
        rings = np.broadcast_arrays(radius * np.cos(angles), radius * np.sin(angles), z)
        return np.stack(rings, axis=-1)

    runs = [_refine(points[start : stop + 1]) for start, stop in pairwise(breaks)]
    return group(_sheet(material, revolve(run), revolve(_tangents(run)[:, ::-1] * (1, -1))) for run in runs)


def disc(material: Material, radius: float, height: float) -> Prop:
    """Make a closed cylinder that stands on the origin."""
    return lathe(material, [(0, 0), (radius, 0), (radius, height), (0, height)])


def ball(material: Material, radius: float) -> Prop:
    """Make a sphere around the origin."""
    angles = np.linspace(0, np.pi, 11)
    return lathe(material, radius * np.stack([np.sin(angles), -np.cos(angles)], axis=1), 18)


def tube(material: Material, path: Points, radius: float, end_radius: float | None = None) -> Prop:
    """Sweep a circle along (N, 3) points and close the ends; `end_radius` tapers it."""
    centres = _refine(np.asarray(path, dtype=float))
    tangents = _tangents(centres)
    across = [np.eye(3)[np.argmin(np.abs(tangents[0]))]]
    for tangent in tangents:
        across.append(unit(across[-1] - tangent * (across[-1] @ tangent)))
    first = np.array(across[1:])[:, None]
    angles = np.linspace(0, 2 * np.pi, TUBE_SIDES + 1)[:, None]
    normals = first * np.cos(angles) + np.cross(tangents[:, None], first) * np.sin(angles)
    radii = np.linspace(radius, end_radius or radius, len(centres))
    rings = centres[:, None] + radii[:, None, None] * normals
    result = _sheet(material, rings, normals)
    for end, sign in ((0, -1), (-1, 1)):
        cap = np.stack(np.broadcast_arrays(rings[end], centres[end]))
        result += _sheet(material, cap, np.broadcast_to(sign * tangents[end], cap.shape))
    return result


def curve(points: Points, count: int = 20) -> Floats:
    """Sample a smooth curve through three or more (N, D) points."""
    knots = np.asarray(points, dtype=float)
    along = np.cumsum([0, *np.sqrt(np.linalg.norm(np.diff(knots, axis=0), axis=1))])
    spline = make_interp_spline(along, knots, k=3, bc_type="natural")
    return np.asarray(spline(np.linspace(0, along[-1], count)))


def bent(points: Points, radius: float) -> Floats:
    """Round the corners of a line through (N, D) points."""
    corners = np.asarray(points, dtype=float)
    share = np.linspace(0, 1, 6)[:, None]
    bends = [
        corner + radius * ((1 - share) ** 2 * unit(before - corner) + share**2 * unit(after - corner))
        for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False)
    ]
    return np.concatenate([corners[:1], *bends, corners[-1:]])


def asset(material: Material, name: str) -> Prop:
    """Load a mesh from an asset wheel, with its own texture coordinates if it has any."""
    mesh = trimesh.load_mesh(asset_path(name))
    uv = getattr(mesh.visual, "uv", None)
    if uv is None:
        mesh = trimesh.graph.smooth_shade(mesh, np.radians(CREASE_DEG), facet_minarea=2)
    prop = _piece(material, np.array(mesh.vertices), np.array(mesh.vertex_normals), mesh.faces)
    return prop if uv is None else Prop((replace(prop.pieces[0], uv=uv * (1, -1) + (0, 1)),))


def _divide(start: float, stop: float, cell: float) -> Floats:
    return np.linspace(start, stop, int(np.ceil((stop - start) / cell)) + 1)


def _refine(line: Floats) -> Floats:
    """Add points to an (N, D) line until none is further than a cell from the next."""
    spans = [np.linspace(a, b, int(np.ceil(np.linalg.norm(b - a) / CELL_M)), endpoint=False) for a, b in pairwise(line)]
    return np.concatenate([*spans, line[-1:]])


def _tangents(line: Floats) -> Floats:
    steps = unit(np.diff(line, axis=0))
    return unit(np.concatenate([steps[:1], steps[:-1] + steps[1:], steps[-1:]]))


def _sheet(material: Material, points: Floats, normals: Floats, facing: int | None = None) -> Prop:
    """Triangulate an (R, C, 3) grid."""
    index = np.arange(points[..., 0].size).reshape(points.shape[:2])
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1)
    faces = quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return _piece(material, points.reshape(-1, 3), normals.reshape(-1, 3), faces, facing)


def _piece(material: Material, vertices: Floats, normals: Floats, faces: Indices, facing: int | None = None) -> Prop:
    """Wind the faces outwards, drop empty ones, and project the texture along an axis."""
    first, second, third = vertices[faces].transpose(1, 0, 2)
    areas = np.sum(np.cross(second - first, third - first) * normals[faces].mean(axis=1), axis=1)
    faces = np.where(areas[:, None] > 0, faces, faces[:, ::-1])[np.abs(areas) > LEAST_AREA_M2]
    axis = np.argmax(np.abs(normals).sum(axis=0)) if facing is None else facing
    uv = np.delete(vertices, axis, axis=1) / material.tile_m
    return Prop((Piece(vertices, normals, uv, faces, material),))
