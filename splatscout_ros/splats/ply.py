"""The PLY container, as far as splats and clouds use it: tables of scalars."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np


def write_vertices(columns: Mapping[str, np.ndarray], path: Path) -> None:
    """Write a binary PLY. Each key holds the names of its (N, C) array's columns. All but uint8 become float32."""
    named = {name: array[:, index] for names, array in columns.items() for index, name in enumerate(names.split())}
    table = np.rec.fromarrays(
        list(named.values()), dtype=[(name, "u1" if v.dtype == np.uint8 else "<f4") for name, v in named.items()]
    )
    properties = [f"property {'uchar' if v.dtype == np.uint8 else 'float'} {name}" for name, v in named.items()]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(table)}", *properties, "end_header\n"]
    with path.open("wb") as file:
        file.write("\n".join(header).encode())
        file.write(table.tobytes())
