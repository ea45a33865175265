"""The demo's recording of the kitchen, with exact depth and poses."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from splatscout_ros.captures.bags.writer import write_bag
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.geometry.frame import Frame

from . import truth
from .cameras import OPENGL_FROM_OPENCV, RGBD_CAMERA, hand_held
from .caster import Caster
from .files import write_image, write_json
from .lighting import bake
from .painter import paint_views
from .prop import Prop
from .rooms import kitchen
from .sensor import millimetres

SEED = 0
FRAMES = 58
FIRST_STAMP_NS = 1_800_000_000 * 10**9
PERIOD_NS = 200_000_000
BAG_JPEG_QUALITY = 92


def write_demo_bag(path: Path) -> None:
    """Write the recording as a rosbag2."""
    write_bag(record(_kitchen()), path, jpeg_quality=BAG_JPEG_QUALITY)


def write_demo_folder(folder: Path) -> None:
    """Write the recording as a `transforms.json` folder, with `truth.json` beside it."""
    room, entries = _kitchen(), []
    for frame in record(room):
        assert frame.depth is not None
        colour, depth = f"images/{frame.name}.jpg", f"depth/{frame.name}.png"
        write_image(folder / colour, frame.color)
        write_image(folder / depth, millimetres(frame.depth))
        matrix = truth.rounded(frame.camera.world_from_camera @ OPENGL_FROM_OPENCV)
        entries.append({"file_path": colour, "depth_file_path": depth, "transform_matrix": matrix})
    write_json(folder / "transforms.json", RGBD_CAMERA.nerfstudio_fields() | {"frames": entries})
    write_json(folder / "truth.json", truth.boxes(room))


def record(room: Prop) -> Iterator[Frame]:
    """Walk the demo's path through the kitchen, or through a changed copy of it."""
    poses = hand_held(kitchen.DEMO_PATH, FRAMES, np.random.default_rng(SEED))
    caster, lens = Caster(room), RGBD_CAMERA
    intrinsics = Intrinsics(lens.width, lens.height, lens.focal, lens.focal, lens.width / 2, lens.height / 2)
    for index, colour in enumerate(paint_views(room, bake(room, caster), lens, poses)):
        depth = caster.view(lens, poses[index])[0].astype(np.float32)
        yield Frame(f"{index:05d}", FIRST_STAMP_NS + index * PERIOD_NS, Camera(intrinsics, poses[index]), colour, depth)


def _kitchen() -> Prop:
    return kitchen.build(np.random.default_rng(SEED)).contents
