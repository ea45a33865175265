"""The real node, with ground-truth oracles in place of the VLM and SAM. For tests only.

Its arguments are the ScanNet++ root, the labels, a scene's id, and then ROS arguments.
"""

import sys
from pathlib import Path

from splatscout_ros.evaluation.baselines.oracles import TrueMasks
from splatscout_ros.evaluation.benchmarks.partref import PartRefCase
from splatscout_ros.evaluation.case import Sources
from splatscout_ros.grounding.policy import OperatorPolicy
from splatscout_ros.ros.server.process import run_node
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings


class OracleScout(Scout):
    """Looks each goal's sentence up in the labels."""

    def __init__(self, case, settings):
        super().__init__(settings, policy=OperatorPolicy([]), segmenter=TrueMasks(case, case.queries[0]))
        self._case = case

    def ground(self, goal, *others, **named):
        (query,) = (query for query in self._case.queries if query.text == goal.query)
        self.tools.policy = OperatorPolicy(self._case.true_boxes(query, self.snapshot().keyframes))
        self.tools.segmenter = TrueMasks(self._case, query)
        return super().ground(goal, *others, **named)


if __name__ == "__main__":
    scenes, labels, scene_id, *ros_args = sys.argv[1:]
    labelled = PartRefCase(scene_id, Sources(Path(scenes), Path(labels)))
    run_node(Settings(), ros_args, lambda settings: OracleScout(labelled, settings))
