"""Digests of everything that a kept map, mask or score rests on, so that a stale one is never taken for new."""

import hashlib
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from splatscout_ros.evaluation.folder import MARK

PACKAGE = Path(__file__).parents[1]
MAPPING_CODE = ("captures", "sensors", "mapping", "splats", "geometry")
TRUTH_CODE = ("captures/scannetpp", "geometry", "evaluation/surface.py", "evaluation/patch.py", "evaluation/benchmarks")
GROUNDING_CODE = (*MAPPING_CODE, "models", "perception", "objects", "tools", "grounding", "scout.py", "evaluation")


def digest(*values: object) -> str:
    """Of values whose `repr` holds all of them."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]


def files_digest(*paths: Path) -> str:
    """Of the places, sizes and times of files, and of all the files in folders."""
    files = sorted(file for path in paths for file in _files(path) if file.is_file())
    return digest([(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files])


def code_digest(parts: tuple[str, ...]) -> str:
    """Of this package's source, as it was when first asked for."""
    return digest([text for name, text in _source().items() if name.startswith(parts)])


def file_name(text: str) -> str:
    """`text` as one plain file name. Different texts give different names."""
    plain = re.sub(r"[^A-Za-z0-9_+-]+", "_", text)[:80]
    return plain if plain == text and plain else f"{plain}-{digest(text)[:6]}"


def _files(path: Path) -> Iterator[Path]:
    """But for those of evaluations whose output folder lies among their inputs."""
    yield path
    for folder, subfolders, names in os.walk(path, followlinks=True):
        if MARK in names:
            subfolders.clear()
        else:
            yield from (Path(folder, name) for name in names)


@cache
def _source() -> dict[str, str]:
    return {path.relative_to(PACKAGE).as_posix(): digest(path.read_bytes()) for path in sorted(PACKAGE.rglob("*.py"))}
