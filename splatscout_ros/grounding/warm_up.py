"""Runs each kernel and the Segmenter once on a made-up frame, so that no goal pays for a first use."""

import numpy as np

from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.manipulation.grasps import with_grasps
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.mapper import Mapper
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.models.mask import Mask
from splatscout_ros.models.segmenter import Prompt
from splatscout_ros.perception.describe import describe
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.scene import Scene
from splatscout_ros.settings.gripper import GripperSettings
from splatscout_ros.settings.mapping import MapSettings

SIDE = 48  # pixels


def warm_up(tools: Toolkit) -> None:
    camera = Camera(Intrinsics(SIDE, SIDE, 200, 200, SIDE / 2, SIDE / 2), np.eye(4))
    depth = np.ones((SIDE, SIDE), np.float32)
    mapper = Mapper(MapSettings(), MapSnapshot(""))
    for stamp in range(2):
        mapper.add(Frame("", stamp, camera, np.zeros((SIDE, SIDE, 3), np.uint8), depth), depth)
    scene = Scene(mapper.snapshot(), tools.renderer)
    crop = Crop.whole(scene.keyframes[0])
    tools.segmenter.segment(crop, [Prompt(Box(0, 0, SIDE, SIDE))])
    masks = (Mask(crop, np.tri(*crop.size, dtype=bool)),) * 3
    with_grasps(describe(Instance(scene, "", masks, tools.lifter(scene, masks)), 0.1), scene, GripperSettings())
