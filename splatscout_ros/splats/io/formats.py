"""The splat file formats, each decoded to the same three-dimensional Gaussians."""

import gzip
import struct
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.splats.io.ply import read_tables

SH_DC = 0.28209479177387814
"""The constant spherical harmonic: colour is 0.5 + SH_DC * f_dc."""
SPLAT_ROW = np.dtype([("mean", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("wxyz", "u1", 4)])
CHUNK_SIZE = 256
"""Gaussians that share their bounds in a compressed PLY."""
GZIP_MAGIC = b"\x1f\x8b"
MAGICS = {b"ply": ".ply", b"NGSP": ".spz", GZIP_MAGIC + b"\x08": ".spz"}
SPZ_FLAGS_OFFSET, SPZ_HAS_EXTENSIONS = 14, 0x2
SPZ_AXES_RECORD = struct.pack("<II", 0xADBE0003, 4)
SPZ_RIGHT_UP_BACK, SPZ_RIGHT_DOWN_FRONT = b"\x04", b"\x06"
"""The default axes of SPZ, and those of PLY."""


@dataclass(frozen=True, eq=False)
class Ellipsoids:
    means: Floats
    """(N, 3)."""
    rotations: Floats
    """(N, 4) x y z w, of any length."""
    scales: Floats
    """(N, 3) standard deviations. The third is 0 for a planar Gaussian."""
    opacities: Floats
    """(N,) from 0 to 1."""
    colors: Floats
    """(N, 3) RGB, the same from every side, and about 0 to 1."""

    @property
    def valid(self) -> Bools:
        """(N,) true for Gaussians that can be drawn."""
        finite = np.isfinite(np.column_stack([self.means, self.rotations, self.scales, self.opacities, self.colors]))
        has_area = (self.scales > 0).sum(axis=1) >= 2
        return finite.all(axis=1) & has_area & (np.abs(self.rotations).max(axis=1) > 1e-12)


def read_ellipsoids(path: Path) -> Ellipsoids:
    """Every row of a splat file, valid or not."""
    data, suffix = path.read_bytes(), path.suffix.lower()
    content = next((kind for magic, kind in MAGICS.items() if data.startswith(magic)), None)
    try:
        if suffix not in (".ply", ".spz", ".splat"):
            raise BadInputError(f"'{suffix}' files are not supported; convert it to PLY, SPZ or .splat")
        if not data:
            raise BadInputError("it is empty")
        if content and content != suffix:
            raise BadInputError(f"it is named {suffix} but starts like a {content} file")
        if suffix == ".splat":
            return _from_splat(data)
        if not content:
            raise BadInputError(f"it is named {suffix} but does not start like one")
        with np.errstate(over="ignore", invalid="ignore"):
            return _from_ply(data) if suffix == ".ply" else _from_spz(path, data)
    except BadInputError as error:
        raise BadInputError(f"{path}: {error}") from None


def _from_splat(data: bytes) -> Ellipsoids:
    if len(data) % SPLAT_ROW.itemsize:
        raise BadInputError(f"it is truncated or not a .splat file: {len(data)} bytes are not whole rows of 32")
    rows = np.frombuffer(data, SPLAT_ROW)
    rotations = np.roll(rows["wxyz"] / np.float32(128) - 1, -1, axis=1)
    # The format has no header, so only its values can show that this is something else.
    if np.mean((np.abs(np.linalg.norm(rotations, axis=1) - 1) < 0.05) & (rows["scale"] >= 0).all(axis=1)) < 0.5:
        raise BadInputError("it is not a .splat file: most rows have negative scales or no unit rotation")
    rgba = rows["rgba"] / np.float32(255)
    return Ellipsoids(rows["mean"], rotations, rows["scale"], rgba[:, 3], rgba[:, :3])


def _from_ply(data: bytes) -> Ellipsoids:
    tables = read_tables(data)
    if "vertex" not in tables:
        raise BadInputError("it has no vertex element")
    vertices = tables["vertex"]
    present = vertices.dtype.names or ()
    if "packed_position" in present:
        return _from_compressed_ply(data, len(tables.get("chunk", ())), len(vertices))
    if "scale_0" not in present and "rot_0" not in present:
        raise BadInputError("it is a plain point cloud or mesh, not a splat: it has no scale_0 or rot_0")

    def columns(*names: str) -> Floats:
        if missing := [name for name in names if name not in present]:
            raise BadInputError(f"its Gaussians have no {', '.join(missing)}")
        return np.column_stack([vertices[name] for name in names]).astype(np.float32)

    third = columns("scale_2") if "scale_2" in present else np.full((len(vertices), 1), -np.inf, np.float32)
    return _activated(
        columns("x", "y", "z"),
        columns("rot_0", "rot_1", "rot_2", "rot_3"),
        np.hstack([columns("scale_0", "scale_1"), third]),
        columns("opacity"),
        columns("f_dc_0", "f_dc_1", "f_dc_2"),
    )


def _from_compressed_ply(data: bytes, chunks: int, count: int) -> Ellipsoids:
    import gsply

    if chunks * CHUNK_SIZE < count:
        raise BadInputError(f"it is a damaged compressed PLY: {chunks} chunks cannot hold {count} Gaussians")
    try:
        return _from_gsply(gsply.decompress_from_bytes(data))
    except (ValueError, KeyError) as error:
        raise BadInputError(f"it is a compressed PLY that cannot be decoded: {error}") from None


def _from_spz(path: Path, data: bytes) -> Ellipsoids:
    import gsply
    import zstandard

    try:
        stored = _from_gsply(gsply.read_spz(path))
    except (ValueError, zstandard.ZstdError) as error:
        raise BadInputError(f"it is a truncated or damaged SPZ file: {str(error).removesuffix(f': {path}')}") from None
    plain = gzip.decompress(data) if data.startswith(GZIP_MAGIC) else data
    if plain[4] < 2:
        raise BadInputError("SPZ version 1 is not supported")
    axes = plain.partition(SPZ_AXES_RECORD)[2][:1] if plain[SPZ_FLAGS_OFFSET] & SPZ_HAS_EXTENSIONS else b""
    if axes == SPZ_RIGHT_DOWN_FRONT:
        return stored
    if axes not in (b"", b"\0", SPZ_RIGHT_UP_BACK):
        raise BadInputError("its coordinate system extension names axes other than RUB and RDF; save it with those")
    half_turn = np.array([1, -1, -1, 1], np.float32)  # About x.
    return replace(stored, means=stored.means * half_turn[:3], rotations=stored.rotations * half_turn)


def _from_gsply(decoded: Any) -> Ellipsoids:
    return _activated(decoded.means, decoded.quats, decoded.scales, decoded.opacities, decoded.sh0)


def _activated(means: Floats, wxyz: Floats, log_scales: Floats, logits: Floats, f_dc: Floats) -> Ellipsoids:
    """From the values that a trainer optimises and PLY stores."""
    return Ellipsoids(means, np.roll(wxyz, -1, axis=1), np.exp(log_scales), expit(logits).ravel(), 0.5 + SH_DC * f_dc)
