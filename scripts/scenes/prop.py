"""Named triangle meshes, and the ways to move, join, name and articulate them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from .arrays import Floats, Indices, Vector, unit
from .materials import Material

X, Y, Z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
DOWN = (0.0, 0.0, -1.0)


@dataclass(frozen=True)
class Grip:
    """The true axes of a handle or knob."""

    approach: Floats
    """(3,) unit vector from free space towards what carries the part."""
    long_axis: Floats | None
    """(3,) unit vector along a handle; None for a knob."""

    def mapped(self, linear: Floats) -> Grip:
        """Carry the axes through a (3, 3) map."""
        long_axis = None if self.long_axis is None else unit(linear @ self.long_axis)
        return Grip(unit(linear @ self.approach), long_axis)


@dataclass(frozen=True)
class Joint:
    """How a door turns or a drawer slides."""

    axis: Floats
    """(3,) unit direction of the slide or the hinge."""
    travel: float
    """Metres or degrees from shut to fully open."""
    pivot: Floats | None = None
    """(3,) point on the hinge; None for a slide."""
    opening: float = 0.0
    """From 0, shut, to 1."""

    def mapped(self, linear: Floats, shift: Floats) -> Joint:
        """Carry the joint through a (3, 3) map and a (3,) shift."""
        pivot = None if self.pivot is None else linear @ self.pivot + shift
        return replace(self, axis=unit(linear @ self.axis), pivot=pivot)


@dataclass(frozen=True, eq=False)
class Piece:
    """A mesh of one material. Pieces share no vertices, so that labels are exact."""

    vertices: Floats
    """(V, 3) metres."""
    normals: Floats
    """(V, 3) outward unit vectors."""
    uv: Floats
    """(V, 2) texture coordinates."""
    faces: Indices
    """(F, 3), anticlockwise from outside."""
    material: Material
    """Its look."""
    path: str = ""
    """The object and the parts it belongs to, outermost first: `chest/drawer1/handle`."""
    grip: Grip | None = None
    """The axes of the handle or knob it belongs to."""
    joint: Joint | None = None
    """The joint that moves it."""

    def is_in(self, path: str) -> bool:
        """Say whether the object or part at `path` includes this piece."""
        return f"{self.path}/".startswith(f"{path}/")

    def mapped(self, linear: Floats, shift: Floats) -> Piece:
        """Apply a (3, 3) map, then a (3,) shift."""
        return replace(
            self,
            vertices=self.vertices @ linear.T + shift,
            normals=unit(self.normals @ np.linalg.inv(linear)),
            grip=self.grip and self.grip.mapped(linear),
            joint=self.joint and self.joint.mapped(linear, shift),
        )


@dataclass(frozen=True)
class Prop:
    """Any group of pieces: a part, an object or a whole room. Methods return changed copies."""

    pieces: tuple[Piece, ...] = ()
    """In the order of the exported mesh."""

    def __add__(self, other: Prop) -> Prop:
        """Join two props."""
        return Prop(self.pieces + other.pieces)

    @property
    def vertices(self) -> Floats:
        """(V, 3) vertices of all pieces."""
        return np.concatenate([piece.vertices for piece in self.pieces])

    @property
    def normals(self) -> Floats:
        """(V, 3) normals of all pieces."""
        return np.concatenate([piece.normals for piece in self.pieces])

    @property
    def faces(self) -> Indices:
        """(F, 3) indices into `vertices`."""
        starts = np.cumsum([0] + [len(piece.vertices) for piece in self.pieces])
        return np.concatenate([piece.faces + starts[i] for i, piece in enumerate(self.pieces)])

    def per_vertex(self, values: Iterable[object]) -> Floats:
        """Repeat one value for each piece over that piece's vertices."""
        counts = [len(piece.vertices) for piece in self.pieces]
        return np.repeat(np.array(list(values)), counts, axis=0)

    def at(self, x: float = 0.0, y: float = 0.0, z: float = 0.0, yaw: float = 0.0) -> Prop:
        """Turn by `yaw` degrees about Z, then shift."""
        turn = Rotation.from_euler("z", yaw, degrees=True).as_matrix()
        return self._mapped(turn, (x, y, z))

    def turned(self, axis: Vector, degrees: float) -> Prop:
        """Turn about a unit axis through the origin."""
        turn = Rotation.from_rotvec(np.multiply(axis, degrees), degrees=True).as_matrix()
        return self._mapped(turn, (0, 0, 0))

    def scaled(self, x: float, y: float, z: float) -> Prop:
        """Stretch about the origin by positive factors."""
        return self._mapped(np.diag([x, y, z]), (0, 0, 0))

    def named(self, name: str) -> Prop:
        """Make this an object or a part; names given earlier become its parts."""
        return Prop(tuple(replace(p, path=f"{name}/{p.path}".rstrip("/")) for p in self.pieces))

    def as_handle(self, approach: Vector, long_axis: Vector, name: str = "handle") -> Prop:
        """Name this as a handle with the given axes."""
        return self._gripped(Grip(unit(approach), unit(long_axis))).named(name)

    def as_knob(self, approach: Vector, name: str = "knob") -> Prop:
        """Name this as a knob, which has no long side."""
        return self._gripped(Grip(unit(approach), None)).named(name)

    def jointed(self, joint: Joint) -> Prop:
        """Hang every piece on one joint."""
        return Prop(tuple(replace(piece, joint=joint) for piece in self.pieces))

    def only(self, path: str) -> Prop:
        """Pick out one object or part."""
        pieces = tuple(piece for piece in self.pieces if piece.is_in(path))
        if not pieces:
            raise KeyError(f"nothing is named {path}")
        return Prop(pieces)

    def without(self, path: str) -> Prop:
        """Take an object or a part away."""
        removed = self.only(path).pieces
        return Prop(tuple(piece for piece in self.pieces if piece not in removed))

    def opened(self, path: str, opening: float) -> Prop:
        """Move the door or drawer at `path` to an opening from 0, shut, to 1."""
        part = self.only(path)
        joint = part.pieces[0].joint
        if joint is None or path.count("/") != 1:
            raise ValueError(f"{path} is not a door or a drawer")
        return self.replacing(path, part._opened(joint, opening))

    def moved_by(self, amount: float) -> Prop:
        """Open this door or drawer further, by metres or degrees."""
        joint = self.pieces[0].joint
        if joint is None:
            raise ValueError(f"{self.pieces[0].path} is not a door or a drawer")
        return self._opened(joint, joint.opening + amount / abs(joint.travel))

    def replacing(self, path: str, moved: Prop) -> Prop:
        """Put a moved copy in the place of an object or a part, so that every vertex keeps its index."""
        pieces = iter(moved.pieces)
        return Prop(tuple(next(pieces) if piece.is_in(path) else piece for piece in self.pieces))

    def _opened(self, joint: Joint, opening: float) -> Prop:
        amount = (opening - joint.opening) * joint.travel
        if joint.pivot is None:
            part = self.at(*(joint.axis * amount))
        else:
            part = self.at(*-joint.pivot).turned(joint.axis, amount).at(*joint.pivot)
        return part.jointed(replace(joint, opening=opening))

    def _gripped(self, grip: Grip) -> Prop:
        return Prop(tuple(replace(piece, grip=grip) for piece in self.pieces))

    def _mapped(self, linear: Floats, shift: Vector) -> Prop:
        return Prop(tuple(piece.mapped(linear, np.asarray(shift)) for piece in self.pieces))


def group(props: Iterable[Prop]) -> Prop:
    """Join any number of props."""
    return sum(props, Prop())


def named(**props: Prop) -> Prop:
    """Join props, naming each by its keyword."""
    return group(prop.named(name) for name, prop in props.items())
