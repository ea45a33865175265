"""PartRef through ROS 2: replay each scene's bag into a node, send each query as a goal, and score the results.

By default it runs on the tiny synthetic scene, with ground-truth oracles in the node. With SPLATSCOUT_EVAL_SCENES it is
the full evaluation of the real node; docs/evaluation.md lists the variables.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from std_srvs.srv import Trigger

from splatscout_msgs.srv import LoadMap, SaveMap
from splatscout_ros.evaluation import keys
from splatscout_ros.evaluation.answer import Answer
from splatscout_ros.evaluation.benchmarks import BENCHMARKS
from splatscout_ros.evaluation.case import Sources
from splatscout_ros.evaluation.folder import claim
from splatscout_ros.evaluation.maps import MapSource
from splatscout_ros.evaluation.report.table import tables
from splatscout_ros.evaluation.runner import Evaluation
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.ros.client import Client
from splatscout_ros.settings import Settings

PARTREF = BENCHMARKS["partref"]
TEST_FOLDER = Path(__file__).parents[1]
CODE = (*keys.GROUNDING_CODE, "ros")
PATIENCE = 180.0  # seconds for the node to appear, or to answer a service
ORACLE_MIOU = 0.75  # the least that true masks must give on the tiny scene
REAL_MIOU = 0.128  # the paper's figure on PartRef with its weakest VLM
NODE_VALUES = {
    "node.autostart": "true",
    "node.autosave_period": "0.0",
    "node.map_name": "''",
    "node.max_result_points": "5000000",
    "training.live": "false",
}
"""A robot's own saved map stays out of it, the map holds still, and no part is thinned before it is scored."""


def variable(name, default=None):
    return os.environ.get(f"SPLATSCOUT_EVAL_{name}") or default


_HAS_SCENES = variable("SCENES") or os.environ.get("SPLATSCOUT_TEST_DATA")
NO_SCENES = "" if _HAS_SCENES else "neither SPLATSCOUT_TEST_DATA nor SPLATSCOUT_EVAL_SCENES is set"
"""Why the scenario cannot run, or nothing."""


class Scenario:
    """Start `node_command` with `environment`, call `run`, stop the node with SIGINT and check its exit."""

    def __init__(self):
        self._scratch = tempfile.TemporaryDirectory()
        self.is_full = bool(variable("SCENES"))
        scenes = Path(variable("SCENES") or Path(os.environ["SPLATSCOUT_TEST_DATA"], "scannetpp-tiny")).resolve()
        self.sources = Sources(scenes, Path(variable("LABELS", scenes / "partref")).resolve(), variable("STREAM"))
        self.scene_ids = variable("ONLY", "").split() or PARTREF.scene_ids(self.sources)
        self.output = Path(
            variable("OUTPUT", "out/eval-ros" if self.is_full else f"{self._scratch.name}/out")
        ).resolve()
        self._config = [f"--config={Path(variable('CONFIG')).resolve()}"] if variable("CONFIG") else []
        self.settings = Settings.from_file(Path(variable("CONFIG"))) if self._config else Settings()
        self._folders = {scene_id: PARTREF.case(scene_id, self.sources).folder for scene_id in self.scene_ids}
        files = keys.files_digest(*self._folders.values())
        self.key = keys.digest(files, self.sources.stream, self.settings, self.is_full, keys.code_digest(CODE))
        self.maps = self.output / "kept" / f"maps-{self.key}"
        claim(self.output)

    @property
    def node_command(self):
        oracle = ["support.oracle_node", self.sources.scenes, self.sources.labels, *self.scene_ids]
        program = ["splatscout_ros", "node", *self._config] if self.is_full else oracle
        values = NODE_VALUES | {"node.map_folder": self.maps}
        parameters = [word for name, value in values.items() for word in ("-p", f"{name}:={value}")]
        return [sys.executable, "-m", *map(str, program), "--ros-args", *parameters]

    @property
    def environment(self):
        paths = [str(TEST_FOLDER.parent), str(TEST_FOLDER), *filter(None, [os.environ.get("PYTHONPATH")])]
        state = {} if self.is_full else {"XDG_STATE_HOME": self._scratch.name, "ROS_LOG_DIR": self._scratch.name}
        return os.environ | state | {"PYTHONPATH": os.pathsep.join(paths)}

    def run(self, has_ended):
        """`has_ended` says whether the node's process is gone."""
        with Client(wait=PATIENCE) as client:
            client.await_startup(lambda: client.node_is_active or has_ended(), PATIENCE)
            assert client.node_is_active, "the node did not start"
            node = Node(client, self.key)
            for scene_id in self.scene_ids:
                if not (self.maps / f"{scene_id}.map").is_file():
                    node.call(Trigger, "reset_map")
                    self._replay(scene_id)
                    node.call(SaveMap, "save_map", name=f"{scene_id}.map")
                    node.scene_id = scene_id
            tools, maps = Toolkit(self.settings), MapSource(self.maps)
            oracle = None if self.is_full else "masks"
            result = Evaluation(
                PARTREF, self.sources, [node], self.settings, tools, self.output, maps, self.scene_ids, oracle=oracle
            ).run()
        sys.stdout.write(f"{tables(result)}\nReport: {result['report']}\n")
        assert result["queries"], "no query was scored"
        assert "UNKNOWN" not in result["errors"], "a goal ended in an unexpected error"
        assert result["miou"] >= float(variable("MIN_MIOU", REAL_MIOU if self.is_full else ORACLE_MIOU))
        if not self.is_full:
            assert (result["errors"], result["right_instance"]) == ({"NONE": 4}, 1)

    def _replay(self, scene_id):
        stream = [f"--stream={self.sources.stream}"] if self.sources.stream else []
        with tempfile.TemporaryDirectory(dir=self.output) as folder:
            self._splatscout("bag", self._folders[scene_id], "-o", f"{folder}/bag", *stream)
            self._splatscout("play", f"{folder}/bag", f"--wait={PATIENCE}")

    def _splatscout(self, *arguments):
        command = [sys.executable, "-m", "splatscout_ros", *arguments, *self._config]
        subprocess.run(command, env=self.environment, check=True)


@dataclass
class Node:
    """A `Contestant` that sends each query to the node, which holds the map of `scene_id`."""

    client: Client
    key: str
    name: str = "node"
    scene_id: str = field(default="", init=False)

    def answer(self, room, query):
        if self.scene_id != room.case.id:
            self.call(LoadMap, "load_map", name=f"{room.case.id}.map")
            self.scene_id = room.case.id
        outcome, saved = self.client.ground(query.text), room.scene.snapshot
        if outcome.parts:
            assert (outcome.map_id, outcome.map_revision) == (saved.map_id, saved.revision), "the map has changed"
        return Answer.of_outcome(outcome, room.scene)

    def call(self, service_type, service, **fields):
        caller = self.client.node.create_client(service_type, f"/splatscout/{service}")
        assert self.client.spin_until(caller.service_is_ready, PATIENCE), service
        future = caller.call_async(service_type.Request(**fields))
        assert self.client.spin_until(future.done, PATIENCE), service
        assert future.result().success, future.result().message
        self.client.node.destroy_client(caller)
