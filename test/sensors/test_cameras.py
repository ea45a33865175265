"""One scene, sent in each way that drivers send images, gives the same points or a refusal that names the cause."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from support.drivers import (
    BARREL,
    BESIDE,
    COLORS,
    DRIVERS,
    UNKNOWN_DEPTHS,
    encoded,
    floats,
    holed,
    png_depth,
    with_infos,
)
from support.sensor_scene import INTRINSICS, PINHOLE, as_16uc1, as_rgb8, assert_true_to_scene, play, traffic

from splatscout_ros.captures.bags import messages
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.reprojection import register
from splatscout_ros.sensors import decode


@pytest.mark.parametrize("name", DRIVERS)
def test_each_driver_gives_true_points(name):
    found, stream = DRIVERS[name].play(2)
    assert stream.counts() == {"received": 2, "paired": 2, "posed": 2}
    for frame in found:
        assert_true_to_scene(frame, grey=name == "colour mono8")


def test_the_check_fails_when_distortion_is_ignored():
    (frame,), _ = play(traffic(1, BARREL, BARREL), rectified="both")
    with pytest.raises(AssertionError):
        assert_true_to_scene(frame)


def test_registration_leaves_no_cracks_and_hides_what_is_behind():
    """Seen from 10 cm to the right, a near board slides 33 pixels to the left and the far wall 11."""
    depth = np.full((240, 320), 3, np.float32)
    depth[:, 100:200] = 1
    found = register(
        depth, Camera(INTRINSICS, np.eye(4)), Camera(INTRINSICS, pose.from_rotation(np.eye(3), (0.1, 0, 0)))
    )
    assert (found[:, :66] == 3).all()
    assert (found[:, 67:167] == 1).all()
    assert (found[:, 168:189] == 0).all()
    assert (found[:, 189:309] == 3).all()


@pytest.mark.parametrize("invalid", UNKNOWN_DEPTHS)
@pytest.mark.parametrize("sensor", [PINHOLE, BARREL, BESIDE], ids=["registered", "distorted", "unregistered"])
def test_invalid_depth_is_unknown_and_never_blended(invalid, sensor):
    (frame,), _ = play(traffic(1, depth=sensor, pack_depth=partial(holed, invalid)))
    assert_true_to_scene(frame, coverage=0.7)
    assert frame.depth[60, 150] == 0


def jpeg_depth(header, depth):
    return messages.compressed(header, "16UC1; jpeg compressed mono8", encoded(".jpg", (depth * 100).astype(np.uint8)))


def short(header, color):
    return replace(as_rgb8(header, color), data=color.ravel()[:-1])


@pytest.mark.parametrize(
    ("options", "info", "reason", "words"),
    [
        ({"pack_depth": partial(floats, gain=1000)}, {}, "implausible depth", "sensor.depth_scale"),
        ({"pack_depth": jpeg_depth}, {}, "lossy depth", "JPEG"),
        ({"pack_depth": partial(png_depth, prefix=bytes(5))}, {}, "damaged image", "depth/image"),
        ({"pack_depth": lambda h, d: messages.image(h, d.astype(np.uint8), "mono8")}, {}, "not depth", "8-bit"),
        ({"pack_color": short}, {}, "short buffer", "color/image has 230399 bytes"),
        ({"pack_color": lambda h, c: messages.image(h, c, "hsv8")}, {}, "unknown encoding", "hsv8"),
        ({"pack_color": lambda h, c: messages.compressed(h, "jpeg", b"")}, {}, "damaged image", "color/image"),
        ({}, {"distortion_model": "double_sphere"}, "unknown distortion", "double_sphere"),
        ({}, {"width": 640, "height": 480}, "wrong image size", "640x480"),
        ({}, {"k": np.zeros(9)}, "uncalibrated camera", "K is all zero"),
        ({}, {"k": np.full(9, np.nan)}, "bad calibration", "finite"),
        ({}, {"width": 9000, "height": 9000}, "image too large", "sensor.max_pixels"),
    ],
)
def test_refusals_name_their_cause(options, info, reason, words):
    found, stream = play(with_infos(traffic(1, **options), **info))
    assert not found
    assert stream.counts()[f"dropped: {reason}"] == 1
    assert words in " ".join(stream.problems())


@pytest.mark.parametrize("name", ["rgb8", "bgr8", "bgra8", "rgba8", "mono8", "yuv422", "bayer", "16UC1", "32FC1"])
def test_decoding_equals_cv_bridge(name):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    from sensor_msgs.msg import Image

    color, depth = PINHOLE.shoot(np.eye(4)[[2, 0, 1, 3]])
    header = messages.header(0, "")
    ours = COLORS[name](header, color) if name in COLORS else {"16UC1": as_16uc1, "32FC1": floats}[name](header, depth)
    image = Image(
        height=ours.height, width=ours.width, encoding=ours.encoding, step=ours.step, data=ours.data.tobytes()
    )
    if name in COLORS:
        np.testing.assert_array_equal(decode.color(image, "topic"), bridge.imgmsg_to_cv2(image, "rgb8"))
    else:
        unit = 0.001 if name == "16UC1" else 1
        np.testing.assert_allclose(decode.depth(image, 0, "topic"), bridge.imgmsg_to_cv2(image) * unit, rtol=1e-6)
