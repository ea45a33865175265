"""python -m benchmarks.joints shape|motion ROOMS, or captures DATA: the joints found, against the true ones."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.sites import HELD_OUT, Site
from splatscout_ros.evaluation.benchmarks.sentences import SentencesCase
from splatscout_ros.evaluation.case import Case, Sources
from splatscout_ros.evaluation.maps import MapSource, SceneMap
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

from . import captures as real
from .rooms import FRAMES, Verdicts, from_motion, from_shape
from .verdict import report, tally

Rooms = Annotated[Path, typer.Argument(exists=True, help="The output of `python -m scripts.scenes doors`.")]
Maps = Annotated[Path, typer.Option(help="Holds SCENE.map, or takes the maps that are built.")]
Scenes = Annotated[list[str] | None, typer.Option("--scene", help="The held-out rooms, if none is named.")]

SETTINGS = Settings().updated({"goal.trace_megabytes": 0})
MAPS = Path("out/maps")

app = typer.Typer(add_completion=False)


@app.command()
def shape(rooms: Rooms, maps: Maps = MAPS, scenes: Scenes = None) -> None:
    """Every pull of each room, from its scan alone."""
    tools, verdicts = Toolkit(SETTINGS), defaultdict[str, list[Verdicts]](list)
    for site in (Site(rooms, scene) for scene in scenes or HELD_OUT):
        for kind, verdict in from_shape(site, _scout(site.case, maps, tools)):
            verdicts[kind].append(verdict)
    for kind, own in verdicts.items():
        _print_tallies(kind, own)
    _print_tallies("all that open", [each for kind, own in verdicts.items() if kind != "decoy" for each in own])


@app.command()
def motion(rooms: Rooms, maps: Maps = MAPS, scenes: Scenes = None) -> None:
    """Some pulls of each room, after their panels have moved by 10 cm or 20 degrees."""
    tools, verdicts = Toolkit(SETTINGS), list[Verdicts]()
    for site in (Site(rooms, scene) for scene in scenes or HELD_OUT):
        verdicts += from_motion(site, partial(_scout, site.case, maps, tools))
    _print_tallies("after a move", verdicts)


@app.command()
def captures(
    data: Annotated[Path, typer.Argument(exists=True, help="Holds lounge/, office/ and lab/.")], maps: Maps = MAPS
) -> None:
    """The labelled pulls of the real captures."""
    tools = Toolkit(SETTINGS)
    for name, labels in real.labels().items():
        scout = _scout(SentencesCase(name, Sources(data, data)), maps, tools)
        print(tally(name, [report(f"{name}: {label.name}", real.judge(label, scout))[0] for label in labels]))


def _print_tallies(name: str, verdicts: list[Verdicts]) -> None:
    for index, frame in enumerate(FRAMES):
        print(tally(f"{name}, {frame}", (each[index] for each in verdicts)))


def _scout(case: Case, maps: Path, tools: Toolkit) -> Scout:
    scout = SceneMap(case, MapSource(maps), SETTINGS, tools).scout
    scout.tools = tools
    return scout


if __name__ == "__main__":
    app()
