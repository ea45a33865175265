"""PLY through plyfile, as far as splats and clouds use it: tables of scalars.

NumPy reads the rows. plyfile would allocate as many as a header claims, and parse text and a mesh's faces one value at
a time.
"""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from plyfile import PlyData, PlyElement, PlyHeaderParseError, PlyListProperty

from splatscout_ros.atomic import replacing
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose


def read_tables(data: bytes) -> dict[str, np.ndarray]:
    """A PLY file's elements as structured arrays, up to the first that holds a list."""
    file = io.BytesIO(data)
    layout, counts = _header(file)
    tables = {}
    for element, count in zip(layout, counts, strict=True):
        name, dtype = element.name, element.dtype(layout.byte_order)
        if any(isinstance(each, PlyListProperty) for each in element.properties):
            break
        if not element.properties:
            continue
        if layout.text:
            try:
                table = np.loadtxt([file.readline() for _ in range(min(count, len(data)))], dtype, ndmin=1)
            except ValueError as error:
                raise BadInputError(f"its {name} rows are truncated or damaged: {error}") from None
        else:
            table = np.frombuffer(data, dtype, min(count, (len(data) - file.tell()) // dtype.itemsize), file.tell())
            file.seek(table.nbytes, io.SEEK_CUR)
        if len(table) < count:
            raise BadInputError(f"it is truncated: {len(table)} of its {count} {name} rows are there")
        tables[name] = table
    return tables


def _header(file: io.BytesIO) -> tuple[PlyData, list[int]]:
    """The elements without their rows, and how many rows each claims. Comments, in any encoding, are skipped."""
    lines, counts = [b"ply"], []
    try:
        for line in file:
            match line.split():
                case [b"element", name, count]:
                    counts.append(int(np.uint64(count.decode("ascii"))))
                    lines.append(b"element %s 0" % name)
                case [b"format" | b"property", *_]:
                    lines.append(line.strip())
                case [b"end_header"]:
                    return PlyData.read(io.BytesIO(b"\n".join([*lines, b"end_header\n"]))), counts
    except (PlyHeaderParseError, ValueError, OverflowError) as error:
        if isinstance(error, PlyHeaderParseError) and error.line <= len(lines):
            line = lines[error.line - 1]
        raise BadInputError(f"its PLY header is damaged at or before {line[:60].strip().decode('latin-1')!r}") from None
    raise BadInputError("it is truncated: its PLY header has no end")


def write_vertices(columns: Mapping[str, np.ndarray], path: Path) -> None:
    """Write a binary PLY. Each key holds the names of its (N, C) array's columns. Floats are `pose.compact`."""
    named = {name: array[:, index] for names, array in columns.items() for index, name in enumerate(names.split())}
    table = np.rec.fromarrays(list(named.values()), dtype=[(name, _stored_as(v)) for name, v in named.items()])
    with replacing(path) as file:
        PlyData([PlyElement.describe(table, "vertex")], byte_order="<").write(file)


def _stored_as(values: np.ndarray) -> np.dtype:
    return values.dtype if values.dtype == np.uint8 else pose.compact(values).dtype
