"""Whether answers stay true on a mobile base that patrols a building. The exit status is 1 if a target is missed.

python -m benchmarks.patrol ROOMS, where ROOMS is the output of `python -m scripts.scenes rooms`.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.patrol import report
from benchmarks.patrol.alone import errors_alone
from benchmarks.patrol.localisation import LOCALISERS
from benchmarks.patrol.python_driver import PythonDriver
from benchmarks.patrol.questions import questions
from benchmarks.patrol.route import Route
from benchmarks.patrol.scans import CACHE, NAMES, Scan
from benchmarks.patrol.scenario import Scenario
from benchmarks.patrol.trial import Driver, Trial
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("scenes", type=Path, metavar="ROOMS")
    add("--driver", choices=("node", "python"), help="the node, or Python with --no-goals")
    add("--rooms", type=int, default=13, help="2 or more")
    add("--seed", type=int, default=0)
    add("--localiser", choices=LOCALISERS, default="amcl", help="slam corrects only when a revisit closes a loop")
    add("--no-kidnap", action="store_true")
    add("--no-restart", action="store_true")
    add("--no-goals", action="store_true", help="report only the keyframes' poses")
    add("--no-index", action="store_true", help="spare the node the indexing that only sentences need")
    add("--noisy-mount", action="store_true", help="put the streams' own pose errors between base and camera")
    add("--keep", type=Path, help="a new folder in which to leave the map")
    add("--cache", type=Path, default=CACHE, help="for decoded frames (600 MB) and the errors of rooms mapped alone")
    arguments = parser.parse_args()
    if arguments.rooms < 2:
        parser.error("a patrol needs 2 rooms or more")
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists already")
    return arguments


def make_driver(arguments: argparse.Namespace, scenario: Scenario, settings: Settings, saved: Path) -> Driver:
    if arguments.driver == "python" or (arguments.no_goals and not arguments.driver):
        return PythonDriver(scenario, settings, saved)
    from benchmarks.patrol.node_driver import NodeDriver  # only this needs ROS

    return NodeDriver(scenario, settings, saved, indexes=not arguments.no_index)


def main() -> int:
    arguments, settings = parse(), Settings().updated({"goal.trace_megabytes": 0})
    scans = [Scan.read(arguments.scenes, name, arguments.cache) for name in NAMES[: arguments.rooms]]
    route = Route(scans, arguments.rooms, not arguments.no_kidnap, not arguments.no_restart)
    scenario = Scenario(route, LOCALISERS[arguments.localiser], arguments.seed, arguments.noisy_mount)
    asked = [] if arguments.no_goals else questions(route, np.random.default_rng(arguments.seed))
    report.describe(route)
    with TemporaryDirectory() as scratch:
        saved = Path(arguments.keep or scratch, "patrol.map").absolute()
        saved.parent.mkdir(parents=True, exist_ok=True)
        results = list(Trial(scenario, make_driver(arguments, scenario, settings, saved)).run(asked))
        report.keyframe_table(scenario, Scout.open(saved).snapshot().keyframes)
    return int(bool(asked) and not report.goal_tables(results, errors_alone(route, results, settings)))


if __name__ == "__main__":
    sys.exit(main())
