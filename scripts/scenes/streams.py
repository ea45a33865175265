"""ScanNet++'s `iphone/` and `dslr/` folders."""

import struct
from collections.abc import Iterable, Sequence
from pathlib import Path

import av
import lz4.block
import numpy as np
from scipy.spatial.transform import Rotation

from .arrays import Floats, Pixels
from .cameras import OPENGL_FROM_OPENCV, RGBD_CAMERA
from .files import prepared, write_image, write_json, write_lines
from .sensor import millimetres
from .stills import DSLR

FRAMES_PER_SECOND = 4
FIRST_TIMESTAMP_S = 1000.0
NERFSTUDIO_FROM_MESH = np.array([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]])


def write_iphone(folder: Path, pictures: Iterable[Pixels], poses: Floats, first: int = 0) -> None:
    """Write the videos and the (N, 4, 4) poses, stamped as if `first` frames had gone before."""
    colour_options = {"crf": "10", "preset": "fast", "threads": "1"}
    _write_video(folder / "rgb.mkv", pictures, "libx264", "yuv444p", colour_options)
    keep = np.full((RGBD_CAMERA.height, RGBD_CAMERA.width, 3), 255, np.uint8)
    _write_video(folder / "rgb_mask.mkv", [keep] * len(poses), "ffv1", "gray", {})
    entries = {
        f"frame_{index:06d}": {
            "timestamp": FIRST_TIMESTAMP_S + (first + index) / FRAMES_PER_SECOND,
            "intrinsic": RGBD_CAMERA.matrix.tolist(),
            "pose": (np.linalg.inv(poses[0]) @ pose).tolist(),
            "aligned_pose": pose.tolist(),
            "imu": {"rotate_rate": [0.0] * 3, "acceleration": [0.0] * 3, "gravity": (-pose[2, :3]).tolist()},
        }
        for index, pose in enumerate(poses)
    }
    write_json(folder / "pose_intrinsic_imu.json", entries)


def depth_record(depth: Floats) -> bytes:
    """Encode (H, W) metres as one frame of `depth.bin`: a length, then an LZ4 block of millimetres."""
    block = lz4.block.compress(millimetres(depth).tobytes(), store_size=False)
    return struct.pack("<I", len(block)) + block


def write_dslr(folder: Path, pictures: Iterable[Pixels], poses: Floats, train_count: int) -> list[str]:
    """Write undistorted stills, the first `train_count` for training. Returns the test frames' stems."""
    stems = [f"DSC{number:05d}" for number in range(1, len(poses) + 1)]
    names = [f"{stem}.JPG" for stem in stems]
    for stem, picture in zip(stems, pictures, strict=True):
        write_image(folder / "resized_undistorted_images" / f"{stem}.JPG", picture)
        write_image(folder / "resized_undistorted_masks" / f"{stem}.png", np.full_like(picture[..., 0], 255))
    frames = [
        {
            "file_path": f"{stem}.JPG",
            "mask_path": f"{stem}.png",
            "transform_matrix": (NERFSTUDIO_FROM_MESH @ pose @ OPENGL_FROM_OPENCV).tolist(),
            "is_bad": False,
        }
        for stem, pose in zip(stems, poses, strict=True)
    ]
    split = {"has_mask": True, "frames": frames[:train_count], "test_frames": frames[train_count:]}
    write_json(folder / "nerfstudio" / "transforms_undistorted.json", DSLR.nerfstudio_fields() | split)
    lists = {"train": names[:train_count], "test": names[train_count:], "has_masks": True}
    write_json(folder / "train_test_lists.json", lists)
    _write_colmap(folder / "colmap", names, poses)
    return stems[train_count:]


def _write_colmap(folder: Path, names: Sequence[str], poses: Floats) -> None:
    camera = f"1 PINHOLE {DSLR.width} {DSLR.height} {DSLR.focal} {DSLR.focal} {DSLR.width / 2} {DSLR.height / 2}"
    write_lines(folder / "cameras.txt", ["# CAMERA_ID, MODEL, WIDTH, HEIGHT, PARAMS[]", camera])
    lines = ["# IMAGE_ID, QW, QX, QY, QZ, TX, TY, TZ, CAMERA_ID, NAME", "# POINTS2D[] as (X, Y, POINT3D_ID)"]
    for number, (name, camera_from_world) in enumerate(zip(names, np.linalg.inv(poses), strict=True), 1):
        x, y, z, w = Rotation.from_matrix(camera_from_world[:3, :3]).as_quat()
        numbers = " ".join(f"{value:.10f}" for value in (w, x, y, z, *camera_from_world[:3, 3]))
        lines += [f"{number} {numbers} 1 {name}", ""]
    write_lines(folder / "images.txt", lines)
    write_lines(folder / "points3D.txt", ["# POINT3D_ID, X, Y, Z, R, G, B, ERROR, TRACK[]"])


def _write_video(
    path: Path, pictures: Iterable[Pixels], codec: str, pixel_format: str, options: dict[str, str]
) -> None:
    with av.open(str(prepared(path)), "w", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream(codec, rate=FRAMES_PER_SECOND, options=options)
        stream.width, stream.height, stream.pix_fmt = RGBD_CAMERA.width, RGBD_CAMERA.height, pixel_format
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
