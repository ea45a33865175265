"""One trial as a MuJoCo model: the true surfaces about the handle, what carries it, and a parallel gripper."""

from itertools import count

import mujoco
import numpy as np

from scripts.scenes.prop import Prop
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats

from .trials import Trial

NEARBY = 0.2
"""Metres from the handle's centre within which surfaces are solid."""
SKIN = 0.004
"""Metres. MuJoCo collides only convex shapes, so each triangle becomes a prism of this depth."""
LEAST_AREA = 2e-7
"""Square metres. Smaller triangles have no usable hull."""
LOOSE_MASS, JOINTED_MASS = 0.5, 3.0
"""Kilograms."""
RESISTANCE = 15.0
"""Newtons at the handle that it takes to move a door or a drawer."""
SQUEEZE = 70.0
"""Newtons on each finger."""
STROKE = 0.085
"""Metres between the open fingers."""

# Bit 1 is what the gripper touches, and bit 2 is a loose thing's hull and the plane that it stands on.
MODEL = f"""
<mujoco>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <default>
    <mesh inertia="shell"/>
    <geom contype="0" conaffinity="1" friction="0.8" solref="0.005 1" solimp="0.99 0.999 0.001"/>
    <default class="hand">
      <geom type="box" contype="1" conaffinity="0" mass="0.3"/>
      <joint type="slide" armature="1"/>
    </default>
  </default>
  <worldbody>
    <body name="hand" childclass="hand" gravcomp="1">
      <joint name="x" axis="1 0 0"/> <joint name="y" axis="0 1 0"/> <joint name="z" axis="0 0 1"/>
      <geom size="0.02 0.055 0.015" pos="0 0 -0.065"/>
      <body name="left" gravcomp="1">
        <joint name="left" axis="0 1 0" range="0 {STROKE / 2}" damping="500"/>
        <geom name="left" size="0.011 0.004 0.025" pos="0 0.004 -0.025"/>
      </body>
      <body name="right" gravcomp="1">
        <joint name="right" axis="0 -1 0" range="0 {STROKE / 2}" damping="500"/>
        <geom name="right" size="0.011 0.004 0.025" pos="0 -0.004 -0.025"/>
      </body>
    </body>
  </worldbody>
  <equality><joint joint1="left" joint2="right" solref="0.005 1"/></equality>
  <actuator>
    <position joint="x" kp="3000" kv="150"/> <position joint="y" kp="3000" kv="150"/>
    <position joint="z" kp="3000" kv="150"/>
    <motor joint="left" gear="{-SQUEEZE}"/> <motor joint="right" gear="{-SQUEEZE}"/>
  </actuator>
</mujoco>
"""
_mesh_numbers = count()


def build(trial: Trial) -> mujoco.MjModel:
    """The hand's origin is between its fingertips. The body `carrier` holds the body and the site `handle`."""
    spec = mujoco.MjSpec.from_string(MODEL)
    centre, moving = trial.true_box.pose[:3, 3], trial.room.only(trial.carrier)
    low, high = moving.vertices.min(axis=0), moving.vertices.max(axis=0)
    mass = JOINTED_MASS if trial.joint else LOOSE_MASS
    squares = (high - low) ** 2
    carrier = spec.worldbody.add_body(
        name="carrier",
        explicitinertial=True,
        mass=mass,
        ipos=_centre_of_area(moving),
        inertia=mass / 12 * (squares.sum() - squares),
        gravcomp=bool(trial.joint),
    )
    if (joint := trial.joint) is None:
        carrier.add_freejoint()
        _add_convex(spec, carrier, moving.vertices, contype=2, conaffinity=2)
        plane = mujoco.mjtGeom.mjGEOM_PLANE
        spec.worldbody.add_geom(name="support", type=plane, size=(1, 1, 1), pos=(0, 0, low[2]), conaffinity=2)
    elif joint.pivot is None:
        slide = mujoco.mjtJoint.mjJNT_SLIDE
        carrier.add_joint(type=slide, axis=joint.axis, range=(0, joint.travel), frictionloss=RESISTANCE)
    else:
        lever = np.linalg.norm(np.cross(centre - joint.pivot, joint.axis))
        swing = sorted((0, joint.travel))
        carrier.add_joint(axis=joint.axis, pos=joint.pivot, range=swing, frictionloss=RESISTANCE * lever)
    handle = carrier.add_body(name="handle")
    handle.add_site(name="handle", pos=centre)
    _add_surface(spec, handle, trial.room.only(trial.handle), centre)
    _add_surface(spec, carrier, moving.without(trial.handle), centre)
    _add_surface(spec, spec.worldbody, trial.room.without(trial.carrier), centre)
    return spec.compile()


def _triangles(prop: Prop) -> tuple[Floats, Floats]:
    """(F, 3, 3) corners, and (F, 3) outward normals as long as each triangle's area."""
    corners = prop.vertices[prop.faces]
    return corners, np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def _centre_of_area(prop: Prop) -> Floats:
    corners, normals = _triangles(prop)
    return np.average(corners.mean(axis=1), axis=0, weights=np.linalg.norm(normals, axis=1))


def _add_surface(spec: mujoco.MjSpec, body: mujoco.MjsBody, prop: Prop, centre: Floats) -> None:
    corners, normals = _triangles(prop)
    gaps = np.linalg.norm(centre.clip(corners.min(axis=1), corners.max(axis=1)) - centre, axis=1)
    kept = (gaps < NEARBY) & (np.linalg.norm(normals, axis=1) > LEAST_AREA)
    for triangle, normal in zip(corners[kept], pose.unit(normals[kept]), strict=True):
        _add_convex(spec, body, np.vstack([triangle, triangle - SKIN * normal]))


def _add_convex(spec: mujoco.MjSpec, body: mujoco.MjsBody, points: Floats, **options: int) -> None:
    """The hull of (N, 3) points, with no mass."""
    middle, name = points.mean(axis=0), str(next(_mesh_numbers))
    spec.add_mesh(name=name, uservert=(points - middle).ravel())
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, pos=middle, density=0, **options)
