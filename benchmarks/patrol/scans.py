"""The generated rooms' RGB-D streams, and which frames show each handle and knob."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import trimesh

from splatscout_ros.captures import open_capture
from splatscout_ros.geometry.arrays import Bytes, Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.camera import Camera, Intrinsics
from splatscout_ros.settings import Settings

NAMES = "kitchen", "office", "utility"
CACHE = Path("out/patrol")
LENS = Intrinsics(640, 480, 520.0, 520.0, 320.0, 240.0)
FRAMES = 128
MARGIN, LEAST_SIDE = 8, 12  # pixels: around a part's box, and along its longer side
SAME_SURFACE = 0.03  # metres
LEAST_MEASURED, MOST_OCCLUDED = 0.5, 0.1  # shares of a part's vertices


@dataclass(frozen=True, eq=False)
class Sighting:
    """A frame that shows the whole of a handle or knob."""

    part: str
    centre: Floats
    """(3,) of its true box, in the room."""
    box: Box
    distance: float


@dataclass(frozen=True, eq=False)
class Scan:
    name: str
    folder: Path
    """Holds the decoded frames, and whatever else is worked out once for this stream."""
    middle: Floats
    """(3,) of the floor."""
    true_poses: Floats
    """(FRAMES, 4, 4) `room_from_camera`."""
    reported_poses: Floats
    """Likewise, with the stream's own errors."""
    sightings: list[list[Sighting]]
    """For each frame."""

    @classmethod
    def read(cls, rooms: Path, name: str, cache: Path) -> "Scan":
        scene = rooms / "data" / name
        reported = (scene / "iphone" / "pose_intrinsic_imu.json").read_bytes()
        depth_bytes = (scene / "iphone" / "depth.bin").stat().st_size
        folder = cache / f"{name}-{hashlib.sha256(reported).hexdigest()[:8]}-{depth_bytes}"
        if not folder.exists():
            _decode(scene, folder)
        poses = np.array(list(json.loads((scene / "iphone" / "true_poses.json").read_bytes()).values()))
        vertices = np.array(trimesh.load(scene / "scans" / "mesh_aligned_0.05.ply", process=False).vertices)
        parts = json.loads((rooms / "partref" / "anno" / name / "parts.json").read_bytes())["parts"]
        grips = [
            (part["part_id"], np.array(part["centre"]), vertices[part["vert_indices"]])
            for part in parts
            if part["label"] in ("handle", "knob") and "centre" in part
        ]
        middle = (vertices.min(axis=0) + vertices.max(axis=0)) / 2 * (1, 1, 0)
        given = np.array([entry["aligned_pose"] for entry in json.loads(reported).values()])
        scan = cls(name, folder, middle, poses, given, [])
        for index, room_from_camera in enumerate(poses):
            camera, depth = Camera(LENS, room_from_camera), scan.images(index)[1]
            scan.sightings.append([seen for grip in grips if (seen := _sighting(*grip, camera, depth))])
        return scan

    def images(self, index: int) -> tuple[Bytes, Floats]:
        """Colour, and depth in metres. They are read each time, so that they add nothing to resident memory."""
        with np.load(self.folder / f"{index}.npz") as arrays:
            return arrays["color"], arrays["millimetres"] / np.float32(1000)


def _decode(scene: Path, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        (draft := Path(scratch, "frames")).mkdir()
        for index, frame in enumerate(open_capture(scene, Settings().sensor, "iphone")):
            np.savez(draft / str(index), color=frame.color, millimetres=np.rint(frame.depth * 1000).astype(np.uint16))
        draft.rename(folder)


def _sighting(part: str, centre: Floats, vertices: Floats, camera: Camera, depth: Floats) -> Sighting | None:
    box = Box.around_points(camera.project(vertices)[0])
    measured, distances, inside = camera.resized(*depth.shape[::-1]).sample(depth, vertices)
    is_whole = inside.all() and min(box.x0, box.y0, LENS.width - box.x1, LENS.height - box.y1) >= MARGIN
    is_measured = np.mean(np.abs(measured - distances) < SAME_SURFACE) >= LEAST_MEASURED
    is_occluded = np.mean((measured > 0) & (measured < distances - 2 * SAME_SURFACE)) > MOST_OCCLUDED
    if is_whole and is_measured and not is_occluded and max(box.width, box.height) >= LEAST_SIDE:
        return Sighting(part, centre, box, float(np.linalg.norm(centre - camera.position)))
    return None
