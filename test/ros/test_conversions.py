import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from scipy.spatial.transform import Rotation

from splatscout_msgs import msg
from splatscout_msgs.action import GroundPart
from splatscout_msgs.srv import RefreshPart
from splatscout_ros.errors import Code
from splatscout_ros.geometry import pose
from splatscout_ros.grounding.goal import State
from splatscout_ros.perception.part import Part
from splatscout_ros.ros import conversions
from splatscout_ros.ros.limits import thinned
from splatscout_ros.ros.markers import part_markers
from splatscout_ros.splats.cloud import Cloud
from splatscout_ros.splats.gaussians import Gaussians

HEADER = conversions.header_message("map", 5_000_000_007)


def random_part(points=50, targets=20, long_axis_valid=True):
    rng = np.random.default_rng(points)
    rotations = Rotation.from_quat(rng.normal(size=(points, 4)))
    gaussians = Gaussians(
        rng.normal(size=(points, 3)),
        rotations.as_quat(),
        rng.random((points, 2)),
        rng.random(points),
        rng.random((points, 3)),
        np.arange(points, dtype=np.uint64) + 2**60,
    )
    return Part(
        id="handle_1",
        label="handle",
        pose=pose.from_rotation(rotations[0].as_matrix(), (1, 2, 3)),
        size=np.array([0.1, 0.02, 0.03], np.float32),
        approach_valid=np.True_,
        long_axis_valid=long_axis_valid,
        scene_cloud=Cloud.from_gaussians(gaussians),
        target_indices=rng.choice(points, targets, replace=False),
        gaussians=gaussians,
        viewpoints=np.stack([np.eye(4), pose.look_at((1, 0, 0), (0, 0, 0))]),
        last_seen=np.int64(1_700_000_000_123_456_789),
        mask_agreement=np.float32(0.75),
        depth_support=1,
    )


def constants(message_type):
    return {
        name: getattr(message_type, name) for name in dir(message_type) if name.isupper() and "_DEFAULT" not in name
    }


@pytest.mark.parametrize(("message_type", "enum"), [(GroundPart.Result, Code), (GroundPart.Feedback, State)])
def test_the_messages_and_the_enums_have_the_same_numbers(message_type, enum):
    numbers = {name: value for name, value in constants(message_type).items() if isinstance(value, int)}
    assert numbers == {member.name: member.value for member in enum}


def test_an_answer_that_nobody_filled_in_is_not_a_success():
    assert GroundPart.Result().error_code == RefreshPart.Response().error_code == Code.UNKNOWN


def test_a_part_survives_the_wire_whatever_its_number_types():
    part = random_part()
    message = deserialize_message(serialize_message(conversions.part_message(part, HEADER)), msg.Part)
    back = conversions.part_from(message)
    assert back.summary() == {
        name: value if isinstance(value, str) else pytest.approx(value) for name, value in part.summary().items()
    }
    assert back.last_seen == part.last_seen
    np.testing.assert_allclose(back.viewpoints, part.viewpoints, atol=1e-12)
    np.testing.assert_equal(back.gaussians.arrays(), part.gaussians.arrays())
    np.testing.assert_equal(vars(back.cloud), vars(part.cloud))
    rows = np.reshape(message.scene_cloud.data, (-1, message.scene_cloud.point_step))
    assert rows[message.target_indices].tobytes() == message.cloud.data.tobytes()


def test_a_part_in_utm_keeps_its_millimetres_on_the_wire():
    part, utm = random_part(), pose.from_rotation(np.eye(3), (412_345.6, 5_312_345.7, 40))
    message = deserialize_message(serialize_message(conversions.part_message(part.transformed(utm), HEADER)), msg.Part)
    back = conversions.part_from(message).transformed(pose.invert(utm))
    np.testing.assert_allclose(back.gaussians.means, part.gaussians.means, atol=1e-5)
    np.testing.assert_allclose(back.cloud.points, part.cloud.points, atol=1e-5)
    np.testing.assert_array_equal(back.cloud.normals, part.cloud.normals)
    assert [(each.offset, each.datatype) for each in message.cloud.fields[2:5]] == [(16, 8), (24, 7), (28, 7)]


def test_colours_are_packed_as_pcl_and_rviz_read_them():
    cloud = Cloud(np.float32([[1, 2, 3]]), np.uint8([[0x11, 0x22, 0x33]]), np.float32([[0, 0, 1]]))
    message = conversions.cloud_message(cloud, HEADER)
    offsets = {field.name: field.offset for field in message.fields}
    assert np.frombuffer(message.data, "<u4", 1, offsets["rgb"]) == 0x112233
    assert [np.frombuffer(message.data, "<f4", 1, offsets[name])[0] for name in ("y", "normal_z")] == [2, 1]


@given(points=st.integers(1, 300), share=st.floats(0, 1), limit=st.integers(2, 300))
def test_thinning_keeps_the_limit_and_the_part_within_its_scene(points, share, limit):
    part = random_part(points, max(round(points * share), 1))
    thin = thinned(part, limit)
    assert len(thin.scene_cloud) == len(thin.gaussians) == min(points, limit)
    assert len(thin.cloud) >= min(len(part.cloud), limit // 2)
    own = set(map(tuple, part.cloud.points))
    assert {tuple(point) for point in thin.scene_cloud.points} & own == set(map(tuple, thin.cloud.points))


def test_the_approach_arrow_runs_along_z_and_an_undefined_axis_has_none():
    part = random_part(long_axis_valid=False)
    markers = {marker.ns: marker for marker in part_markers([part], HEADER)}
    assert set(markers) == {"box", "label", "approach"}
    tail, tip = (np.array([point.x, point.y, point.z]) for point in markers["approach"].points)
    np.testing.assert_allclose(pose.unit(tip - tail), part.pose[:3, 2])
    np.testing.assert_allclose(tip, pose.apply(part.pose, part.size * (0, 0, -0.5)))


def test_the_long_axis_starts_where_the_part_ends():
    part = random_part()
    (arrow,) = (marker for marker in part_markers([part], HEADER) if marker.ns == "long_axis")
    tail, tip = pose.apply(pose.invert(part.pose), np.array([(point.x, point.y, point.z) for point in arrow.points]))
    np.testing.assert_allclose(tail, part.size * (0.5, 0, 0), atol=1e-9)
    assert tip[0] > tail[0]
