"""The iPhone's video, depth and poses, streamed side by side."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from splatscout_ros.captures.capture import Capture, Notes
from splatscout_ros.captures.folders.shots import load_ahead, pinhole_frame
from splatscout_ros.captures.folders.text_files import Matrix, as_array, optional_library, read_json, rigid
from splatscout_ros.captures.scannetpp.depth_file import depth_frames
from splatscout_ros.errors import BadInputError, UnusableFrameError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.camera import Intrinsics
from splatscout_ros.geometry.frame import NANOSECONDS, Frame
from splatscout_ros.sensors import images
from splatscout_ros.sensors.lens import Lens
from splatscout_ros.settings.sensor import SensorSettings

FRAME_RATE = 60
NEW_VIEW = 0.05
"""Metres or radians from the last frame kept, at which a frame is kept however soon it comes."""
MASK_THRESHOLD = 127

_Row = tuple[float, float, float]


class _Entry(BaseModel):
    timestamp: float | None = Field(None, ge=0, lt=2**31)
    intrinsic: tuple[_Row, _Row, _Row]
    aligned_pose: Matrix


@dataclass(frozen=True, eq=False)
class _Pick:
    name: str
    stamp: int
    matrix: Floats
    """(3, 3) intrinsics at the size of the video."""
    mesh_from_camera: Floats


def open_iphone(folder: Path, settings: SensorSettings) -> Capture:
    video = next((folder / name for name in ("rgb.mkv", "rgb.mp4") if (folder / name).is_file()), None)
    if video is None or not (folder / "depth.bin").is_file():
        raise BadInputError(f"{folder} needs rgb.mkv and depth.bin; without them, use --stream dslr")
    picks, skipped = _pick(folder / "pose_intrinsic_imu.json", settings.video_interval)

    def read(notes: Notes) -> Iterator[Frame]:
        return load_ahead(_jobs(video, picks, settings.depth_scale, notes), skipped, notes)

    return Capture(folder, read, len(picks))


def _pick(path: Path, interval: float) -> tuple[dict[int, _Pick], list[UnusableFrameError]]:
    """The frames to use, by their number in the video. A scan is 60 frames a second, most of them alike."""
    entries = read_json(path, dict[Annotated[str, Field(pattern=r"^frame_[0-9]+$")], _Entry])
    picks: dict[int, _Pick] = {}
    skipped, last = [], None
    for number, name in sorted((int(name.removeprefix("frame_")), name) for name in entries):
        entry = entries[name]
        stamp = round((1 + number / FRAME_RATE if entry.timestamp is None else entry.timestamp) * NANOSECONDS)
        try:
            pick = _Pick(name, stamp, np.array(entry.intrinsic), rigid(as_array(entry.aligned_pose), name))
        except UnusableFrameError as error:
            skipped.append(error)
            continue
        if (
            last is None
            or abs(stamp - last.stamp) + 1000 >= interval * NANOSECONDS
            or max(pose.separation(last.mesh_from_camera, pick.mesh_from_camera)) >= NEW_VIEW
        ):
            picks[number] = last = pick
        else:
            skipped.append(UnusableFrameError("nearly the same view", "sensor.video_interval=0 keeps them all"))
    return picks, skipped


def _jobs(video: Path, picks: dict[int, _Pick], scale: float, notes: Notes) -> Iterator[Callable[[], Frame]]:
    """Frame n of the video, of its mask and of depth.bin belong together, whatever their lengths."""
    mask_video = video.with_stem("rgb_mask")
    masks = _video_frames(mask_video) if mask_video.is_file() else repeat(None)
    depths, left = None, len(picks)
    for number, (image, mask) in enumerate(zip(_video_frames(video), masks, strict=False)):
        depths = depths or depth_frames(video.with_name("depth.bin"), image.width / image.height)
        if not left or (depth := next(depths, None)) is None:
            break
        if number in picks:
            left -= 1
            yield partial(_frame, picks[number], image, mask, depth, scale)
    if left:
        notes.skip("files end early", f"the videos or depth.bin in {video.parent} are shorter than the poses", left)


def _video_frames(path: Path) -> Iterator[Any]:
    av = optional_library("av")
    try:
        with av.open(str(path)) as container:
            container.streams.video[0].thread_type = "AUTO"
            yield from container.decode(video=0)
    except (av.FFmpegError, IndexError):
        raise BadInputError(f"{path} is damaged, or is not a video") from None


def _frame(pick: _Pick, image: Any, mask: Any, raw_depth: Callable[[], np.ndarray], scale: float) -> Frame:
    (fx, _, cx), (_, fy, cy), _ = pick.matrix.tolist()
    lens = Lens(Intrinsics(image.width, image.height, fx, fy, cx, cy))
    color = np.ascontiguousarray(image.to_ndarray(format="rgb24"))
    depth = images.to_metres(raw_depth(), scale, pick.name)
    keep = None if mask is None else mask.to_ndarray(format="gray") > MASK_THRESHOLD
    return pinhole_frame(pick.name, pick.stamp, lens, pick.mesh_from_camera, color, depth, keep)
