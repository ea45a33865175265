"""The images of a dataset folder as frames: named, stamped, undistorted and loaded ahead."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from splatscout_ros.captures.capture import Capture, Notes
from splatscout_ros.captures.folders.text_files import rigid
from splatscout_ros.errors import UnusableFrameError
from splatscout_ros.geometry.arrays import Bools, Bytes, Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import NANOSECONDS, Frame
from splatscout_ros.geometry.reprojection import register
from splatscout_ros.sensors import images
from splatscout_ros.sensors.lens import Lens
from splatscout_ros.settings.sensor import SensorSettings

STILLS_PERIOD = NANOSECONDS // 10
"""Between the made-up stamps of images that have none."""
LOADED_AHEAD = 4
LOADING_THREADS = 2


@dataclass(frozen=True, eq=False)
class Shot:
    """The files and the camera of one frame."""

    image: Path
    lens: Lens | Callable[[int, int], Lens]
    """A function of width and height, where only the image tells its size."""
    world_from_camera: Floats
    """(4, 4) pose of the optical frame as the source gives it; it is checked on loading."""
    depth: Path | None = None
    depth_scale: float = 0.0
    """Metres in one unit of depth, or 0 for the type's own."""
    mask: Path | None = None
    """An image that is bright where the frame may be used."""
    stamp: int | None = None
    depth_lens: Callable[[int, int], Lens] | None = None
    """Of the depth's width and height, if it does not share the colour's lens."""
    world_from_depth: Floats | None = None
    """(4, 4), if depth was not taken from the colour's place."""

    def load(self, name: str, index: int, max_pixels: int) -> Frame:
        world_from_camera = rigid(self.world_from_camera, name)
        color = images.read_color(self.image, max_pixels)
        lens = self.lens if isinstance(self.lens, Lens) else self.lens(color.shape[1], color.shape[0])
        depth = images.read_depth(self.depth, self.depth_scale, max_pixels) if self.depth else None
        keep = images.read_mask(self.mask, max_pixels) if self.mask and self.depth else None
        stamp = made_up_stamp(index) if self.stamp is None else self.stamp
        if depth is None or self.depth_lens is None:
            return pinhole_frame(name, stamp, lens, world_from_camera, color, depth, keep)
        frame = pinhole_frame(name, stamp, lens, world_from_camera, color, None, None)
        depth_lens = self.depth_lens(depth.shape[1], depth.shape[0]).fitted(depth, f"the depth of {name}")
        world_from_depth = world_from_camera if self.world_from_depth is None else self.world_from_depth
        source = Camera(depth_lens.pinhole, world_from_depth)
        return replace(frame, depth=register(depth_lens.undistort_depth(depth), source, frame.camera))


def pinhole_frame(
    name: str, stamp: int, lens: Lens, world_from_camera: Floats, color: Bytes, depth: Floats | None, keep: Bools | None
) -> Frame:
    """The frame of colour, depth and mask that share one lens, each at its own resolution."""
    color_lens = lens.fitted(color, name)
    robot = None
    if depth is not None:
        depth_lens = lens.fitted(depth, f"the depth of {name}")
        if keep is not None:
            depth, whole = images.masked(depth, keep), depth
            robot = depth_lens.undistort_depth(whole - depth) > 0
        depth = depth_lens.undistort_depth(depth)
    camera = Camera(color_lens.pinhole, world_from_camera)
    return Frame(name, stamp, camera, color_lens.undistort_color(color), depth, robot=robot)


def capture_of(
    source: Path,
    shots: Sequence[Shot],
    settings: SensorSettings,
    skipped: Sequence[UnusableFrameError] = (),
    warnings: Sequence[str] = (),
) -> Capture:
    """The capture of `shots`, in their order. `skipped` tells of frames that the reader has already left out."""
    stems = Counter(shot.image.stem for shot in shots)
    names = [s.image.stem if stems[s.image.stem] == 1 else f"{s.image.parent.name}_{s.image.stem}" for s in shots]
    jobs = [partial(shot.load, names[index], index, settings.max_pixels) for index, shot in enumerate(shots)]
    return Capture(source, partial(load_ahead, jobs, skipped), len(shots), warnings=warnings)


def load_ahead(
    jobs: Iterable[Callable[[], Frame]], skipped: Sequence[UnusableFrameError], notes: Notes
) -> Iterator[Frame]:
    """Each job's frame in order, loaded on other threads while the caller works. Unusable frames go into `notes`."""

    def oldest() -> Iterator[Frame]:
        try:
            yield loading.popleft().result()
        except UnusableFrameError as error:
            notes.skip(error.reason, str(error))

    for error in skipped:
        notes.skip(error.reason, str(error))
    loading: deque[Future[Frame]] = deque()
    with ThreadPoolExecutor(LOADING_THREADS, "capture") as pool:
        for job in jobs:
            loading.append(pool.submit(job))
            if len(loading) > LOADED_AHEAD:
                yield from oldest()
        while loading:
            yield from oldest()


def made_up_stamp(index: int) -> int:
    """Starts at one second, since TF takes a stamp of zero to mean the latest."""
    return NANOSECONDS + index * STILLS_PERIOD
