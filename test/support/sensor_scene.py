"""An analytic room, a camera that moves through it, and the messages that a driver would send."""

from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from splatscout_ros.captures.bags import messages
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.sensors.lens import BODY_FROM_OPTICAL, to_opencv
from splatscout_ros.sensors.stream import SensorStream
from splatscout_ros.sensors.tf import stamp_of
from splatscout_ros.settings.sensor import SensorSettings

SECOND = 10**9
START, PERIOD = 100 * SECOND, SECOND // 10
CORNER = np.array([1.0, 0.7, -0.5])
"""Two walls and the floor meet here."""
BALL, RADIUS = np.array([0.65, 0.25, -0.2]), 0.1
INTRINSICS = Intrinsics(320, 240, 330.0, 333.0, 162.0, 118.0)


def world_from_optical(stamp):
    """A steady 0.5 m/s and 0.3 rad/s, which TF interpolates exactly."""
    seconds = (stamp - START) / SECOND
    start = pose.look_at((0, 0, 0), (1, 0.5, -0.35))
    turn = Rotation.from_rotvec((0, 0, -0.3 * seconds)).as_matrix()
    return pose.from_rotation(turn @ start[:3, :3], np.array([0, 0.4, 0.3]) * seconds)


def paint(points):
    return np.rint(128 + 100 * np.sin(points * 12)).astype(np.uint8)


def distance_to_surface(points):
    return np.minimum(np.abs(points - CORNER).min(axis=-1), np.abs(np.linalg.norm(points - BALL, axis=-1) - RADIUS))


def ball_in_a_corner(eye, rays):
    """The colour and depth along (H, W, 3) rays."""
    walls = (CORNER - eye) / rays
    depth = np.where(walls > 0, walls, np.inf).min(axis=-1)
    a, b = (rays**2).sum(axis=-1), rays @ (BALL - eye)
    root = b**2 - a * (((BALL - eye) ** 2).sum() - RADIUS**2)
    depth = np.where(root > 0, (b - np.sqrt(np.abs(root))) / a, depth)
    return paint(eye + rays * depth[..., None]), depth.astype(np.float32)


@dataclass(frozen=True)
class Sensor:
    intrinsics: Intrinsics = INTRINSICS
    model: str = "plumb_bob"
    coefficients: tuple = (0.0,) * 5
    frame: str = "optical"
    offset: tuple = (0, 0, 0)
    """Its place in the frame 'optical'."""

    def shoot(self, world_from_camera, scene=ball_in_a_corner):
        """Colour, and float32 depth in metres."""
        pixels = self.intrinsics.pixel_centres()
        rays = self.intrinsics.rays(pixels)
        if any(self.coefficients):
            undistort = cv2.fisheye.undistortPoints if self.model == "equidistant" else cv2.undistortPoints
            flat = undistort(pixels.reshape(-1, 1, 2) - 0.5, to_opencv(self.intrinsics), np.array(self.coefficients))
            rays[..., :2] = flat.reshape(pixels.shape)
        return scene(pose.apply(world_from_camera, np.array(self.offset, float)), pose.rotate(world_from_camera, rays))

    def info(self, stamp):
        info = messages.camera_info(messages.header(stamp, self.frame), self.intrinsics)
        return replace(info, distortion_model=self.model, d=np.array(self.coefficients))


PINHOLE = Sensor()


def frames(count=3, sensor=PINHOLE):
    """Images as `sensor` takes them, so distorted if it distorts."""
    for index in range(count):
        stamp = START + index * PERIOD
        world_from_camera = world_from_optical(stamp)
        yield Frame(str(index), stamp, Camera(sensor.intrinsics, world_from_camera), *sensor.shoot(world_from_camera))


def millimetres(depth):
    return np.rint(depth * 1000).astype(np.uint16)


def as_rgb8(header, color):
    return messages.image(header, color, "rgb8")


def as_16uc1(header, depth):
    return messages.image(header, millimetres(depth), "16UC1")


