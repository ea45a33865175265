"""python -m benchmarks.gripper ROOMS --maps DIR: pull or lift handles in MuJoCo, by each contestant's pose."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from scripts.scenes import truth
from scripts.scenes.prop import Prop
from scripts.scenes.rooms import ROOMS
from splatscout_ros.evaluation.benchmarks.partref import PartRefCase
from splatscout_ros.evaluation.benchmarks.partref_labels import MeshQuery
from splatscout_ros.evaluation.case import Sources
from splatscout_ros.evaluation.maps import MapSource, SceneMap
from splatscout_ros.evaluation.variants import Bench, Oracle, Recipe, Variant
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.settings import Settings

from . import world
from .attempt import SUCCESS, attempt
from .trials import Trial, choose

SCENES = ("kitchen", "office")
TRIALS = 30
LAYOUT_SEED = 0
"""That of `scripts.scenes.benchmark`, whose import loads Mesa, beside which loading SAM crashes."""
CONTROL = "true box"


def main(
    rooms: Annotated[Path, typer.Argument(exists=True, help="The output of `python -m scripts.scenes rooms`.")],
    maps: Annotated[Path, typer.Option(help="Holds SCENE.map, or takes the maps that are built.")] = Path("out/maps"),
    oracle: Annotated[Oracle, typer.Option(help="`masks` puts true masks in place of SAM's.")] = "boxes",
) -> None:
    settings = Settings().updated({"goal.trace_megabytes": 0})
    bench = Bench(settings, Toolkit(settings))
    variants = [Variant(Recipe(oracle, lifter), bench) for lifter in ("ours", "one-frame")]
    trials = choose({scene: furnished(scene) for scene in SCENES}, TRIALS)
    tallies: dict[str, Counter[str]] = {name: Counter() for name in (CONTROL, *(each.name for each in variants))}
    print(row("", "", *tallies))
    for scene in SCENES:
        own = [trial for trial in trials if trial.scene == scene]
        case = PartRefCase(scene, Sources(rooms, rooms / "partref", "iphone"))
        if not np.allclose(case.scan.mesh.vertices, own[0].room.vertices, atol=1e-5):
            raise typer.BadParameter(f"its {scene} is not the one that scripts/scenes makes", param_hint="ROOMS")
        case.queries = [query_for(trial) for trial in own]
        room = SceneMap(case, MapSource(maps), settings, bench.tools)
        for trial, query in zip(own, case.queries, strict=True):
            model, lift = world.build(trial), trial.joint is None
            verdicts = [attempt(model, trial.true_box, lift)]
            for answer in (variant.answer(room, query) for variant in variants):
                verdicts.append(attempt(model, answer.boxes[0], lift) if answer.boxes else answer.code.name)
            print(row(f"{scene}/{trial.handle}", "lift" if lift else "pull", *verdicts), flush=True)
            for tally, verdict in zip(tallies.values(), verdicts, strict=True):
                tally[verdict] += 1
    for name, tally in tallies.items():
        failures = ", ".join(f"{count} {verdict}" for verdict, count in tally.most_common() if verdict != SUCCESS)
        print(f"{name}: {tally[SUCCESS]} of {len(trials)}; failures: {failures or 'none'}")


def furnished(scene: str) -> Prop:
    """The room as the generator made it, with the joints that its files do not hold."""
    return ROOMS[scene](np.random.default_rng([LAYOUT_SEED, *scene.encode()]).spawn(1)[0]).contents


def query_for(trial: Trial) -> MeshQuery:
    vertices = truth.vertex_indices(trial.room, trial.handle)
    return MeshQuery(trial.handle, truth.label(trial.handle), "part_target", vertices=(vertices,))


def row(name: str, *cells: str) -> str:
    return f"{name:<42}" + "".join(f"{cell:<15}" for cell in cells).rstrip()


if __name__ == "__main__":
    typer.run(main)
