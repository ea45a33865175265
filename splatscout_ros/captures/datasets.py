"""What the readers of dataset folders share: checked JSON and poses, names, stamps, and loading ahead."""

import importlib
import json
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, TypeAdapter, ValidationError

from splatscout_ros.captures import pictures
from splatscout_ros.captures.capture import NANOSECONDS, Capture, Notes, UnusableFrameError
from splatscout_ros.captures.lens import Lens
from splatscout_ros.captures.registration import register
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Bools, Bytes, Floats
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame

T = TypeVar("T")
Matrix = Annotated[
    list[tuple[float | None, float | None, float | None, float | None]], Field(min_length=3, max_length=4)
]
"""A pose in JSON. Some writers leave out the last row, and some put null for NaN."""

STILLS_PERIOD = NANOSECONDS // 10
"""Between the made-up stamps of pictures that have none."""
MAX_STRETCH = 1.02
"""The ratio of a rotation's largest and smallest gain that rounding can explain."""
LOADED_AHEAD = 4
LOADING_THREADS = 2


@dataclass(frozen=True, eq=False)
class Shot:
    """The files and the camera of one frame."""

    image: Path
    lens: Lens | Callable[[int, int], Lens]
    """A function of width and height, where only the picture tells its size."""
    world_from_camera: Floats
    """(4, 4) pose of the optical frame as the source gives it; it is checked on loading."""
    depth: Path | None = None
    depth_scale: float = 0.0
    """Metres in one unit of depth, or 0 for the type's own."""
    mask: Path | None = None
    """A picture that is bright where the frame may be used."""
    stamp: int | None = None
    depth_lens: Callable[[int, int], Lens] | None = None
    """Of the depth's width and height, if it does not share the colour's lens."""
    world_from_depth: Floats | None = None
    """(4, 4), if depth was not taken from the colour's place."""

    def load(self, name: str, index: int) -> Frame:
        world_from_camera = rigid(self.world_from_camera, name)
        color = pictures.read_color(self.image)
        lens = self.lens if isinstance(self.lens, Lens) else self.lens(color.shape[1], color.shape[0])
        depth = pictures.read_depth(self.depth, self.depth_scale) if self.depth else None
        keep = pictures.read_mask(self.mask) if self.mask and self.depth else None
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
    if depth is not None:
        depth_lens = lens.fitted(depth, f"the depth of {name}")
        depth = depth_lens.undistort_depth(depth if keep is None else pictures.masked(depth, keep))
    return Frame(name, stamp, Camera(color_lens.pinhole, world_from_camera), color_lens.undistort_color(color), depth)


def capture_of(
    source: Path, shots: Sequence[Shot], skipped: Sequence[UnusableFrameError] = (), warnings: Sequence[str] = ()
) -> Capture:
    """The capture of `shots`, in their order. `skipped` tells of frames that the reader has already left out."""
    stems = Counter(shot.image.stem for shot in shots)
    names = [s.image.stem if stems[s.image.stem] == 1 else f"{s.image.parent.name}_{s.image.stem}" for s in shots]
    jobs = [partial(shot.load, names[index], index) for index, shot in enumerate(shots)]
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


def as_array(rows: Matrix) -> Floats:
    """(4, 4)."""
    return np.array([*rows, (0, 0, 0, 1)][:4], float)


def rigid(matrix: ArrayLike, name: str) -> Floats:
    """The (4, 4) rigid transform nearest a matrix that is one but for rounding and a uniform scale of its axes."""
    matrix = np.asarray(matrix, float)
    if not np.isfinite(matrix).all():
        raise UnusableFrameError("bad pose", f"the pose of {name} is not finite")
    left, gains, right = np.linalg.svd(matrix[:3, :3])
    if gains[0] >= gains[2] * MAX_STRETCH or np.linalg.det(left @ right) < 0:
        raise UnusableFrameError("bad pose", f"the pose of {name} is sheared or mirrored")
    if not np.allclose(matrix[3], (0, 0, 0, 1), atol=1e-4):
        raise UnusableFrameError("bad pose", f"the last row of the pose of {name} is not 0 0 0 1; is it transposed?")
    return pose.from_rotation(left @ right, matrix[:3, 3])


def natural_order(path: Path | str) -> list[str | int]:
    """A sort key by which frame 9 comes before frame 10."""
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"([0-9]+)", str(path)))]


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadInputError(f"{path} is not UTF-8 text") from None


def read_rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """The place and the fields of each line that is not blank or a comment."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if (fields := line.split()) and not fields[0].startswith("#"):
            yield f"{path}, line {number}", fields


def numbers(fields: Sequence[str], count: int, where: str) -> list[float]:
    try:
        if len(fields) == count:
            return [float(field) for field in fields]
    except ValueError:
        pass
    raise BadInputError(f"{where}: expected {count} numbers between spaces, not '{' '.join(fields)[:120]}'")


def read_numbers(path: Path, count: int) -> list[float]:
    return numbers([field for _, fields in read_rows(path) for field in fields], count, str(path))


def read_json(path: Path, shape: type[T]) -> T:
    """A JSON file's values, checked against a type."""
    try:
        return validated(json.loads(read_text(path)), shape, str(path))
    except json.JSONDecodeError as error:
        raise BadInputError(f"{path} is not valid JSON: {error}") from None


def validated(values: Any, shape: type[T], where: str) -> T:
    try:
        return TypeAdapter(shape).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInputError(f"{where}: {'.'.join(map(str, first['loc'])) or 'top level'}: {first['msg']}") from None


def optional_library(name: str) -> ModuleType:
    """Import a library of the `datasets` extra."""
    try:
        return importlib.import_module(name)
    except ImportError:
        raise BadInputError(f'this capture needs the library {name}: run pip install ".[datasets]"') from None
