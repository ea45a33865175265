"""Times the commands as a user runs them, each in a process of its own, on a labelled capture."""

import subprocess
import sys
from functools import cached_property, partial
from pathlib import Path

from benchmarks.timing import heading, row, timed, timed_once
from splatscout_ros.evaluation.benchmarks.lounge import LoungeCase
from splatscout_ros.evaluation.case import Sources
from splatscout_ros.grounding.goal import Goal
from splatscout_ros.mapping.store import load_map

SPLATSCOUT = "-m", "splatscout_ros"
GOALS = 3


class Commands:
    def __init__(self, lounge: Path, scratch: Path) -> None:
        self._lounge, self._scratch, self.map = lounge, scratch, scratch / "lounge.map"
        self._mapping = _seconds("map", lounge, "--keep-all-frames", "--no-index", "-o", self.map)

    @cached_property
    def goals(self) -> list[Goal]:
        """The labels' first queries, with their boxes."""
        case = LoungeCase(self._lounge.name, Sources(self._lounge, self._lounge / "labels"))
        keyframes = load_map(self.map).keyframes
        return [Goal(query.text, hints=tuple(case.true_boxes(query, keyframes))) for query in case.queries[:GOALS]]

    def table(self) -> None:
        """A command that fails ends the run."""
        bag, ply, out = (self._scratch / name for name in ("bag", "lounge.ply", "out"))
        again = "--no-index", "--force", "-o", self._scratch / "again.map"
        goal = self.goals[0]
        hint = "--frame", goal.hints[0].frame, "--box", ",".join(map(str, goal.hints[0].box))
        heading("Command", "Time")
        _show('python -c "import torch"', timed(partial(_python, "-c", "import torch"), runs=1)[0])
        _show("splatscout --help", timed(partial(_python, *SPLATSCOUT, "--help"))[0])
        _show("splatscout map LOUNGE --keep-all-frames", self._mapping)
        _show("splatscout bag LOUNGE", _seconds("bag", self._lounge, "-o", bag))
        _show("splatscout map BAG", _seconds("map", bag, *again))
        _show("splatscout export MAP", _seconds("export", self.map, "-o", ply))
        _show("splatscout map LOUNGE --splat PLY", _seconds("map", self._lounge, "--splat", ply, *again))
        _show("splatscout ground MAP --box", _seconds("ground", self.map, goal.query, *hint, "--read-only", "-o", out))


def _python(*arguments: object) -> None:
    ended = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if ended.returncode:
        raise SystemExit(f"{' '.join(ended.args)} failed:\n{ended.stdout}{ended.stderr}")


def _seconds(*arguments: object) -> float:
    return timed_once(partial(_python, *SPLATSCOUT, *arguments))[0]


def _show(command: str, seconds: float) -> None:
    row(f"`{command}`", f"{seconds:.1f} s")
