"""Each way in which drivers send the same images."""

import array
import struct
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import cv2
import numpy as np
from support.sensor_scene import (
    INTRINSICS,
    PINHOLE,
    Sensor,
    as_16uc1,
    as_rgb8,
    millimetres,
    only,
    play,
    traffic,
    without,
)

from splatscout_ros.captures.bags import messages
from splatscout_ros.geometry.camera import Intrinsics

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


def holed(invalid, header, depth):
    """With a patch of a value that means unknown."""
    image = millimetres(depth) if invalid == 65535 else depth.copy()
    image[40:100, 100:200] = invalid
    return messages.image(header, image, "16UC1" if invalid == 65535 else "32FC1")


def with_infos(sent, **fields):
    return [(role, replace(message, **fields) if role.endswith("info") else message) for role, message in sent]


def binned_region(sent):
    """As if the images were a region of larger ones, with their pixels summed in fours."""
    full = Sensor(Intrinsics(800, 600, 660.0, 666.0, 424.0, 296.0)).info(0)
    roi = replace(full.roi, x_offset=100, y_offset=60, width=640, height=480)
    return with_infos(sent, width=800, height=600, k=full.k, roi=roi, binning_x=2, binning_y=2)


@dataclass(frozen=True)
class Driver:
    options: dict = field(default_factory=dict)
    """Of `traffic`."""
    edit: Callable = list
    """Changes its messages."""
    settings: dict = field(default_factory=dict)
    """Those that the user must give."""

    def play(self, count, **options):
        return play(self.edit(traffic(count, **self.options, **options)), **self.settings)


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
UNKNOWN_DEPTHS = 0, np.nan, np.inf, -np.inf, 65535
BODY = replace(PINHOLE, frame="body")
DRIVERS = {
    **{f"colour {name}": Driver({"pack_color": pack}) for name, pack in COLORS.items()},
    **{f"depth {name}": Driver({"pack_depth": pack}) for name, pack in DEPTHS.items()},
    **{name: Driver(options) for name, options in RIGS.items()},
    "floats in millimetres": Driver({"pack_depth": partial(floats, gain=1000)}, settings={"depth_scale": 0.001}),
    "binning and a region": Driver(RIGS["plumb_bob"], binned_region),
    "rectified": Driver(
        edit=partial(with_infos, k=BESIDE.info(0).k, d=np.array(BARREL.coefficients)),
        settings={"color_topic": "rgb/image_rect_color", "depth_topic": "depth/image_rect"},
    ),
    "body frame": Driver({"color": BODY, "depth": BODY}, lambda sent: without(sent, "tf_static"), {"body_axes": True}),
    "TF last": Driver(edit=lambda sent: [*without(sent, "tf"), *only(sent, "tf")]),
}
