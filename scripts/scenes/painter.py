"""Colour pictures of a room from MuJoCo: its textures and highlights, times the baked light."""

import os
from collections import defaultdict
from collections.abc import Generator

import numpy as np
from PIL import Image

from .arrays import Floats, Pixels
from .cameras import OPENGL_FROM_OPENCV, Pinhole
from .materials import Material
from .prop import Piece, Prop

os.environ.setdefault("MUJOCO_GL", "osmesa")

import mujoco

BRIGHTEST = 1.5
"""The baked light that is drawn as white."""
AMBIENT = 0.85
"""Surfaces are drawn this bright, which leaves room for highlights."""
EXPOSURE = 0.9
NEAR_M, FAR_M = 0.1, 10.0
HIGHLIGHT_DIRECTIONS = ((1, 0.6, -0.9), (-0.7, 1, -0.7), (-1, -0.5, -0.8), (0.5, -1, -0.6))
SURFACES, BAKED_LIGHT = 0, 1
"""MuJoCo's geometry groups for the two passes."""


def paint_views(room: Prop, light: Floats, camera: Pinhole, poses: Floats) -> Generator[Pixels, None, None]:
    """Yield an antialiased (H, W, 3) RGB picture for each of (N, 4, 4) poses; `light` is (V,)."""
    model = _model(room, light, camera)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    option = mujoco.MjvOption()
    with mujoco.Renderer(model, camera.height, camera.width) as renderer:
        for world_from_camera in poses:
            data.cam_xpos[0] = world_from_camera[:3, 3]
            data.cam_xmat[0] = (world_from_camera @ OPENGL_FROM_OPENCV)[:3, :3].ravel()
            product = np.float32(EXPOSURE * BRIGHTEST / AMBIENT**2 / 255)
            for shown in (SURFACES, BAKED_LIGHT):
                option.geomgroup[:] = np.arange(len(option.geomgroup)) == shown
                renderer.update_scene(data, 0, option)
                product = product * renderer.render()
            yield np.clip(np.rint(product), 0, 255).astype(np.uint8)


def _model(room: Prop, light: Floats, camera: Pinhole) -> mujoco.MjModel:
    spec = mujoco.MjSpec()
    spec.stat.extent = 1.0
    spec.visual.map.znear, spec.visual.map.zfar = NEAR_M, FAR_M
    spec.visual.global_.offwidth, spec.visual.global_.offheight = camera.width, camera.height
    spec.visual.quality.shadowsize = 0
    headlight = spec.visual.headlight
    headlight.ambient, headlight.diffuse, headlight.specular = [AMBIENT] * 3, [0] * 3, [0] * 3
    spec.worldbody.add_camera(fovy=np.degrees(2 * np.arctan(camera.height / 2 / camera.focal)))
    for direction in HIGHLIGHT_DIRECTIONS:
        spec.worldbody.add_light(
            type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
            dir=direction,
            diffuse=[0] * 3,
            specular=[0.6] * 3,
            castshadow=False,
        )
    by_material = defaultdict(list)
    for piece in room.pieces:
        by_material[piece.material].append(piece)
    for material, pieces in by_material.items():
        prop, uv = Prop(tuple(pieces)), np.concatenate([piece.uv for piece in pieces])
        _add(spec, Piece(prop.vertices, prop.normals, uv, prop.faces, material), SURFACES)
    # MuJoCo has no vertex colours, so each vertex looks its light up in a grey ramp.
    ramp = Material(texture=lambda: Image.linear_gradient("L"), gloss=0.0)
    uv = np.repeat(np.clip(light / BRIGHTEST, 0.05, 0.95)[:, None], 2, axis=1)
    _add(spec, Piece(room.vertices, room.normals, uv, room.faces, ramp), BAKED_LIGHT)
    return spec.compile()


def _add(spec: mujoco.MjSpec, piece: Piece, shown_in: int) -> None:
    name, look = f"piece{len(spec.meshes)}", piece.material
    material = spec.add_material(name=name, rgba=(*look.colour, 1), specular=look.gloss, shininess=0.5)
    if look.texture is not None:
        image = look.image()
        texture = spec.add_texture(
            name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, width=image.width, height=image.height
        )
        texture.data = image.tobytes()
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    spec.add_mesh(
        name=name,
        uservert=piece.vertices.ravel(),
        usernormal=piece.normals.ravel(),
        usertexcoord=piece.uv.ravel(),
        userface=piece.faces.ravel(),
        inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
    )
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_MESH,
        meshname=name,
        material=name,
        group=shown_in,
        contype=0,
        conaffinity=0,
    )
