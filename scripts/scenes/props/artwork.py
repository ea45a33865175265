"""Pictures painted in code: screens, dials, labels and views."""

from functools import partial

import numpy as np
from PIL import Image, ImageDraw

from ..materials import Material

SIDE_PX = 512


def _canvas(colour: str) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGB", (SIDE_PX, SIDE_PX), colour)
    return image, ImageDraw.Draw(image)


def _landscape(sky: tuple[int, int, int], land: tuple[int, int, int]) -> Image.Image:
    haze = np.linspace(0, 1.4, SIDE_PX).clip(max=1)[:, None, None] * np.ones((SIDE_PX, 1))
    image = Image.fromarray((sky + haze * np.subtract((240, 240, 235), sky)).astype(np.uint8))
    draw = ImageDraw.Draw(image)
    x = np.arange(0, SIDE_PX + 1, 4)
    for ridge in range(4):
        y = 290 + 52 * ridge + 24 * np.sin(x / 70 + 2 * ridge) + 7 * np.sin(x / 19 + ridge)
        outline = [(0, SIDE_PX), *zip(x.tolist(), y.tolist(), strict=True), (SIDE_PX, SIDE_PX)]
        draw.polygon(outline, tuple(value + 28 * (3 - ridge) for value in land))
    return image


def _clock_face() -> Image.Image:
    image, draw = _canvas("white")
    for hour in range(1, 13):
        angle = hour * np.pi / 6
        place = (256 + 205 * np.sin(angle), 256 - 205 * np.cos(angle))
        draw.text(place, str(hour), "black", anchor="mm", font_size=62, stroke_width=1)
    draw.line([(160, 195), (256, 256), (395, 165)], "black", 13)
    return image


def _keypad() -> Image.Image:
    image, draw = _canvas("#18181a")
    draw.rectangle((50, 30, 462, 125), "#06140c")
    draw.text((256, 78), "12:30", "#5dffa0", anchor="mm", font_size=105)
    for index, key in enumerate("123456789*0#"):
        x, y = 50 + 144 * (index % 3), 160 + 86 * (index // 3)
        draw.rounded_rectangle((x, y, x + 124, y + 66), 12, "#55565a")
        draw.text((x + 62, y + 33), key, "white", anchor="mm", font_size=56)
    return image


def _desktop() -> Image.Image:
    image = _landscape((30, 90, 190), (20, 50, 90))
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 484, 512, 512), "#202430")
    draw.rectangle((150, 70, 440, 380), "white")
    draw.rectangle((150, 70, 440, 98), "#c9ced8")
    for row in range(10):
        draw.line((166, 122 + 25 * row, 420 - 37 * row % 110, 122 + 25 * row), "#667", 6)
    for row, colour in enumerate(("gold", "tomato", "white", "limegreen")):
        draw.rectangle((18, 24 + 70 * row, 44, 68 + 70 * row), colour)
    return image


def _label(text: str, paper: str, ink: str) -> Image.Image:
    image, draw = _canvas(paper)
    draw.rectangle((20, 20, 492, 492), outline=ink, width=10)
    draw.text((256, 256), text, ink, anchor="mm", align="center", font_size=104, stroke_width=2)
    return image


def label(text: str, paper: str, ink: str) -> Material:
    """Make a framed word or two."""
    return Material(texture=partial(_label, text, paper, ink))


OUTDOORS = Material(texture=partial(_landscape, (110, 170, 240), (45, 105, 45)), glowing=True)
SUNSET = Material(texture=partial(_landscape, (235, 120, 50), (60, 35, 70)))
CLOCK_FACE = Material(texture=_clock_face)
KEYPAD = Material(texture=_keypad)
DESKTOP = Material(texture=_desktop, glowing=True)
