"""python -m benchmarks.gripper ROOMS: open drawers and doors, and move things, in MuJoCo from the result alone."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.sites import HELD_OUT, Site
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.settings import Settings

from .attempt import SUCCESS, attempt
from .trials import ask, choose, from_the_camera

FRAMES = "in the map", "from the true camera"


def main(
    rooms: Annotated[Path, typer.Argument(exists=True, help="The output of `python -m scripts.scenes doors`.")],
    maps: Annotated[Path, typer.Option(help="Holds SCENE.map, or takes the maps that are built.")] = Path("out/maps"),
    scene: Annotated[list[str] | None, typer.Option(help="In place of the held-out rooms.")] = None,
    box: Annotated[bool, typer.Option("--box/--sentence", help="Whether the true box is given.")] = True,
) -> None:
    settings = Settings().updated({"goal.trace_megabytes": 0})
    tools = Toolkit(settings)
    tallies: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name in scene or HELD_OUT:
        site = Site(rooms, name)
        room = site.map(maps, settings, tools)
        room.scout.tools = tools
        if not box:
            room.index()
        for trial in choose(site.targets):
            result = ask(room.scout, site, trial, box)
            results = result, from_the_camera(result, site, room.scene.keyframes)
            verdicts = [attempt(trial, each, settings.gripper) for each in results]
            print(f"{name}/{trial.target.path:<36}{trial.target.kind:<8}{verdicts[0]:<28}{verdicts[1]}", flush=True)
            for frame, verdict in zip(FRAMES, verdicts, strict=True):
                for kind in (trial.target.kind, "all"):
                    tallies[f"{frame}, {kind}"][verdict] += 1
    for kind, tally in sorted(tallies.items()):
        failures = ", ".join(f"{count} {verdict}" for verdict, count in tally.most_common() if verdict != SUCCESS)
        print(f"{kind}: {tally[SUCCESS]} of {tally.total()}; failures: {failures or 'none'}")


if __name__ == "__main__":
    typer.run(main)
