"""Colour words, measured on pixels. Their ranges overlap, as people's uses of them do and as lighting makes them."""

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Bytes

ENOUGH = 0.13  # of a thing's pixels, at which it is as likely as not to be called by their colour
ENOUGH_PLAIN = 0.25  # the same for the colours of shadows, highlights and walls
_ANY_HUE = 180, 180
COLORS = {
    # The middle and the half width of the hue in degrees; the least and the most chroma; the same for lightness.
    "red": (0, 22, 18, 200, 0, 80),
    "orange": (25, 17, 32, 200, 25, 100),
    "yellow": (52, 18, 18, 200, 35, 100),
    "green": (118, 58, 15, 200, 0, 100),
    "turquoise": (178, 22, 12, 200, 20, 100),
    "teal": (178, 22, 12, 200, 0, 80),
    "cyan": (185, 22, 12, 200, 30, 100),
    "navy": (225, 25, 9, 200, 0, 45),
    "blue": (215, 42, 9, 200, 0, 100),
    "purple": (280, 38, 12, 200, 0, 100),
    "violet": (280, 38, 12, 200, 0, 100),
    "pink": (335, 38, 10, 200, 40, 100),
    "brown": (25, 25, 7, 55, 0, 68),
    "beige": (38, 25, 5, 35, 45, 100),
    "gold": (45, 17, 15, 200, 30, 100),
    "brass": (45, 17, 15, 200, 30, 100),
    "black": (*_ANY_HUE, 0, 16, 0, 38),
    "dark": (*_ANY_HUE, 0, 200, 0, 48),
    "grey": (*_ANY_HUE, 0, 16, 20, 85),
    "silver": (*_ANY_HUE, 0, 18, 38, 92),
    "white": (*_ANY_HUE, 0, 20, 52, 100),
}
PALE = {"beige": ("white", 0.2), "orange": ("brown", 0.08)}
"""What a camera's white balance may turn a faint colour into, and what that counts for."""


def named_in(phrase: str) -> list[str]:
    """The colours that a phrase gives its noun. "Dark" counts only alone, and "an orange" is a fruit."""
    words = [word for word in phrase.partition(" of ")[0].split()[:-1] if word in COLORS]
    return [word for word in words if word != "dark"] or words


def is_all_of(phrase: str) -> bool:
    """Whether a phrase says nothing of its noun but colours."""
    return all(word in COLORS for word in phrase.split()[:-1])


def share(color: str, pixels: Bytes) -> float:
    """How many of (N, 3) RGB pixels, N > 0, could be called that colour."""
    rgb = pixels[None] / np.float32(255)
    hue, (lightness, a, b) = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)[0, :, 0], cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)[0].T
    middle, width, dullest, purest, darkest, lightest = COLORS[color]
    chroma = np.hypot(a, b)
    # Shade takes chroma away with lightness.
    fits = (
        (np.abs((hue - middle + 180) % 360 - 180) <= width)
        & (chroma >= dullest * np.clip((lightness + 16) / 66, 0.6, 1))
        & (chroma <= purest)
    )
    paler = PALE[color][1] * share(PALE[color][0], pixels) if color in PALE else 0.0
    return max(float(np.mean(fits & (lightness >= darkest) & (lightness <= lightest))), paler)


def fit(phrase: str, *regions: Bytes) -> float:
    """From near 0 to 1: whether one of the regions has enough of each colour named. "Blue-grey" is either."""
    named, fits = named_in(phrase), []
    for color in named:
        enough = (ENOUGH_PLAIN if color in ("black", "white", "grey") else ENOUGH) / len(named)
        most = max(share(color, pixels) for pixels in regions if len(pixels))
        fits.append(0.01 + 0.99 * most**3 / (most**3 + enough**3))
    return (min if " and " in phrase else max)(fits, default=1.0)
