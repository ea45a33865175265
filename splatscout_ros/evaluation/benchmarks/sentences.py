"""Freely phrased sentences on any captures, with a box in one frame for each thing named."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel
from scipy.optimize import linear_sum_assignment

from splatscout_ros.captures.folders.text_files import read_json
from splatscout_ros.errors import BadInputError
from splatscout_ros.evaluation.answer import Answer
from splatscout_ros.evaluation.case import ABSENT, Case, Comparison, Query, Score, Sources, kept_hints
from splatscout_ros.evaluation.patch import Patch
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.grounding.goal import Hint
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.settings import Settings

FILE = "sentences.json"
RIGHT_IOU = 0.3
ON_DEPTH = 0.05, 0.03  # metres, and the share of the depth, within which a point lies on it


class _Sentence(BaseModel):
    text: str
    role: str
    targets: list[Hint]


def scene_ids(sources: Sources) -> list[str]:
    """One capture, or each folder of a folder of captures."""
    folders = [sources.scenes.resolve(), *sorted(sources.scenes.glob("[!.]*/"))]
    labelled = [folder.name for folder in folders if _labels_file(folder, sources).is_file()]
    return labelled[:1] if _labels_file(folders[0], sources).is_file() else labelled


def _labels_file(capture: Path, sources: Sources) -> Path:
    """`--labels` names one capture's folder of labels. Left out, it is the same as `--scenes`."""
    return (capture / "labels" if sources.labels == sources.scenes else sources.labels) / FILE


class SentencesCase(Case):
    """Answers are projected with the poses that the capture gives, so the score owes nothing to our registration."""

    @property
    def folder(self) -> Path:
        is_alone = _labels_file(self.sources.scenes, self.sources).is_file()
        return self.sources.scenes if is_alone else super().folder

    @cached_property
    def queries(self) -> Sequence[Query]:
        return [Query(qid, each.text, each.role if each.targets else ABSENT) for qid, each in self.sentences.items()]

    def map_settings(self, settings: Settings, with_oracle: bool) -> Settings:
        return settings.updated({"map.keep_all_frames": True}) if with_oracle else settings

    def true_boxes(self, query: Query, keyframes: Sequence[Keyframe]) -> list[Hint]:
        return kept_hints(self.sentences[query.qid].targets, keyframes)

    def score(self, query: Query, answer: Answer) -> Score:
        if not (targets := self.sentences[query.qid].targets):
            return Score({})
        shown = [[pixels_on_depth(self.frames[each.frame], points) for points in answer.clouds] for each in targets]
        table = np.array(
            [
                [Box.around_points(pixels).iou(target.box) if len(pixels) else 0.0 for pixels in row]
                for target, row in zip(targets, shown, strict=True)
            ]
        )
        paired = dict(zip(*linear_sum_assignment(table, maximize=True), strict=True))
        ious, comparisons = {}, []
        for row, target in enumerate(targets):
            name = f"{target.frame} #{row + 1}"
            ious[name] = float(table[row, paired[row]]) if row in paired else 0.0
            comparisons.append(self._compare(name, target, shown[row][paired[row]] if row in paired else None))
        return Score(ious, comparisons, len(answer.clouds) == len(targets) and min(ious.values()) >= RIGHT_IOU)

    def _compare(self, name: str, target: Hint, pixels: Floats | None) -> Comparison:
        color = self.frames[target.frame].color
        truth, prediction = np.zeros((2, *color.shape[:2]), bool)
        truth[target.box.whole_pixels().slices] = True
        if pixels is not None:
            prediction[tuple(pixels.astype(int).T[::-1])] = True
        return Comparison(name, partial(np.asarray, color), Patch.tight(truth), Patch.tight(prediction))

    @cached_property
    def sentences(self) -> dict[str, _Sentence]:
        sentences = read_json(_labels_file(self.folder, self.sources), list[_Sentence])
        return {f"{self.id}-{number:02}": each for number, each in enumerate(sentences, 1)}

    @cached_property
    def frames(self) -> dict[str, Frame]:
        """Those with a box in them, by name."""
        names = {target.frame for each in self.sentences.values() for target in each.targets}
        frames = {f.name: f for f in self.capture(self.sources.settings) if isinstance(f, Frame) and f.name in names}
        if missing := names - frames.keys():
            raise BadInputError(f"{FILE} has a box in the frame {min(missing)}, but {self.folder} maps no such frame")
        return frames


def pixels_on_depth(frame: Frame, points: Floats) -> Floats:
    """(M, 2) where a frame shows those of (N, 3) points that lie on its depth, or where it has none."""
    depth = np.zeros((1, 1)) if frame.depth is None else frame.depth
    measured, distance, inside = frame.camera.resized(*depth.shape[::-1]).sample(depth, points)
    on = (measured == 0) | (np.abs(measured - distance) < ON_DEPTH[0] + ON_DEPTH[1] * measured)
    return frame.camera.project(points[inside & on])[0]
