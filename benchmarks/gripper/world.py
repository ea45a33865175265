"""One trial as a MuJoCo model: the room's true surfaces about the gripper's path, what moves, and the gripper."""

from collections.abc import Iterator
from itertools import count

import mujoco
import numpy as np
from scipy.spatial import ConvexHull, QhullError

from scripts.scenes.prop import Piece, Prop
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.manipulation.hand import hand_boxes
from splatscout_ros.settings.gripper import GripperSettings

from .trials import Trial

SKIN = 0.003
"""Metres. MuJoCo collides only convex shapes, so each triangle of any other becomes a prism of this depth."""
CONVEX = 0.0005
"""Metres within which a piece must lie on its hull, for that to stand for it."""
MOUTH = 0.002
"""Square metres of opening that such a hull may close. A cup's would be a lid."""
LEAST_AREA = 2e-7
"""Square metres. Smaller triangles have no usable hull."""
LOOSE_MASS, JOINTED_MASS = 0.5, 3.0
"""Kilograms."""
RESISTANCE = 15.0
"""Newtons at the handle that it takes to move a door or a drawer."""
HAND, HULL = 1, 2
"""Contact bits: what the gripper touches, and what a loose thing's hull does."""

MODEL = """
<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10" noslip_iterations="2"/>
  <size memory="200M"/>
  <default>
    <mesh inertia="shell"/>
    <geom contype="0" conaffinity="1" friction="0.8" solref="0.005 1" solimp="0.99 0.999 0.001"/>
    <default class="hand">
      <geom type="box" contype="1" conaffinity="0" mass="0.3" condim="4" friction="0.8 0.002" priority="1"/>
      <joint type="slide" armature="10" damping="1000"/>
    </default>
  </default>
  <worldbody>
    <body name="hand" childclass="hand" gravcomp="1">
      <freejoint/>
      <inertial pos="0 0 0" mass="1.5" diaginertia="0.02 0.02 0.02"/>
      <geom name="palm" size="1 1 1"/>
      <body name="left" gravcomp="1"><joint name="left" axis="0 1 0"/><geom name="left" size="1 1 1"/></body>
      <body name="right" gravcomp="1"><joint name="right" axis="0 -1 0"/><geom name="right" size="1 1 1"/></body>
    </body>
  </worldbody>
  <equality><joint joint1="left" joint2="right" solref="0.005 1"/></equality>
  <actuator><motor joint="left"/><motor joint="right"/></actuator>
</mujoco>
"""
_mesh_numbers = count()


def build(trial: Trial, gripper: GripperSettings, path: Floats, opening: float) -> mujoco.MjModel:
    """The hand's origin is between its fingertips, and passes along (N, 4, 4) `path`, from the first pose on.

    The body `carrier` is what moves, and holds the body `target`. The body `surface` is where it is put down.
    A loose thing starts on the plane `support`, and touches the room only once that is given the bit `HULL`.
    """
    spec, target = mujoco.MjSpec.from_string(MODEL), trial.target
    spec.body("hand").pos, spec.body("hand").quat = path[0, :3, 3], np.roll(pose.quaternion(path[0]), 1)
    boxes = hand_boxes(gripper, 0)
    for name, (low, high) in zip(("left", "right", "palm"), boxes, strict=True):
        spec.geom(name).pos, spec.geom(name).size = (low + high) / 2, (high - low) / 2
    for name in ("left", "right"):
        spec.joint(name).range = 0, opening / 2
    moving, rest = target.room.only(target.panel), target.room.without(target.panel)
    carrier = _add_carrier(spec, trial, moving)
    reach = float(np.linalg.norm(boxes[2, 0])) + 0.05
    if trial.surface:
        reach = max(reach, float(np.linalg.norm(moving.vertices - path[1, :3, 3], axis=1).max()) + 0.03)
    near = path[:, :3, 3], reach
    _add_surface(spec, carrier.add_body(name="target"), target.prop, near)
    if target.path != target.panel:
        _add_surface(spec, carrier, moving.without(target.path), near)
    if trial.surface:
        _add_surface(spec, spec.worldbody.add_body(name="surface"), trial.surface.prop, near)
        rest = rest.without(trial.surface.path)
    _add_surface(spec, spec.worldbody, rest, near)
    return spec.compile()


