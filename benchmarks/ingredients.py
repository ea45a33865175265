"""What each ingredient of the map, the Segmenter and the Lifter adds: the true-box evaluation with one left out."""

import argparse
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.timing import heading, row
from splatscout_ros.evaluation.answer import Answer
from splatscout_ros.evaluation.benchmarks import BENCHMARKS
from splatscout_ros.evaluation.case import Query, Sources
from splatscout_ros.evaluation.maps import MapSource, SceneMap
from splatscout_ros.evaluation.runner import Evaluation
from splatscout_ros.evaluation.variants import Bench, Recipe, Variant
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.perception.lifting import alignment, lifter, outlines
from splatscout_ros.perception.lifting.propagation import MaskPropagator
from splatscout_ros.settings import Settings
from splatscout_ros.splats.gaussians import Gaussians

LEFT_OUT: dict[str, AbstractContextManager] = {
    "Nothing": nullcontext(),
    "Views after the first": patch.object(
        MaskPropagator, "follow", lambda self, instance, views, parent=None: instance
    ),
    "Aligning the views": patch.object(alignment, "onto_outline", lambda mask, outline, leeway: mask),
    "Completing what has no depth": patch.object(lifter, "completion", lambda *_: Gaussians.empty()),
    "Leaving out the support": patch.object(lifter.Support, "under", lambda *_: None),
    "Carving a part without depth": patch.object(MaskPropagator, "_carved", lambda self, instance, views: instance),
    "Weighing the views": patch.object(lifter, "_trust", lambda masks, *_: np.ones(len(masks))),
    "Dropping stray pieces": patch.object(lifter, "_without_outliers", lambda gaussians, votes, members: members),
    "Dropping reflections": patch.object(lifter, "MOST_REACH", np.inf),
    "Adding unseen surface": patch.object(lifter, "_with_unseen", lambda gaussians, votes, members: members),
    "Tightening to the outlines": patch.object(outlines, "ROUNDS", 0),
}


@dataclass(frozen=True)
class Without:
    """A `Contestant` that lacks the ingredient `name`."""

    name: str
    lack: AbstractContextManager
    variant: Variant

    @property
    def key(self) -> str:
        return self.name + self.variant.key

    def answer(self, room: SceneMap, query: Query) -> Answer | None:
        with self.lack:
            return self.variant.answer(room, query)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["partref", "lounge"])
    parser.add_argument("--scenes", type=Path, required=True, help="as for `splatscout eval`, like the next two")
    parser.add_argument("--labels", type=Path, required=True)
    parser.add_argument("--scene", action="append", default=[])
    parser.add_argument("-o", "--output", type=Path, default=Path("out/ingredients"))
    arguments = parser.parse_args()
    benchmark, sources = BENCHMARKS[arguments.benchmark], Sources(arguments.scenes, arguments.labels)
    maps, tools = MapSource(arguments.output / "maps"), Toolkit(Settings())

    def figures(folder: str, settings: Settings, lacks: Mapping[str, AbstractContextManager]) -> dict[str, Any]:
        rivals = [Without(name, lack, Variant(Recipe("boxes"), Bench(settings, tools))) for name, lack in lacks.items()]
        output, scenes = arguments.output / arguments.benchmark / folder, arguments.scene
        return Evaluation(benchmark, sources, rivals, settings, tools, output, maps, scenes, oracle="boxes").run()

    jittering = Settings().updated({"map.steady_poses": False})
    runs = figures("steady", Settings(), LEFT_OUT), figures("jittering", jittering, {"Registration": nullcontext()})
    heading("Left out", "mIoU", "Part targets", "Mean centre error", "Handles: median centre error", "Usable")
    for name, each in (item for run in runs for item in run["variants"].items()):
        ious, grips = (f"{group['miou']:.3f}" for group in (each, each["roles"]["part_target"])), each["grips"]
        handles = (f"{grips['centre_mm']['median']:.1f} mm", f"{grips['usable']:.0%}") if grips["count"] else ("", "")
        row(name, *ious, f"{each['centre_mm']['mean']:.0f} mm", *handles)


if __name__ == "__main__":
    main()
