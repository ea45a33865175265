"""Three-vectors as tuples, for kernels: Numba keeps them in registers, where a small array would be allocated."""

import math

import numba

from splatscout_ros.geometry.arrays import Floats

type Vector = tuple[float, float, float]

inline = numba.njit(inline="always", error_model="numpy")
kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@inline
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def added(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def normalized(a: Vector) -> Vector:
    return scaled(a, 1 / math.sqrt(dot(a, a) + 1e-30))


@inline
def turned(matrix: Floats, a: Vector) -> Vector:
    """The product with the upper left (3, 3) of `matrix`."""
    return (
        matrix[0, 0] * a[0] + matrix[0, 1] * a[1] + matrix[0, 2] * a[2],
        matrix[1, 0] * a[0] + matrix[1, 1] * a[1] + matrix[1, 2] * a[2],
        matrix[2, 0] * a[0] + matrix[2, 1] * a[1] + matrix[2, 2] * a[2],
    )


@inline
def moved(matrix: Floats, a: Vector) -> Vector:
    """The product with a (3, 4) or (4, 4) affine `matrix`."""
    return added(turned(matrix, a), (matrix[0, 3], matrix[1, 3], matrix[2, 3]))


@inline
def quaternion_axes(x: float, y: float, z: float, w: float) -> tuple[Vector, Vector, Vector]:
    """The columns of a unit quaternion's rotation matrix."""
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)),
        (2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)),
        (2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)),
    )