@lru_cache(32)
def _shot(sensor, stamp, scene):
    return sensor.shoot(world_from_optical(stamp), scene)


def traffic(
    count=3, color=PINHOLE, depth=PINHOLE, lag=0, pack_color=as_rgb8, pack_depth=as_16uc1, scene=ball_in_a_corner
):
    """(role, message) pairs, where a role may also be 'tf' or 'tf_static'. Depth is taken `lag` after colour."""
    sent = [("tf_static", messages.transform(0, "body", "optical", BODY_FROM_OPTICAL))]
    for sensor in {color, depth}:
        if sensor.frame != "optical":
            place = pose.from_rotation(np.eye(3), sensor.offset)
            sent.append(("tf_static", messages.transform(0, "optical", sensor.frame, place)))
    sent.append(("tf", body_transform(START - PERIOD)))
    for stamp in range(START, START + count * PERIOD, PERIOD):
        late = stamp + lag
        sent += [
            ("tf", body_transform(stamp)),
            ("color_info", color.info(stamp)),
            ("color", pack_color(messages.header(stamp, color.frame), _shot(color, stamp, scene)[0])),
            ("depth_info", depth.info(late)),
            ("depth", pack_depth(messages.header(late, depth.frame), _shot(depth, late, scene)[1])),
        ]
    return [*sent, ("tf", body_transform(START + count * PERIOD))]


def body_transform(stamp, parent="map"):
    return messages.transform(stamp, parent, "body", world_from_optical(stamp) @ pose.invert(BODY_FROM_OPTICAL))


def with_odometry(sent, corrections):
    """The messages with exact odometry, while localisation sends one of these values of `map_from_odom` a frame."""
    edited, pending = [], iter(corrections)
    for role, message in sent:
        if role == "color_info":
            edited.append(("tf", messages.transform(stamp_of(message), "map", "odom", next(pending))))
        edited.append((role, body_transform(stamp_of(message.transforms[0]), "odom") if role == "tf" else message))
    return edited


def only(sent, *roles):
    return [each for each in sent if each[0] in roles]


def without(sent, *roles):
    return [each for each in sent if each[0] not in roles]


def feed(stream, sent, camera=""):
    """Give each message to the stream, polling after each, and return what comes out."""
    found = []
    for role, message in sent:
        if role.startswith("tf"):
            stream.add_tf(message, static=role == "tf_static")
        elif role in ("description", "path"):
            getattr(stream, f"add_{role}")(message)
        else:
            stream.add(role, message, camera)
        found += stream.poll()
    return found


def play(sent, **settings):
    """All that a new stream makes of these messages, and the stream."""
    stream = SensorStream(SensorSettings(**settings), clock=lambda: 0.0)
    return [*feed(stream, sent), *stream.finish()], stream


def assert_true_to_scene(frame, coverage=0.8, grey=False, world_from_map=None):
    """The frame's points lie within 5 mm of the room's surfaces, and have the colours painted there."""
    height, width = frame.depth.shape
    camera, known = frame.camera.resized(width, height), frame.depth > 0
    assert frame.depth.dtype == np.float32
    assert np.isfinite(frame.depth).all()
    assert frame.color.shape == (frame.camera.intrinsics.height, frame.camera.intrinsics.width, 3)
    assert known.mean() >= coverage
    points = camera.unproject(camera.intrinsics.pixel_centres()[known], frame.depth[known])
    points = points if world_from_map is None else pose.apply(world_from_map, points)
    assert np.percentile(distance_to_surface(points), 99.9) < 0.005
    seen, painted = cv2.resize(frame.color, (width, height), interpolation=cv2.INTER_AREA)[known], paint(points)
    if grey:
        painted = cv2.cvtColor(painted[None], cv2.COLOR_RGB2GRAY)[0, :, None]
    assert np.percentile(np.abs(seen.astype(int) - painted), 95) <= 5
