"""ScanNet++ scenes: the iPhone and DSLR streams, the mesh and its segments. All are in the mesh's frame."""

from pathlib import Path

from splatscout_ros.captures.capture import Capture
from splatscout_ros.captures.scannetpp.dslr import View
from splatscout_ros.captures.scannetpp.mesh import Hits, Mesh
from splatscout_ros.captures.scannetpp.scene import ScanNetPPScene, SegmentGroup
from splatscout_ros.errors import BadInputError
from splatscout_ros.settings.sensor import SensorSettings

__all__ = ["Hits", "Mesh", "ScanNetPPScene", "SegmentGroup", "View", "open_if_scene"]

MARKS = {"dslr": "nerfstudio", "iphone": "pose_intrinsic_imu.json"}
"""What each stream's folder holds, unlike any other folder of that name."""


def open_if_scene(path: Path, settings: SensorSettings, stream: str | None) -> Capture | None:
    """The capture of the scene that `path` is, or lies in.

    A scene's own transforms.json and COLMAP model are read as the scene, for its frame, masks and test split.
    """
    if any((path / name / mark).exists() for name, mark in MARKS.items()):
        return ScanNetPPScene(path).capture(settings, stream)
    for folder in (path.absolute(), *path.absolute().parents[:2]):
        if folder.name in MARKS and (folder / MARKS[folder.name]).exists():
            if stream not in (None, folder.name):
                raise BadInputError(f"{path} belongs to the {folder.name} stream, not to {stream}")
            return ScanNetPPScene(folder.parent).capture(settings, folder.name)
    return None
