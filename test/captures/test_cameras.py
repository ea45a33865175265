"""One scene, sent in each way that drivers send pictures, gives the same points or a refusal that names the cause."""

import array
import struct
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from support.sensor_scene import (
    INTRINSICS,
    PINHOLE,
    Sensor,
    as_16uc1,
    as_rgb8,
    assert_true_to_scene,
    millimetres,
    play,
    traffic,
)

from splatscout_ros.captures import messages
from splatscout_ros.captures.registration import register
from splatscout_ros.captures.sensors import decode
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera, Intrinsics

BARREL = Sensor(coefficients=(-0.3, 0.1, 0.004, -0.003, 0.01))
RATIONAL = Sensor(model="rational_polynomial", coefficients=(0.5, -2.6, 0.001, 0.0, 1.5, 0.2, -2.4, 1.4))
FISHEYE = Sensor(model="equidistant", coefficients=(-0.03, 0.01, -0.002, 0.001))
BESIDE = Sensor(Intrinsics(320, 240, 280.0, 280.0, 155.0, 124.0), frame="depth_optical", offset=(0.05, 0.003, 0.0))


def converted(encoding, code):
    return lambda header, color: messages.image(header, cv2.cvtColor(color, code), encoding)


def luma_and_chroma(color):
    """(H, W) Y, and (H / 2, W) U and V in turn."""
    planes, (height, width) = cv2.cvtColor(color, cv2.COLOR_RGB2YUV_I420), color.shape[:2]
    return planes[:height], planes[height:].reshape(2, -1).T.reshape(-1, width)


def nv12(header, color):
    return replace(messages.image(header, np.vstack(luma_and_chroma(color)), "nv12"), height=len(color))


def packed_yuv(encoding, header, color):
    luma, chroma = luma_and_chroma(color)
    channels = [luma, chroma.repeat(2, axis=0)]
    return messages.image(header, np.dstack(channels if encoding == "yuv422_yuy2" else channels[::-1]), encoding)


def bayer(header, color):
    rows, columns = np.indices(color.shape[:2])
    return messages.image(header, color[rows, columns, rows % 2 + columns % 2], "bayer_rggb8")


def padded(pack):
    def pack_padded(header, pixels):
        image = pack(header, pixels)
        rows = np.pad(image.data.reshape(image.height, -1), ((0, 0), (0, 7)), constant_values=9)
        return replace(image, data=rows.ravel(), step=rows.shape[1])

    return pack_padded


def compressed_color(format_name, suffix, code=cv2.COLOR_RGB2BGR):
    return lambda header, color: messages.compressed(header, format_name, encoded(suffix, cv2.cvtColor(color, code)))


def encoded(suffix, pixels):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def floats(header, depth, gain=1):
    return messages.image(header, depth * np.float32(gain), "32FC1")


def png_depth(header, depth, format_name="16UC1; compressedDepth png", prefix=bytes(12)):
    return messages.compressed(header, format_name, prefix + encoded(".png", millimetres(depth)))


def quantised_depth(header, depth):
    gain = 100 * 101
    offset = 1 - gain / 10
    data = struct.pack("<iff", 0, gain, offset) + encoded(".png", (gain / depth + offset).astype(np.uint16))
    return messages.compressed(header, "32FC1; compressedDepth", data)


def big_endian(header, depth):
    return replace(messages.image(header, millimetres(depth).byteswap(), "16UC1"), is_bigendian=1)


def with_infos(sent, **fields):
    return [(role, replace(message, **fields) if role.endswith("info") else message) for role, message in sent]


COLORS = {
    "rgb8": as_rgb8,
    "bgr8": converted("bgr8", cv2.COLOR_RGB2BGR),
    "bgra8": converted("bgra8", cv2.COLOR_RGB2BGRA),
    "rgba8": converted("rgba8", cv2.COLOR_RGB2RGBA),
    "mono8": converted("mono8", cv2.COLOR_RGB2GRAY),
    "yuv422": partial(packed_yuv, "yuv422"),
    "yuv422_yuy2": partial(packed_yuv, "yuv422_yuy2"),
    "nv12": nv12,
    "bayer": bayer,
    "padded": padded(as_rgb8),
    "rclpy": lambda header, color: replace(as_rgb8(header, color), data=array.array("B", color.tobytes())),
    "jpeg": compressed_color("rgb8; jpeg compressed bgr8", ".jpg"),
    "bare jpeg": compressed_color("jpeg", ".jpg"),
    "png": compressed_color("bgra8; png compressed bgra8", ".png", cv2.COLOR_RGB2BGRA),
}
DEPTHS = {
    "mono16": lambda header, depth: messages.image(header, millimetres(depth), "mono16"),
    "32FC1": floats,
    "padded": padded(as_16uc1),
    "big endian": big_endian,
    "compressedDepth": png_depth,
    "inverse quantised": quantised_depth,
    "plain png": partial(png_depth, format_name="16UC1; png compressed ", prefix=b""),
}
RIGS = {
    "plumb_bob": {"color": BARREL, "depth": BARREL},
    "rational_polynomial": {"color": RATIONAL, "depth": RATIONAL},
    "equidistant": {"color": FISHEYE, "depth": FISHEYE},
    "only colour distorts": {"color": BARREL},
    "no model": {"color": Sensor(model="", coefficients=())},
    "unregistered at equal size": {"depth": BESIDE},
    "one frame, two lenses": {"depth": Sensor(BESIDE.intrinsics)},
    "unregistered and distorted": {"color": FISHEYE, "depth": replace(BESIDE, coefficients=BARREL.coefficients)},
    "smaller depth": {"depth": Sensor(INTRINSICS.resized(160, 120))},
    "larger colour": {"color": Sensor(INTRINSICS.resized(640, 480)), "depth": BESIDE},
    "depth later": {"lag": 30_000_000},
    "depth earlier": {"lag": -30_000_000},
}


