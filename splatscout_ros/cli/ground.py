"""`splatscout ground`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from splatscout_ros.atomic import owning
from splatscout_ros.cli.common import (
    ConfigOption,
    JsonOption,
    ObjectOption,
    QueryArgument,
    RegionOption,
    SetOption,
    finish_goal,
    load_settings,
    parse_region,
    showing_progress,
    stderr,
)
from splatscout_ros.errors import BadInputError, printable

if TYPE_CHECKING:
    from splatscout_ros.grounding.goal import Hint
    from splatscout_ros.scout import Scout

PLAN_POINTS = 150_000

app = typer.Typer()


@app.command()
def ground(
    map_file: Annotated[Path, typer.Argument(metavar="MAP")],
    query: QueryArgument = "",
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where the results go.")] = Path("out"),
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Use the chat policy with this model.")] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="Its OpenAI-compatible server.")] = None,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="Time allowed for the goal.")] = None,
    frame: Annotated[list[str] | None, typer.Option(metavar="NAME", help="The keyframe of an operator's box.")] = None,
    box: Annotated[
        list[str] | None, typer.Option(metavar="X0,Y0,X1,Y1", help="That box, in pixels. Repeat for several things.")
    ] = None,
    object_id: ObjectOption = "",
    region: RegionOption = "",
    read_only: Annotated[bool, typer.Option("--read-only", help="Do not save what is found in MAP.")] = False,
    config: ConfigOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find what a sentence names in a saved map, without ROS."""
    from splatscout_ros.grounding.goal import Goal
    from splatscout_ros.scout import Scout
    from splatscout_ros.splats.cloud import Cloud
    from splatscout_ros.viz.results import check_folder, write_results

    flags = {"vlm.model": model, "vlm.base_url": base_url, "goal.timeout": timeout}
    goal = Goal(query, hints=_hints(frame or [], box or []), object_id=object_id, region=parse_region(region))
    scout = Scout.open(map_file, load_settings(config, assignments, flags))
    check_folder(output)
    scout.tools.renderer  # noqa: B018 (a GPU's kernels compile on first use, which is not the goal's time)
    version = scout.version()
    with showing_progress() as show:
        outcome = scout.ground(goal, show)
    if not read_only and scout.version() != version:
        _remember(scout, map_file)
    scene = Cloud.from_gaussians((snapshot := scout.snapshot()).sample(PLAN_POINTS))
    finish_goal(write_results(output, query, outcome, snapshot.frame_id, scene), as_json)


def _remember(scout: "Scout", map_file: Path) -> None:
    from splatscout_ros.mapping.store import is_unchanged

    try:
        with owning(map_file):
            if not is_unchanged(scout.snapshot(), map_file):
                raise BadInputError(f"{map_file} is in an older format, or has been saved again meanwhile")
            scout.save(map_file)
    except (BadInputError, OSError) as error:
        stderr.print(f"note: these ids will not last, since the map was not saved: {printable(str(error))}")


def _hints(frames: list[str], boxes: list[str]) -> tuple["Hint", ...]:
    from splatscout_ros.geometry.box import Box
    from splatscout_ros.grounding.goal import Hint

    if len(frames) != len(boxes) and not (len(frames) == 1 and boxes):
        raise BadInputError("--frame and --box go together: one frame for all the boxes, or one for each")
    try:
        parsed = [Box(*map(float, box.strip("[]() ").split(","))) for box in boxes]
    except (TypeError, ValueError):
        raise BadInputError("--box takes four numbers, X0,Y0,X1,Y1") from None
    return tuple(map(Hint, frames * len(boxes), parsed))
