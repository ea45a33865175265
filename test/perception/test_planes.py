import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from splatscout_ros.geometry import pose
from splatscout_ros.perception.shape.planes import fit_plane


@given(st.lists(st.floats(-1, 1), min_size=6, max_size=6))
def test_a_plane_is_found_among_exact_rows_of_points_and_outliers(twist):
    world_from_plane, rng = pose.from_twist(np.array(twist)), np.random.default_rng(0)
    grid = np.stack(np.meshgrid(np.linspace(0, 0.2, 100), np.linspace(0, 0.03, 4), [0]), axis=-1).reshape(-1, 3)
    points = pose.apply(world_from_plane, np.vstack([rng.uniform(0.02, 0.2, (80, 3)), grid]))
    plane = fit_plane(points, 0.002, pose.apply(world_from_plane, np.array([0, 0, 1.0])))
    np.testing.assert_allclose(plane.normal, world_from_plane[:3, 2], atol=1e-6)
    assert plane.support == len(grid) / len(points)
