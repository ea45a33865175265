"""The self-filter's cost and accuracy on the `lab` capture, and what is learnt as fixed to the camera in any others.

PYTHONPATH=test python benchmarks/self_filter.py LAB [CAPTURE...]
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import trimesh
from support.lab import Lab

from splatscout_ros.captures import open_capture
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.sensors.self_filter.learning import FixtureFilter
from splatscout_ros.sensors.self_filter.masking import MaskConfig, robot_mask
from splatscout_ros.sensors.self_filter.urdf import read_urdf
from splatscout_ros.settings.sensor import SensorSettings

SETTINGS = SensorSettings()


def accuracy(lab: Lab) -> None:
    settings = SensorSettings(mesh_folders=[str(lab.urdf_file.parent)])
    with tempfile.TemporaryDirectory() as scratch:
        frames = [each for each in open_capture(lab.bag(Path(scratch, "bag")), settings) if isinstance(each, Frame)]
    for name, pixels in (("the arm", lab.arm), ("those over 5 cm from it", lab.clear_of_arm)):
        shares = [frame.robot[pixels(index)].mean() for index, frame in enumerate(frames)]
        print(f"filtered, of {name}: {np.mean(shares):.2%} ({min(shares):.2%} to {max(shares):.2%})")


def cost(lab: Lab, folder: Path, splits: int) -> None:
    """With each triangle of the meshes split in four, so many times."""
    text, triangles = lab.urdf_file.read_text().replace(".obj", ".stl"), 0
    for path in lab.urdf_file.parent.glob("meshes/visual/*.obj"):
        mesh = trimesh.load_mesh(path)
        for _ in range(splits):
            mesh = mesh.subdivide()
        mesh.export(folder / f"{path.stem}.stl")
        triangles += len(mesh.faces)
    for _ in range(2):  # The first round loads the kernels.
        started = time.process_time()
        model = read_urdf(text, [folder])
        loading, seconds = time.process_time() - started, []
        for index, frame in enumerate(lab.frames):
            camera = frame.camera.cropped(Box(160, 0, 1120, 720), 2 / 3)
            depth = cv2.resize(frame.depth[:, 160:1120], (640, 480), interpolation=cv2.INTER_NEAREST_EXACT)
            links = [(field, camera.camera_from_world @ lab.link(index, name)) for name, field in model.links.items()]
            started = time.process_time()
            robot_mask(depth, camera.intrinsics, links, MaskConfig(SETTINGS.robot_padding))
            seconds.append(time.process_time() - started)
    print(f"{triangles:,} triangles: {loading:.2f} s to read, {1000 * np.median(seconds):.1f} ms a 640x480 frame")


def learnt(path: Path) -> None:
    without_fixtures, shares, seconds = FixtureFilter(), [], []
    for frame in open_capture(path, SETTINGS):
        if isinstance(frame, Frame) and frame.depth is not None:
            started = time.process_time()
            depth = without_fixtures(frame, frame.depth)[1]
            seconds.append(time.process_time() - started)
            shares.append(np.mean(depth != frame.depth))
    print(f"{path.name}: {np.mean(shares):.3%} of the pixels are left out, {1000 * np.mean(seconds):.1f} ms a frame")


if __name__ == "__main__":
    arm = Lab(Path(sys.argv[1]))
    accuracy(arm)
    with tempfile.TemporaryDirectory() as meshes:
        for count in (0, 2):
            cost(arm, Path(meshes), count)
    for each in sys.argv[1:]:
        learnt(Path(each))
