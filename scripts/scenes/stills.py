"""Chooses the DSLR's viewpoints, off the scan's path, so that every target can be scored."""

import numpy as np
from scipy.spatial import KDTree

from .arrays import Floats, Indices, Mask, unit
from .cameras import Pinhole, looking
from .caster import Caster
from .prop import Prop
from .truth import tight_box

DSLR = Pinhole(1168, 780, 900.0)
PREVIEW_SCALE = 4
TEST_FRAMES = 20
CANDIDATES_PER_TARGET = 10
RANGE_M = (0.7, 2.0)
EYE_HEIGHT_M = (0.6, 1.75)
CLEARANCE_M = 0.45
"""The least distance from any surface."""
OFF_PATH_M = 0.2
"""The least distance from any frame of the scan."""
WANTED_PX = 450
"""Enough above the benchmark's floor of 300 pixels for a small preview to judge."""


def membership(room: Prop, targets: list[str]) -> Mask:
    """Say which pieces make up each target, as (targets, pieces)."""
    return np.array([[piece.is_in(target) for piece in room.pieces] for target in targets])


def pixel_counts(members: Mask, pieces: Indices) -> Indices:
    """Count each target's pixels in an (H, W) picture of piece indices."""
    return members @ np.bincount(pieces.ravel(), minlength=members.shape[1])


def choose_test_poses(room: Prop, caster: Caster, targets: list[str], scan: Floats, rng: np.random.Generator) -> Floats:
    """Give (TEST_FRAMES, 4, 4) poses, each the candidate that most helps the least seen targets."""
    candidates = _candidates(room, caster, targets, scan, rng)
    preview = Pinhole(DSLR.width // PREVIEW_SCALE, DSLR.height // PREVIEW_SCALE, DSLR.focal / PREVIEW_SCALE)
    members = membership(room, targets)
    counts = np.array([pixel_counts(members, caster.view(preview, pose)[1]) for pose in candidates])
    shows = counts * PREVIEW_SCALE**2 >= WANTED_PX
    chosen: list[int] = []
    for _ in range(TEST_FRAMES):
        gain = shows @ 0.1 ** shows[chosen].sum(axis=0)
        gain[chosen] = -1
        chosen.append(int(np.argmax(gain)))
    return candidates[chosen]


def _candidates(room: Prop, caster: Caster, targets: list[str], scan: Floats, rng: np.random.Generator) -> Floats:
    """Draw poses in free space that look towards each target."""
    surfaces, path = KDTree(room.vertices), KDTree(scan[:, :3, 3])
    poses = []
    for target in targets:
        centre, _ = tight_box(room.only(target).vertices, np.eye(3))
        tries = 60 * CANDIDATES_PER_TARGET
        directions = unit(rng.normal(size=(tries, 3)) * (1, 1, 0.35) + (0, 0, 0.4))
        eyes = centre + directions * (RANGE_M[0] + np.ptp(RANGE_M) * rng.random((tries, 1)) ** 2)
        apart, nearest = path.query(eyes)
        in_the_open = caster.cast(eyes, path.data[nearest] - eyes)[0] > 1
        is_free = np.isinf(surfaces.query(eyes, distance_upper_bound=CLEARANCE_M)[0])
        at_hand = (eyes[:, 2] > EYE_HEIGHT_M[0]) & (eyes[:, 2] < EYE_HEIGHT_M[1])
        for eye in eyes[in_the_open & is_free & at_hand & (apart > OFF_PATH_M)][:CANDIDATES_PER_TARGET]:
            poses.append(looking(eye, unit(centre - eye) + rng.normal(0, 0.1, 3), rng.normal(0, 0.02)))
    return np.array(poses)
