"""The text files of dataset folders, checked as they are read: JSON, rows of numbers and poses."""

import importlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, TypeAdapter, ValidationError

from splatscout_ros.errors import BadInputError, UnusableFrameError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats

Matrix = Annotated[
    list[tuple[float | None, float | None, float | None, float | None]], Field(min_length=3, max_length=4)
]
"""A pose in JSON. Some writers leave out the last row, and some put null for NaN."""

MAX_JSON_BYTES = 256_000_000
MAX_STRETCH = 1.02
"""The ratio of a rotation's largest and smallest gain that rounding can explain."""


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


def read_json[T](path: Path, shape: type[T]) -> T:
    """A JSON file's values, checked against a type."""
    if path.stat().st_size > MAX_JSON_BYTES:
        raise BadInputError(f"{path} is larger than {MAX_JSON_BYTES:,} bytes, which is the limit for JSON")
    try:
        return validated(json.loads(read_text(path)), shape, str(path))
    except RecursionError:
        raise BadInputError(f"{path} is nested too deeply to be read as JSON") from None
    except ValueError as error:
        raise BadInputError(f"{path} is not valid JSON: {error}") from None


def validated[T](values: Any, shape: type[T], where: str) -> T:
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
        raise BadInputError(f'this capture needs {name}: run pip install "splatscout_ros[datasets]"') from None
