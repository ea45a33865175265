"""What each ingredient of the map, the Segmenter and the Lifter adds: the true-box evaluation with one left out."""

import argparse
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.timing import heading, row
from splatscout_ros.evaluation import keys
from splatscout_ros.evaluation.benchmarks import BENCHMARKS
from splatscout_ros.evaluation.case import Sources
from splatscout_ros.evaluation.maps import MapSource
from splatscout_ros.evaluation.runner import Evaluation
from splatscout_ros.evaluation.variants import Bench, Recipe, Variant
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.perception.lifting.lifter import VotingLifter
from splatscout_ros.perception.lifting.propagation import PropagationConfig
from splatscout_ros.settings import Settings


@dataclass(frozen=True)
class Without:
    """What stands in for the defaults when one ingredient is left out."""

    lifter: VotingLifter = field(default_factory=VotingLifter)
    propagation: PropagationConfig = field(default_factory=PropagationConfig)
    settings: Mapping[str, object] = field(default_factory=dict)


LEFT_OUT = {
    "Nothing": Without(),
    "Registration": Without(settings={"map.steady_poses": False}),
    "Views after the first": Without(propagation=PropagationConfig(carves=False), settings={"segmenter.views": 1}),
    "Aligning the views": Without(propagation=PropagationConfig(aligns=False)),
    "Carving a part without depth": Without(propagation=PropagationConfig(carves=False)),
    "Completing what has no depth": Without(VotingLifter(completes=False)),
    "Leaving out the support": Without(VotingLifter(removes_support=False)),
    "Weighing the views": Without(VotingLifter(weighs_views=False)),
    "Dropping outlier clusters": Without(VotingLifter(least_cluster=0, least_confirmed_cluster=0)),
    "Dropping reflections": Without(VotingLifter(most_reach=math.inf)),
    "Adding unseen surface": Without(VotingLifter(adds_unseen=False)),
    "Tightening to the outlines": Without(VotingLifter(tightening_rounds=0)),
}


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

    heading("Left out", "mIoU", "Part targets", "Mean centre error", "Handles: median centre error", "Usable")
    for name, without in LEFT_OUT.items():
        settings = Settings().updated(without.settings)
        tools.lifter, tools.propagation = without.lifter, without.propagation
        ours = [Variant(Recipe("boxes"), Bench(settings, tools))]
        output = arguments.output / arguments.benchmark / keys.digest(without)
        each = Evaluation(
            benchmark, sources, ours, settings, tools, output, maps, arguments.scene, oracle="boxes"
        ).run()
        ious, grips = (f"{group['miou']:.3f}" for group in (each, each["roles"]["part_target"])), each["grips"]
        handles = (f"{grips['centre_mm']['median']:.1f} mm", f"{grips['usable']:.0%}") if grips["count"] else ("", "")
        row(name, *ious, f"{each['centre_mm']['mean']:.0f} mm", *handles)


if __name__ == "__main__":
    main()