def _add_carrier(spec: mujoco.MjSpec, trial: Trial, moving: Prop) -> mujoco.MjsBody:
    joint, squares = trial.target.joint, np.ptp(moving.vertices, axis=0) ** 2
    mass = JOINTED_MASS if joint.moves else LOOSE_MASS
    corners, normals = _triangles(moving)
    carrier = spec.worldbody.add_body(
        name="carrier",
        explicitinertial=True,
        mass=mass,
        ipos=np.average(corners.mean(axis=1), axis=0, weights=np.linalg.norm(normals, axis=1)),
        inertia=mass / 12 * (squares.sum() - squares),
        gravcomp=joint.moves,
    )
    if not joint.moves:
        carrier.add_freejoint()
        _add_convex(spec, carrier, moving.vertices, contype=HULL, conaffinity=0)
        plane = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": (1, 1, 1), "pos": (0, 0, moving.vertices[:, 2].min())}
        spec.worldbody.add_geom(name="support", conaffinity=HULL, **plane)
        return carrier
    travel = {"name": "joint", "axis": joint.axis, "range": np.subtract(joint.limits, joint.position)}
    if joint.type == "prismatic":
        carrier.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, frictionloss=RESISTANCE, **travel)
    else:
        lever = np.linalg.norm(np.cross(trial.target.prop.vertices.mean(axis=0) - joint.origin, joint.axis))
        carrier.add_joint(pos=joint.origin, frictionloss=RESISTANCE * lever, **travel)
    return carrier


def _triangles(mesh: Prop | Piece) -> tuple[Floats, Floats]:
    """(F, 3, 3) corners, and (F, 3) outward normals as long as each triangle's area."""
    corners = mesh.vertices[mesh.faces]
    return corners, np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def _add_surface(spec: mujoco.MjSpec, body: mujoco.MjsBody, prop: Prop, near: tuple[Floats, float]) -> None:
    for piece in prop.pieces:
        for points in _convex_shapes(piece, *near):
            _add_convex(spec, body, points)


def _convex_shapes(piece: Piece, places: Floats, reach: float) -> Iterator[Floats]:
    """The (N, 3) corners of each, for what a piece has within `reach` of (P, 3) places."""

    def is_near(shapes: Floats) -> Bools:
        nearest = places[:, None].clip(shapes.min(axis=1), shapes.max(axis=1))
        return np.linalg.norm(nearest - places[:, None], axis=2).min(axis=0) < reach

    if not is_near(piece.vertices[None])[0]:
        return
    corners, normals = _triangles(piece)
    areas = np.linalg.norm(normals, axis=1)
    if (hull := _own_hull(piece.vertices, corners.mean(axis=1), float(areas.sum()))) is not None:
        yield hull
        return
    kept = is_near(corners) & (areas > LEAST_AREA)
    for triangle, normal in zip(corners[kept], pose.unit(normals[kept]), strict=True):
        yield np.vstack([triangle, triangle - SKIN * normal])


def _own_hull(vertices: Floats, middles: Floats, area: float) -> Floats | None:
    """The corners of a mesh's hull, if the (F, 3) middles of its faces all lie on that, and their `area` covers it."""
    try:
        hull = ConvexHull(vertices)
    except QhullError:  # it is flat
        return None
    is_sheet = hull.volume < SKIN * hull.area  # which stands for its back too
    if hull.area - (1 + is_sheet) * area > MOUTH:
        return None
    depths = (middles @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1)
    return vertices[hull.vertices] if depths.min() > -CONVEX and hull.volume > CONVEX * hull.area / 4 else None


def _add_convex(spec: mujoco.MjSpec, body: mujoco.MjsBody, points: Floats, **options: int) -> None:
    """The hull of (N, 3) points, with no mass."""
    middle, name = points.mean(axis=0), str(next(_mesh_numbers))
    spec.add_mesh(name=name, uservert=(points - middle).ravel())
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, pos=middle, density=0, **options)
