"""Labelled pictures, for the VLM and for the report."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from splatscout_ros.geometry.arrays import Bools, Bytes
from splatscout_ros.geometry.box import Box
from splatscout_ros.perception.crop import Crop
from splatscout_ros.perception.instance import Instance

HIGHLIGHT = (255, 0, 200)
OTHER = (0, 230, 255)
TILE = 256  # pixels
GAP = 4  # pixels


def fitted(crop: Crop, side: int) -> Bytes:
    """A crop's picture with its longer side at `side` pixels."""
    gain = side / max(crop.box.width, crop.box.height)
    return crop.color((max(round(crop.box.width * gain), 1), max(round(crop.box.height * gain), 1)))


def highlighted(picture: Bytes, pixels: Bools, color: tuple[int, int, int] = HIGHLIGHT) -> Bytes:
    """`picture` with a mask of the same field, at any size, tinted and outlined."""
    mask = cv2.resize(pixels.view(np.uint8) * np.uint8(255), picture.shape[1::-1]) > 127
    marked = picture.copy()
    marked[mask] = 0.7 * picture[mask] + 0.3 * np.array(color)
    marked[(cv2.dilate(mask.view(np.uint8), None) > 0) & ~mask] = color
    return marked


def boxed(picture: Bytes, box: Box, color: tuple[int, int, int] = HIGHLIGHT) -> Bytes:
    x0, y0, x1, y1 = map(int, box.padded(2).whole_pixels())
    return cv2.rectangle(picture.copy(), (x0, y0), (x1, y1), color, 2)


def captioned(picture: Bytes, text: str) -> Bytes:
    """`picture` with `text` in its upper left corner."""
    image = Image.fromarray(picture)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(16)
    draw.rectangle((0, 0, draw.textlength(text, font) + 8, 20), fill="black")
    draw.text((4, 1), text, "white", font)
    return np.asarray(image)


def sheet(tiles: Sequence[Bytes], columns: int) -> Bytes:
    """Tiles side by side in rows, each in the upper left of a cell as large as the largest."""
    height, width = (max(tile.shape[axis] for tile in tiles) + GAP for axis in (0, 1))
    page = np.full((-(-len(tiles) // columns) * height, min(columns, len(tiles)) * width, 3), 255, np.uint8)
    for index, tile in enumerate(tiles):
        top, left = index // columns * height, index % columns * width
        page[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    return page[:-GAP, :-GAP]


def evidence(instance: Instance, name: str, views: int = 3) -> Bytes:
    """Where an instance is in its first keyframe, then its Gaussians rendered over several photographs."""
    first = instance.masks[0]
    whole = Crop.whole(first.crop.keyframe)
    tiles = [fitted(whole, TILE * 4 // 3)]
    if first.area:
        tiles[0] = boxed(
            tiles[0], first.crop.to_keyframe(first.box).mapped(whole.box, Box(0, 0, *tiles[0].shape[1::-1]))
        )
    for view in np.unique(np.linspace(0, len(instance.masks) - 1, views).astype(int)):
        tiles.append(highlighted(fitted(instance.masks[view].crop, TILE), instance.outlines[view]))
    height = max(len(tile) for tile in tiles)
    padded = [np.pad(tile, ((0, height - len(tile)), (0, GAP), (0, 0)), constant_values=255) for tile in tiles]
    return captioned(np.hstack(padded)[:, :-GAP], name)
