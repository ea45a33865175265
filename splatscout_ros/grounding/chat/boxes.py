"""The ways in which model families write a box."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from splatscout_ros.geometry.box import Box

_THOUSAND = Box(0, 0, 1000, 1000)


@dataclass(frozen=True)
class Convention:
    name: str
    wording: str
    y_first: bool
    in_pixels: bool

    def to_pixels(self, numbers: Sequence[float], image: Box) -> Box:
        a, b, c, d = numbers
        box = Box(b, a, d, c) if self.y_first else Box(a, b, c, d)
        return box if self.in_pixels else box.mapped(_THOUSAND, image)


_SCALED = "scaled so that the whole image runs from 0 to 1000 each way"
CONVENTIONS = {
    convention.name: convention
    for convention in (
        Convention("xyxy_1000", f"[left, top, right, bottom], {_SCALED}", y_first=False, in_pixels=False),
        Convention("yxyx_1000", f"[top, left, bottom, right], {_SCALED}", y_first=True, in_pixels=False),
        Convention("xyxy_pixels", "[left, top, right, bottom] in pixels of the image", y_first=False, in_pixels=True),
    )
}
_FAMILIES = {r"gemini|gemma": "yxyx_1000", r"claude|qwen-?2[._-]?5": "xyxy_pixels"}


def convention_for(setting: str, model: str) -> Convention:
    if setting == "auto":
        setting = next((name for family, name in _FAMILIES.items() if re.search(family, model.lower())), "xyxy_1000")
    return CONVENTIONS[setting]
