"""Labelled images, for the VLM and for the report."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from splatscout_ros.geometry.arrays import Bools, Bytes
from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.mask import Mask
from splatscout_ros.perception.instance import Instance

HIGHLIGHT = (255, 0, 200)
TILE = 320  # pixels
GAP = 4  # pixels


def jpeg(image: Bytes) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def fitted(crop: Crop, side: int) -> Bytes:
    """A crop's image with its longer side at `side` pixels."""
    gain = side / max(crop.sides)
    return crop.color((max(round(crop.sides[0] * gain), 1), max(round(crop.sides[1] * gain), 1)))


def highlighted(image: Bytes, pixels: Bools, color: tuple[int, int, int] = HIGHLIGHT) -> Bytes:
    """`image` with a mask of the same field, at any size, tinted and outlined."""
    mask = cv2.resize(pixels.view(np.uint8) * np.uint8(255), image.shape[1::-1]) > 127
    marked = image.copy()
    marked[mask] = 0.7 * image[mask] + 0.3 * np.array(color)
    marked[(cv2.dilate(mask.view(np.uint8), None) > 0) & ~mask] = color
    return marked


def boxed(image: Bytes, box: Box, color: tuple[int, int, int] = HIGHLIGHT) -> Bytes:
    x0, y0, x1, y1 = map(int, box.padded(2).whole_pixels())
    return cv2.rectangle(image.copy(), (x0, y0), (x1, y1), color, 2)


def captioned(image: Bytes, text: str) -> Bytes:
    """`image` with `text` in its upper left corner."""
    canvas = Image.fromarray(image)
    draw, font = ImageDraw.Draw(canvas), ImageFont.load_default(16)
    draw.rectangle((0, 0, draw.textlength(text, font) + 8, 20), fill="black")
    draw.text((4, 1), text, "white", font)
    return np.asarray(canvas)


def sheet(tiles: Sequence[Bytes], columns: int) -> tuple[Bytes, list[Box]]:
    """Tiles in rows, each in the upper left of a cell as large as the largest, and where each one is."""
    height, width = (max(tile.shape[axis] for tile in tiles) + GAP for axis in (0, 1))
    page = np.full((-(-len(tiles) // columns) * height, min(columns, len(tiles)) * width, 3), 255, np.uint8)
    boxes = []
    for index, tile in enumerate(tiles):
        top, left = index // columns * height, index % columns * width
        boxes.append(Box(left, top, left + tile.shape[1], top + tile.shape[0]))
        page[boxes[-1].slices] = tile
    return page[:-GAP, :-GAP], boxes


def located(mask: Mask, side: int) -> tuple[Bytes, Crop]:
    """A mask's whole keyframe, with a box about it."""
    whole = Crop.whole(mask.crop.keyframe)
    image = fitted(whole, side)
    if not mask.area:
        return image, whole
    box = whole.from_keyframe(mask.crop.to_keyframe(mask.box))
    return boxed(image, box.mapped(whole.camera.intrinsics.box, Box(0, 0, *image.shape[1::-1]))), whole


def evidence_tiles(instance: Instance, side: int) -> list[tuple[Bytes, Crop]]:
    """Where an instance is in its first keyframe, then its Gaussians rendered over its first and its worst view."""
    first = instance.masks[0].crop.keyframe
    others = [view for view in np.argsort(instance.agreements) if instance.masks[view].crop.keyframe is not first]
    views = [0, *others[:1]]
    crops = [instance.masks[view].crop for view in views]
    drawn = [highlighted(fitted(crop, side), instance.outlines[view]) for view, crop in zip(views, crops, strict=True)]
    return [located(instance.masks[0], side), *zip(drawn, crops, strict=True)]


def evidence(instance: Instance, name: str) -> Bytes:
    return captioned(sheet([tile for tile, _ in evidence_tiles(instance, TILE)], 3)[0], name)
