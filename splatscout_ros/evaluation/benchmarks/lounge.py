"""One `transforms.json` capture with masks drawn on its test frames, as the lounge's labels are."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from splatscout_ros.captures.folders.text_files import read_json
from splatscout_ros.captures.folders.transforms_json import open_test_frames
from splatscout_ros.errors import BadInputError
from splatscout_ros.evaluation.answer import Answer
from splatscout_ros.evaluation.benchmarks.partref_labels import Vector
from splatscout_ros.evaluation.case import Case, Comparison, Query, Score, Sources, Target, kept_hints
from splatscout_ros.evaluation.patch import Patch
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.grounding.goal import Hint
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.sensors import images
from splatscout_ros.settings import Settings
from splatscout_ros.settings.sensor import SensorSettings


class _Query(BaseModel):
    qid: str
    text: str
    role: str
    masks: dict[str, str] = {}
    hints: list[Hint] = []
    centres: list[Vector] = []
    radius: float | None = None


class _Queries(BaseModel):
    queries: list[_Query]


def scene_ids(sources: Sources) -> list[str]:
    return [sources.scenes.resolve().name]


class LoungeCase(Case):
    @property
    def folder(self) -> Path:
        return self.sources.scenes

    @cached_property
    def queries(self) -> Sequence[Query]:
        return [
            Query(e.qid, e.text, e.role, tuple(Target(np.array(centre), e.radius or 0.0) for centre in e.centres))
            for e in self._entries.values()
        ]

    def map_settings(self, settings: Settings, with_oracle: bool) -> Settings:
        """The hints name frames, which must all be there."""
        return settings.updated({"map.keep_all_frames": True}) if with_oracle else settings

    def score(self, query: Query, answer: Answer) -> Score:
        masks = self._entries[query.qid].masks
        return Score.of_masks([self._compare(name, self.sources.labels / path, answer) for name, path in masks.items()])

    def true_boxes(self, query: Query, keyframes: Sequence[Keyframe]) -> list[Hint]:
        return kept_hints(self._entries[query.qid].hints, keyframes)

    def _compare(self, name: str, mask: Path, answer: Answer) -> Comparison:
        frame, truth = self._test_frames.get(name), images.read_mask(mask)
        if frame is None or truth.shape != frame.color.shape[:2]:
            raise BadInputError(f"{mask} is for the frame {name}, but test_filenames has none of that name and size")
        return Comparison(name, partial(np.asarray, frame.color), Patch.tight(truth), answer.seen(frame.camera))

    @cached_property
    def _entries(self) -> dict[str, _Query]:
        return {entry.qid: entry for entry in read_json(self.sources.labels / "queries.json", _Queries).queries}

    @cached_property
    def _test_frames(self) -> dict[str, Frame]:
        frames = open_test_frames(self.folder / "transforms.json", SensorSettings())
        return {frame.name: frame for frame in frames if isinstance(frame, Frame)}
