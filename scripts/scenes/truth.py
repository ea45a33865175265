"""Exact facts about the objects and parts of a room."""

import numpy as np
from scipy.linalg import null_space

from .arrays import Floats, Indices
from .prop import Prop


def paths(room: Prop) -> list[str]:
    """List every object and part, each before its own parts."""
    names = (piece.path.split("/") for piece in room.pieces)
    return list(dict.fromkeys("/".join(name[:depth]) for name in names for depth in range(1, len(name) + 1)))


def label(path: str) -> str:
    """Give the noun of a path: `drawer_unit/drawer2` is a `drawer`."""
    return path.rpartition("/")[2].rstrip("0123456789").replace("_", " ")


def vertex_indices(room: Prop, path: str) -> Indices:
    """Give the indices into `room.vertices` of an object or part."""
    return np.flatnonzero(room.per_vertex(piece.is_in(path) for piece in room.pieces))


def tight_box(vertices: Floats, axes: Floats) -> tuple[Floats, Floats]:
    """Give the (3,) centre and (3,) side lengths of (V, 3) points along the rows of (3, 3) `axes`."""
    along = vertices @ axes.T
    return (along.min(axis=0) + along.max(axis=0)) / 2 @ axes, np.ptp(along, axis=0)


def grip_fields(room: Prop, path: str) -> dict[str, object]:
    """Give `approach`, `long_axis`, `centre` and `size` for a handle or knob, and nothing for other parts."""
    part = room.only(path)
    grip = part.pieces[0].grip
    if grip is None or any(piece.path != path for piece in part.pieces):
        return {}
    first = null_space(grip.approach[None])[:, 0] if grip.long_axis is None else grip.long_axis
    centre, size = tight_box(part.vertices, np.array([first, np.cross(grip.approach, first), grip.approach]))
    return {
        "approach": rounded(grip.approach),
        "long_axis": None if grip.long_axis is None else rounded(grip.long_axis),
        "centre": rounded(centre),
        "size": rounded(size),
    }


def boxes(room: Prop) -> dict[str, dict[str, object]]:
    """Describe every path by its box: in its own axes for a handle or knob, otherwise in the room's."""
    described = {}
    for path in paths(room):
        centre, size = tight_box(room.only(path).vertices, np.eye(3))
        upright = {"label": label(path), "centre": rounded(centre), "size": rounded(size)}
        described[path] = upright | grip_fields(room, path)
    return described


def rounded(values: Floats) -> object:
    """Give an array as nested lists, to the micrometre."""
    return (np.round(values, 6) + 0.0).tolist()
