"""The `lab` capture as its robot would have published it: images, a URDF, and a transform for each joint."""

import json
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree
from support.bags import names, record
from support.robots import description
from yourdfpy import URDF

from splatscout_ros.captures import open_capture
from splatscout_ros.captures.bags import messages
from splatscout_ros.settings.sensor import SensorSettings


class Lab:
    def __init__(self, folder: Path):
        self.folder, self.urdf_file = folder, folder / "urdf/xarm7.urdf"
        self.frames = list(open_capture(folder, SensorSettings()))
        self._entries = json.loads((folder / "transforms.json").read_text())["frames"]
        self._urdf = URDF.load(str(self.urdf_file))

    def bag(self, path):
        """With the description last, and no package for its meshes."""
        topics, sent = names("/camera"), []
        for index, frame in enumerate(self.frames):
            self._pose(index)
            links = [("map", "link_base", np.eye(4)), ("link_base", "optical", frame.camera.world_from_camera)]
            links += [(j.parent, j.child, self._urdf.get_transform(j.child, j.parent)) for j in self._urdf.robot.joints]
            stamp = (100 + 5 * index) * 10**9
            header = messages.header(stamp, "optical")
            info = messages.camera_info(header, frame.camera.intrinsics)
            sent += [("/tf", messages.transform(stamp, *link)) for link in links]
            sent += [(topics["color_info"], info), (topics["color"], messages.image(header, frame.color, "rgb8"))]
            sent += [(topics["depth_info"], info), (topics["depth"], messages.image(header, frame.depth, "32FC1"))]
        text = self.urdf_file.read_text().replace('filename="', 'filename="package://xarm_description/')
        return record(path, [*sent, ("/robot_description", description(text))])

    def arm(self, index):
        """(H, W) the capture's own mask of the arm, which is model-labelled."""
        return cv2.imread(str(self.folder / self._entries[index]["robot_mask_path"]), cv2.IMREAD_GRAYSCALE) > 0

    def clear_of_arm(self, index, distance=0.05):
        """(H, W) the pixels whose measured point is farther than `distance` from the posed meshes."""
        self._pose(index)
        frame, mesh = self.frames[index], self._urdf.scene.to_mesh()
        tree = KDTree(np.vstack([mesh.vertices, mesh.triangles_center]))
        clear = frame.depth > 0
        clear[clear] = np.isinf(tree.query(frame.camera.surface(frame.depth), distance_upper_bound=distance)[0])
        return clear

    def link(self, index, name):
        """Its (4, 4) pose in the world."""
        self._pose(index)
        return self._urdf.get_transform(name)

    def _pose(self, index):
        self._urdf.update_cfg(self._entries[index]["joint_positions"])
