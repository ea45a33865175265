"""Refines the fused map of a labelled capture, and scores both maps on its held-out frames."""

import json
import time
from pathlib import Path

import numpy as np

from benchmarks.timing import heading, row
from splatscout_ros.captures.folders.transforms_json import open_test_frames
from splatscout_ros.errors import Code
from splatscout_ros.evaluation.answer import Answer, region_of
from splatscout_ros.evaluation.benchmarks.lounge import LoungeCase
from splatscout_ros.evaluation.case import Sources
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding import run
from splatscout_ros.grounding.context import Budget, Context
from splatscout_ros.grounding.goal import Goal
from splatscout_ros.grounding.policy import OperatorPolicy
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.mask import Mask
from splatscout_ros.perception.scene import Scene
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings
from splatscout_ros.splats.renderer import SOLID, render

SECONDS = 54.0


class Lounge:
    """SAM's masks from the labels' box hints are stored in the file `masks`, and both maps lift those same masks."""

    def __init__(self, folder: Path, masks: Path) -> None:
        self._case, self._masks = LoungeCase(folder.name, Sources(folder, folder / "labels")), masks
        settings = self._case.map_settings(Settings(), with_oracle=True)
        self.scout = Scout(settings)
        for frame in self._case.capture(settings):
            self.scout.add(frame)
        self._tests = list(open_test_frames(folder / "transforms.json", settings.sensor))
        if not masks.is_file():
            self._record()
        fused = self.scout.snapshot().gaussians
        self._covered = [render(self.scout.tools.renderer, fused, frame.camera).alpha > SOLID for frame in self._tests]

    def scores(self) -> list[str]:
        scene, whole, covered, errors = self._scene(), [], [], []
        for frame, where in zip(self._tests, self._covered, strict=True):
            drawn = render(scene.renderer, scene.gaussians, frame.camera)
            squares = (drawn.color - frame.color / 255) ** 2
            whole.append(-10 * np.log10(squares.mean()))
            covered.append(-10 * np.log10(squares[where].mean()))
            errors.append(np.abs(drawn.depth - frame.depth)[(drawn.depth > 0) & (frame.depth > 0)])
        figures = (
            f"{np.mean(whole):.2f} dB",
            f"{np.mean(covered):.2f} dB",
            f"{np.median(np.hstack(errors)) * 1000:.1f} mm",
        )
        return [f"{len(scene.gaussians):,}", *figures, f"{self._miou(scene):.3f}"]

    def _scene(self) -> Scene:
        return Scene(self.scout.snapshot(), self.scout.tools.renderer)

    def _miou(self, scene: Scene) -> float:
        stored, named, ious = np.load(self._masks), {keyframe.name: keyframe for keyframe in scene.keyframes}, []
        index = json.loads(stored["index"].item())
        for query in (query for query in self._case.queries if query.qid in index):
            things = [
                [Mask(Crop(named[name], Box(*box)), stored[key]) for name, box, key in thing]
                for thing in index[query.qid]
            ]
            region = region_of(scene, [self.scout.tools.lifter(scene, masks).gaussians for masks in things])
            if by_frame := self._case.score(query, Answer(Code.NONE, region)).ious:
                ious.append(np.mean(list(by_frame.values())))
        return float(np.mean(ious))

    def _record(self) -> None:
        scene, settings, index, pixels = self._scene(), self.scout.settings, {}, {}
        for query in self._case.queries:
            budget = Budget(run.with_defaults(Goal(query.text), settings.goal), None, None)
            policy = OperatorPolicy(self._case.true_boxes(query, scene.keyframes))
            for instance in policy(Context.of(budget, scene, self.scout.tools, settings.segmenter.views)):
                keyed = {f"mask{number}": mask for number, mask in enumerate(instance.masks, len(pixels))}
                pixels |= {key: mask.pixels for key, mask in keyed.items()}
                index.setdefault(query.qid, []).append(
                    [(m.crop.keyframe.name, m.crop.box, key) for key, m in keyed.items()]
                )
        self._masks.parent.mkdir(parents=True, exist_ok=True)
        with self._masks.open("xb") as file:
            np.savez_compressed(file, index=json.dumps(index), **pixels)


def table(folder: Path, masks: Path) -> None:
    lounge = Lounge(folder, masks)
    heading("Map", "Gaussians", "PSNR", "Where the fused map covers", "Median depth error", "mIoU")
    row("Fused", *lounge.scores())
    began = time.perf_counter()
    steps = lounge.scout.refine(SECONDS)
    row(f"Refined: {steps:,} steps, {time.perf_counter() - began:.0f} s in all", *lounge.scores())
