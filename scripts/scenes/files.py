"""Small writers that make their own folders."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

JPEG_QUALITY = 95


def prepared(path: Path) -> Path:
    """Make the folder that is to hold `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_json(path: Path, content: object) -> None:
    """Write one JSON document."""
    prepared(path).write_text(json.dumps(content) + "\n", encoding="utf-8")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write a text file."""
    prepared(path).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def write_image(path: Path, pixels: np.ndarray) -> None:
    """Write (H, W, 3) RGB or (H, W) grey, in the format that the suffix names."""
    Image.fromarray(pixels).save(prepared(path), quality=JPEG_QUALITY, subsampling=0)
