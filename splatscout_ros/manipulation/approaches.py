"""The orientations and the places at which grasps of a part are tried."""

import numpy as np
from scipy.spatial.transform import Rotation

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.splats.cloud import Cloud

DOWN = np.array([0.0, 0.0, -1.0])
TILTS = np.radians([-60, -30, 30, 60])  # of the box's own approach
AZIMUTHS = np.radians(np.arange(0, 360, 30))
PITCHES = np.radians([0, 45])  # below the level
FROM_BELOW = 0.3  # the most that a loose thing's approach may rise
ALIKE = 0.99  # cosine between axes that need not both be tried


def spread_seeds(cloud: Cloud, centre: Floats, count: int) -> Cloud:
    """By farthest-point sampling, from the point nearest to a (3,) place. They lie closer together about there."""
    distances = np.linalg.norm(cloud.points - centre, axis=1)
    weights, gaps, rows = 1 / (distances + distances.mean() + 1e-9), np.full(len(cloud), np.inf), [distances.argmin()]
    for _ in range(min(count, len(cloud)) - 1):
        gaps = np.minimum(gaps, np.linalg.norm(cloud.points - cloud.points[rows[-1]], axis=1))
        rows.append((gaps * weights).argmax())
    return cloud[np.array(rows)]


def orientations(axes: Floats, normals: Floats, is_on_panel: bool) -> Floats:
    """(R, 3, 3) for a part with these (3, 3) box `axes` as columns, and a sample of (S, 3) surface normals."""
    x, y, z = axes.T
    pairs = [(z, Rotation.from_rotvec(roll * z).apply(y)) for roll in AZIMUTHS[:6]]
    pairs += [
        (way * approach, closing) for way in (1, -1) for approach, *rest in ((x, y, z), (y, x, z)) for closing in rest
    ]
    pairs += [
        (Rotation.from_rotvec(tilt * about).apply(z), Rotation.from_rotvec(tilt * about).apply(y))
        for tilt in TILTS
        for about in (x, y)
    ]
    if not is_on_panel:
        levels = np.column_stack([np.cos(AZIMUTHS), np.sin(AZIMUTHS), np.zeros(len(AZIMUTHS))])
        pairs += [(-z, x), (-z, y), *((DOWN, closing) for closing in (x, y, z, *levels[:6]))]
        pairs += [
            (np.cos(pitch) * level + np.sin(pitch) * DOWN, np.cross(level, DOWN))
            for pitch in PITCHES
            for level in levels
        ]
        pairs += [(DOWN - (DOWN @ normal) * normal, normal) for normal in normals]  # astride a rim or a wall
    approaches, closings = pose.unit(np.array(pairs, float)).swapaxes(0, 1)
    across = np.cross(closings, approaches)
    is_kept = (np.linalg.norm(across, axis=1) > 0.5) & (
        approaches @ z > -0.1 if is_on_panel else approaches[:, 2] < FROM_BELOW
    )
    across, approaches = pose.unit(across[is_kept]), approaches[is_kept]
    is_repeat = np.tril((approaches @ approaches.T > ALIKE) & (np.abs(across @ across.T) > ALIKE), -1).any(axis=1)
    return np.stack([across, np.cross(approaches, across), approaches], axis=2)[~is_repeat]
