"""Soft light, baked onto the vertices: MuJoCo's own shadows are hard and jagged."""

import numpy as np
from scipy.sparse import coo_array
from scipy.stats.qmc import Halton

from .arrays import Floats, Indices, unit
from .caster import Caster
from .prop import Prop

SAMPLES = 48
"""Rays from each vertex, for the ambient light and again for the lamps."""
AMBIENT, DIRECT, FLOOR = 0.62, 0.5, 0.14
"""The shares of ambient light, of the lamps, and of light that reaches everywhere."""
AMBIENT_REACH_M = 0.45
LIFT_M = 0.0007
"""Rays start this far off the surface."""
LAMPS_LOW, LAMPS_HIGH = (0.25, 0.25, 0.7), (0.75, 0.75, 0.94)
"""The box that the lamps fill, as shares of the room's extent."""
BURIED = 0.06
"""Less ambient light than this marks a vertex covered by another piece."""


def bake(room: Prop, caster: Caster, whole: Prop | None = None) -> Floats:
    """Give (V,) brightness, about 1 on a well-lit face. `room` may be only some pieces of the `whole`."""
    normals = room.normals
    origins = room.vertices + LIFT_M * normals
    samples = Halton(3, scramble=False).random(SAMPLES + 1)[1:]
    ambient = np.mean([_openness(caster, origins, normals, s) for s in samples], axis=0)
    shares = LAMPS_LOW + samples * np.subtract(LAMPS_HIGH, LAMPS_LOW)
    extent = whole.vertices if whole else origins
    lamps = extent.min(axis=0) + shares * np.ptp(extent, axis=0)
    direct = np.mean([_lamplight(caster, origins, normals, lamp) for lamp in lamps], axis=0)
    light = FLOOR + AMBIENT * ambient + DIRECT * direct
    light = _smooth(light, np.where(ambient < BURIED, 0.05, 1.0), room.faces)
    metallic = room.per_vertex(piece.material.metallic for piece in room.pieces)
    glowing = room.per_vertex(piece.material.glowing for piece in room.pieces)
    return np.where(glowing, 1.1, np.where(metallic, light * _metal_bands(normals), light))


def _openness(caster: Caster, origins: Floats, normals: Floats, sample: Floats) -> Floats:
    """Cast one cosine-weighted ray from each vertex; 1 where nothing is near."""
    z, angle = 2 * sample[0] - 1, 2 * np.pi * sample[1]
    on_sphere = np.array([np.cos(angle), np.sin(angle), 0]) * np.sqrt(1 - z * z) + (0, 0, z)
    distance, _ = caster.cast(origins, unit(normals + 0.98 * on_sphere))
    return np.minimum(distance / AMBIENT_REACH_M, 1)


def _lamplight(caster: Caster, origins: Floats, normals: Floats, lamp: Floats) -> Floats:
    light = np.maximum(np.sum(unit(lamp - origins) * normals, axis=1), 0)
    facing = light > 0
    light[facing] *= caster.cast(origins[facing], lamp - origins[facing])[0] > 1
    return np.asarray(light)


def _smooth(values: Floats, weights: Floats, faces: Indices) -> Floats:
    """Average (V,) values over the faces around each vertex."""
    rows, columns = np.repeat(faces, 3, axis=1).ravel(), np.tile(faces, 3).ravel()
    around = coo_array((weights[columns], (rows, columns)), shape=(len(values),) * 2)
    return np.asarray((around @ values + 1e-6 * values) / (around.sum(axis=1) + 1e-6))


def _metal_bands(normals: Floats) -> Floats:
    """Stand in for a mirrored room: brightness that swings with the normal."""
    around = np.sin(5 * np.arctan2(normals[:, 1], normals[:, 0])) * (1 - normals[:, 2] ** 2)
    return np.asarray(0.92 - 0.16 * around + 0.2 * np.sin(5.5 * normals[:, 2]))