def assert_two_true_frames(sent, grey=False, **settings):
    found, stream = play(sent, **settings)
    assert stream.counts() == {"received": 2, "paired": 2, "posed": 2}
    for frame in found:
        assert_true_to_scene(frame, grey=grey)


@pytest.mark.parametrize("name", COLORS)
def test_colour_encodings(name):
    assert_two_true_frames(traffic(2, pack_color=COLORS[name]), grey=name == "mono8")


@pytest.mark.parametrize("name", DEPTHS)
def test_depth_encodings(name):
    assert_two_true_frames(traffic(2, pack_depth=DEPTHS[name]))


@pytest.mark.parametrize("name", RIGS)
def test_lenses_mountings_and_timings(name):
    assert_two_true_frames(traffic(2, **RIGS[name]))


def test_the_check_fails_when_distortion_is_ignored():
    with pytest.raises(AssertionError):
        assert_two_true_frames(traffic(2, BARREL, BARREL), rectified="both")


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


def test_floats_in_millimetres_with_the_override():
    assert_two_true_frames(traffic(2, pack_depth=partial(floats, gain=1000)), depth_scale=0.001)


def test_binning_and_region_of_interest():
    full = Intrinsics(800, 600, 660.0, 666.0, 424.0, 296.0)
    described = Sensor(full, coefficients=BARREL.coefficients).info(0)
    roi = replace(described.roi, x_offset=100, y_offset=60, width=640, height=480)
    sent = with_infos(
        traffic(2, BARREL, BARREL), width=800, height=600, k=described.k, roi=roi, binning_x=2, binning_y=2
    )
    assert_two_true_frames(sent)


def test_a_rectified_topic_uses_p_and_no_distortion():
    sent = with_infos(traffic(2), k=BESIDE.info(0).k, d=np.array(BARREL.coefficients))
    assert_two_true_frames(sent, color_topic="rgb/image_rect_color", depth_topic="depth/image_rect")


@pytest.mark.parametrize("invalid", [0, np.nan, np.inf, -np.inf, 65535])
@pytest.mark.parametrize("sensor", [PINHOLE, BARREL, BESIDE], ids=["registered", "distorted", "unregistered"])
def test_invalid_depth_is_unknown_and_never_blended(invalid, sensor):
    def holed(header, depth):
        image = millimetres(depth) if invalid == 65535 else depth
        image[60:120, 100:200] = invalid
        return messages.image(header, image, "16UC1" if invalid == 65535 else "32FC1")

    (frame,), _ = play(traffic(1, depth=sensor, pack_depth=holed))
    assert_true_to_scene(frame, coverage=0.7)
    assert frame.depth[75, 150] == 0


def jpeg_depth(header, depth):
    return messages.compressed(header, "16UC1; jpeg compressed mono8", encoded(".jpg", (depth * 100).astype(np.uint8)))


def short(header, color):
    return replace(as_rgb8(header, color), data=color.ravel()[:-1])


@pytest.mark.parametrize(
    ("options", "info", "reason", "words"),
    [
        ({"pack_depth": partial(floats, gain=1000)}, {}, "implausible depth", "sensor.depth_scale"),
        ({"pack_depth": jpeg_depth}, {}, "lossy depth", "JPEG"),
        ({"pack_depth": partial(png_depth, prefix=bytes(5))}, {}, "damaged picture", "depth/image"),
        ({"pack_depth": lambda h, d: messages.image(h, d.astype(np.uint8), "mono8")}, {}, "not depth", "8-bit"),
        ({"pack_color": short}, {}, "short buffer", "color/image has 230399 bytes"),
        ({"pack_color": lambda h, c: messages.image(h, c, "hsv8")}, {}, "unknown encoding", "hsv8"),
        ({"pack_color": lambda h, c: messages.compressed(h, "jpeg", b"")}, {}, "damaged picture", "color/image"),
        ({}, {"distortion_model": "double_sphere"}, "unknown distortion", "double_sphere"),
        ({}, {"width": 640, "height": 480}, "wrong picture size", "640x480"),
        ({}, {"k": np.zeros(9)}, "uncalibrated camera", "K is all zero"),
        ({}, {"k": np.full(9, np.nan)}, "bad calibration", "finite"),
        ({}, {"width": 9000, "height": 9000}, "picture too large", "sensor.max_pixels"),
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
