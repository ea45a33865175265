"""The PLY container, as far as splats and clouds use it: tables of scalars."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np

from splatscout_ros.atomic import replacing
from splatscout_ros.errors import BadInputError

BYTE_ORDERS: dict[str, Literal["<", ">", "="]] = {"binary_little_endian": "<", "binary_big_endian": ">", "ascii": "="}
TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
    "double": "f8",
}
"""PLY's other names for them, such as float32, are NumPy's too."""


def read_tables(data: bytes) -> dict[str, np.ndarray]:
    """A PLY file's elements as structured arrays, up to the first that holds a list."""
    file = io.BytesIO(data)
    encoding, elements = _header(file)
    tables = {}
    for name, count, dtype in elements:
        if encoding == "ascii":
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


def _header(file: io.BytesIO) -> tuple[str, list[tuple[str, int, np.dtype]]]:
    encoding = ""
    elements: list[tuple[str, int, list[tuple[str, str]]]] = []
    scalar = True
    for line in file:
        try:
            match line.decode("latin-1").split():
                case ["end_header"]:
                    order = BYTE_ORDERS[encoding]
                    return encoding, [
                        (n, count, np.dtype(fields).newbyteorder(order)) for n, count, fields in elements if fields
                    ]
                case ["format", name, _]:
                    encoding = name
                case ["element", name, count] if scalar:
                    elements.append((name, int(np.uint64(count)), []))
                case ["property", "list", *_] if scalar:
                    scalar = False
                    del elements[-1]
                case ["property", kind, name] if scalar:
                    if np.dtype(TYPES.get(kind, kind)).kind not in "iuf":
                        raise TypeError(kind)
                    elements[-1][2].append((name, TYPES.get(kind, kind)))
        except (KeyError, IndexError, TypeError, ValueError, OverflowError, SyntaxError):
            raise BadInputError(
                f"its PLY header is damaged at or before {line[:60].strip().decode('latin-1')!r}"
            ) from None
    raise BadInputError("it is truncated: its PLY header has no end")


def write_vertices(columns: Mapping[str, np.ndarray], path: Path) -> None:
    """Write a binary PLY. Each key holds the names of its (N, C) array's columns. All but uint8 become float32."""
    named = {name: array[:, index] for names, array in columns.items() for index, name in enumerate(names.split())}
    table = np.rec.fromarrays(
        list(named.values()), dtype=[(name, "u1" if v.dtype == np.uint8 else "<f4") for name, v in named.items()]
    )
    properties = [f"property {'uchar' if v.dtype == np.uint8 else 'float'} {name}" for name, v in named.items()]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(table)}", *properties, "end_header\n"]
    with replacing(path) as file:
        file.write("\n".join(header).encode())
        file.write(table.tobytes())
