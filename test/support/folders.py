"""Writes and reads dataset folders of `support.sensor_scene`."""

import json

import cv2
import numpy as np
from support import room
from support.sensor_scene import INTRINSICS, PINHOLE, frames, millimetres

from splatscout_ros.captures import open_capture
from splatscout_ros.settings.sensor import SensorSettings

K = INTRINSICS
CAMERA = {"w": K.width, "h": K.height, "fl_x": K.fx, "fl_y": K.fy, "cx": K.cx, "cy": K.cy}
ROOM_CAMERA = {"fl_x": room.INTRINSICS.fx}


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), pixels[..., ::-1] if pixels.ndim == 3 else pixels)


def read(path, **settings):
    capture = open_capture(path, SensorSettings(**settings))
    return list(capture), " ".join(capture.notes)


def transforms(folder, sensor=PINHOLE, top=CAMERA, edit=lambda entry: entry, count=3, shots=None):
    entries = []
    for frame in shots or frames(count, sensor):
        image, depth = f"images/{frame.name}.png", f"depth/{frame.name}.png"
        save(folder / image, frame.color)
        save(folder / depth, millimetres(frame.depth))
        matrix = (frame.camera.world_from_camera @ np.diag([1, -1, -1, 1])).tolist()
        entries.append(edit({"file_path": image, "depth_file_path": depth, "transform_matrix": matrix}))
    (folder / "transforms.json").write_text(json.dumps({**top, "frames": entries}), encoding="utf-8-sig")
    return folder


def matrix_edit(change):
    return lambda entry: entry | {"transform_matrix": change(np.array(entry["transform_matrix"])).tolist()}
