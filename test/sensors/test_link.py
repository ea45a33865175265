import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from splatscout_ros.sensors.link import Sample


@given(st.integers(0, 1000), st.integers(0, 100), st.sampled_from([0, 1e-7, 1]))
def test_interpolation_agrees_with_scipy(seed, stamp, turn):
    random = np.random.default_rng(seed)
    first, positions = Rotation.random(rng=random), random.normal(size=(2, 3))
    rotations = Rotation.concatenate([first, first * Rotation.random(rng=random) ** turn])
    quaternions = rotations.as_quat() * random.choice([-1.05, 0.95], (2, 1))
    before, after = (Sample(100 * i, tuple(positions[i]), tuple(quaternions[i])) for i in range(2))
    found = before.towards(after, stamp).matrix
    np.testing.assert_allclose(found[:3, :3], Slerp([0, 100], rotations)(stamp).as_matrix(), atol=1e-9)
    np.testing.assert_allclose(found[:3, 3], positions[0] + stamp / 100 * (positions[1] - positions[0]), atol=1e-12)
