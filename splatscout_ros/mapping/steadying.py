"""Takes the jitter out of poses by laying each frame's depth on the map. The robot's own poses stay the reference."""

import numpy as np
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.mapping.depth import Measurement
from splatscout_ros.splats.vectors import added, cross, dot, kernel, moved, quaternion_axes, scaled, turned

SAMPLES = 12_000  # Gaussians
JITTER = 0.002  # metres, and radians, by which a pose is expected to be off
MAX_JITTER = 0.015  # a larger misfit is a change in the room, or drift
DOUBTS = np.geomspace(3 * JITTER, 0.0007, 4)  # metres of misfit that each round still takes for the same surface
SHARED_ERROR = 4.0  # neighbouring samples err together, so each counts this many times less
MOST = 0.85  # share of a misfit that is corrected: the rest keeps the map tied to the given poses
FORGETTING = 0.95  # for each frame
LASTING = 0.2, 0.5  # correlation between successive misfits at which correction begins to fade, and has ended


class Steadier:
    """Only a misfit that is new in each frame is jitter. One that lasts comes of the depth's bias or a moved thing."""

    def __init__(self) -> None:
        self._frames = 0
        self._last: Floats = np.zeros(6)
        self._product = self._power = 0.0

    def correction(self, samples: np.ndarray, seen: Measurement) -> Floats:
        """(4, 4) to the camera as it is given, from the camera as the map's `samples` place it."""
        twist = _misfit(samples, seen)
        self._frames += 1
        self._product = FORGETTING * self._product + float(twist @ self._last)
        self._power = FORGETTING * self._power + float(twist @ twist)
        self._last = twist
        share = np.interp(self._product / (self._power + 1e-18), LASTING, [min(MOST, 1 - 1 / self._frames), 0])
        return _transform(-share * twist) if np.linalg.norm(twist) < MAX_JITTER else np.eye(4)


def _misfit(samples: np.ndarray, seen: Measurement) -> Floats:
    """(6,) the turn and shift, in the camera's frame, that lay the samples on the measured depth."""
    twist, prior = np.zeros(6), np.eye(6) * SHARED_ERROR / JITTER**2
    for doubt in DOUBTS:
        information, gradient = _equations(samples, seen, _transform(twist) @ seen.camera_from_world, doubt)
        twist -= np.linalg.solve(information + prior, gradient + prior @ twist)
    return twist


def _transform(twist: Floats) -> Floats:
    return pose.from_rotation(Rotation.from_rotvec(twist[:3]).as_matrix(), twist[3:])


@kernel
def _equations(samples: np.ndarray, seen: Measurement, camera_from_world: Floats, doubt: float) -> tuple:
    """The (6, 6) and (6,) normal equations of the robust distances from measured points to the samples' planes."""
    (fx, fy, cx, cy), (height, width) = seen.lens, seen.depth.shape
    information, gradient = np.zeros((6, 6)), np.zeros(6)
    for record in samples:
        point = moved(camera_from_world, (record.mean[0], record.mean[1], record.mean[2]))
        x, y = point[0] / point[2] * fx + cx, point[1] / point[2] * fy + cy
        if not (point[2] > 0 and 0 <= x < width and 0 <= y < height and record.streak > 0):
            continue
        z, q = seen.depth[int(y), int(x)], record.rotation
        normal = turned(camera_from_world, quaternion_axes(q[0], q[1], q[2], q[3])[2])
        ray = ((int(x) + 0.5 - cx) / fx, (int(y) + 0.5 - cy) / fy, 1.0)
        facing = -dot(normal, ray)
        if facing < 0.15 or abs(z - point[2]) > 0.03 * z:
            continue
        error = dot(normal, added(point, scaled(ray, -z)))
        variance = ((seen.noise * z * z) ** 2 + 1 / record.precision) * facing**2 + doubt**2
        weight = 1 / variance / (1 + error**2 / (4 * variance)) ** 2
        slope = cross(point, normal) + normal
        for i in range(6):
            gradient[i] += weight * error * slope[i]
            for j in range(6):
                information[i, j] += weight * slope[i] * slope[j]
    return information, gradient
