"""Ref-LERF, GR-LERF and Causal-LERF: a COLMAP capture with masks drawn on a few of its images."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

import cv2
import numpy as np
from pydantic import BaseModel, Field

from splatscout_ros.captures import Capture
from splatscout_ros.captures.folders.text_files import read_json
from splatscout_ros.errors import BadInputError
from splatscout_ros.evaluation.answer import Answer
from splatscout_ros.evaluation.case import ABSENT, Case, Comparison, Query, Score, Sources
from splatscout_ros.evaluation.patch import Patch
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.sensors import images
from splatscout_ros.settings import Settings

FOREGROUND = 10  # grey levels above this are in a mask
REF_LERF_TEST_FRAMES = {
    "ramen": (6, 24, 60, 65, 81, 119, 128),
    "teatime": (2, 25, 43, 107, 129, 140),
    "figurines": (83, 97, 146, 179),
    "waldo_kitchen": (19, 35, 67, 105, 162),
}


class _Object(BaseModel):
    category: str
    sentence: list[str] = Field(min_length=1)
    segmentation: str = ""


class _Document(BaseModel):
    objects: list[_Object] = Field(alias="object")


@dataclass(frozen=True, eq=False)
class _Label:
    frame: str
    truth: Patch
    size: tuple[int, int]
    """Width and height of the mask's file."""


def scene_ids(sources: Sources) -> list[str]:
    return sorted(path.parent.name for path in sources.labels.glob("*/json"))


class LerfCase(Case):
    """A query is an object's first sentence. It is scored in each frame that lists it."""

    @cached_property
    def queries(self) -> Sequence[Query]:
        return [
            Query(f"{self.id}/{text}", text, "object" if any(label.truth.area for label in labels) else ABSENT)
            for text, labels in self._labels.items()
        ]

    @property
    def withheld(self) -> list[str]:
        return sorted({label.frame for labels in self._labels.values() for label in labels})

    def capture(self, settings: Settings) -> Capture:
        everything, withheld = super().capture(settings), self.withheld

        def read(_: object) -> Iterator[Frame]:
            return (frame for frame in everything if isinstance(frame, Frame) and frame.name not in withheld)

        return Capture(everything.source, read, everything.count and everything.count - len(withheld))

    def score(self, query: Query, answer: Answer) -> Score:
        comparisons: dict[str, Comparison] = {}
        for label in self._labels[query.text]:
            frame = self._test_frames[label.frame]
            name = f"{label.frame} #{len(comparisons)}" if label.frame in comparisons else label.frame
            prediction = answer.seen(frame.camera.resized(*label.size))
            comparisons[name] = Comparison(name, partial(cv2.resize, frame.color, label.size), label.truth, prediction)
        return Score.of_masks(list(comparisons.values()))

    def _documents(self) -> list[Path]:
        folder = self.sources.labels / self.id / "json"
        return sorted((folder / "test_json" if (folder / "test_json").is_dir() else folder).glob("[!.]*.json"))

    @cached_property
    def _labels(self) -> dict[str, list[_Label]]:
        labels = defaultdict(list)
        for path in self._documents():
            for entry in read_json(path, _Document).objects:
                labels[entry.sentence[0]].append(self._label(entry, path))
        return labels

    def _label(self, entry: _Object, document: Path) -> _Label:
        root, given = self.sources.labels / self.id, PurePosixPath(entry.segmentation.replace("\\", "/"))
        places = {
            root / "gt_mask" / given: document.stem,
            root / "mask" / given: given.parent.name or document.stem,
            root / "mask" / document.stem / f"{entry.category}.png": document.stem,
        }
        for path, frame in places.items():
            if path.is_file():
                grey = images.decode(np.fromfile(path, np.uint8), str(path), cv2.IMREAD_GRAYSCALE)
                return _Label(frame, Patch.tight(grey > FOREGROUND), (grey.shape[1], grey.shape[0]))
        raise BadInputError(f"{document}: the mask of '{entry.category}' is in neither gt_mask/ nor mask/ of {root}")

    @cached_property
    def _test_frames(self) -> dict[str, Frame]:
        withheld, everything = self.withheld, super().capture(Settings())
        frames = {frame.name: frame for frame in everything if isinstance(frame, Frame) and frame.name in withheld}
        if missing := set(withheld) - frames.keys():
            raise BadInputError(f"the labelled frame {min(missing)} has no image or no pose in {self.folder}")
        return frames


class RefLerfCase(LerfCase):
    """Its four scenes label training frames too, which are not scored."""

    def _documents(self) -> list[Path]:
        tests = [f"frame_{number:05}" for number in REF_LERF_TEST_FRAMES.get(self.id, ())]
        return [path for path in super()._documents() if path.stem in tests or not tests]
