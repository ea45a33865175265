"""Options and output that the commands share. Heavy libraries are imported inside commands, so `--help` is quick."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.progress import track

from splatscout_ros.errors import BadInputError, Code, printable

if TYPE_CHECKING:
    from splatscout_ros.grounding.goal import Progress, Volume
    from splatscout_ros.settings import Settings


ConfigOption = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="The node's YAML parameter file.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="One setting, such as map.max_range=3.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
QueryArgument = Annotated[str, typer.Argument(help='Such as "the handle of the top drawer".')]
ObjectOption = Annotated[
    str, typer.Option("--object", metavar="ID", help="A known object: the answer, or what the query is sought on.")
]
RegionOption = Annotated[
    str, typer.Option("--region", metavar="X,Y,Z[,DX,DY,DZ]", help="A point, or a box about it, to look in. Metres.")
]

EXIT_NO_PART = 1
EXIT_BAD_INPUT = 2
EXIT_UNEXPECTED = 3

# Markup is off so that text from users and models stays text.
stdout = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
stderr = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def load_settings(
    config: Path | None, assignments: list[str] | None, flags: Mapping[str, Any] | None = None
) -> "Settings":
    """The defaults, overridden by the file, then by `--set`, then by those named `flags` that are not None."""
    from splatscout_ros.settings import Settings

    values: dict[str, Any] = {}
    for assignment in assignments or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise BadInputError(f"--set takes NAME=VALUE, not '{assignment}'")
        values[name] = value
    values |= {name: value for name, value in (flags or {}).items() if value is not None}
    return (Settings.from_file(config) if config else Settings()).updated(values)


def parse_region(text: str) -> "Volume | None":
    import numpy as np

    from splatscout_ros.grounding.goal import Volume

    if not text:
        return None
    try:
        centre, *size = np.array(text.strip("[]() ").split(","), float).reshape(-1, 3)
        return Volume.at(centre, *size)
    except (TypeError, ValueError):
        raise BadInputError("--region takes a point, X,Y,Z, or a box's centre and sides, X,Y,Z,DX,DY,DZ") from None


def progress_bar[T](items: Iterable[T], description: str, total: int | None) -> Iterator[T]:
    yield from track(items, description, total=total, console=stderr)


def read_ahead[T](items: Iterable[T]) -> Iterator[T]:
    """The same items, none of which may be None. Each is read on another thread while the last is in use."""
    rest = iter(items)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, rest, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, rest, None)
            yield item


@contextmanager
def showing_progress() -> Iterator[Callable[["Progress"], None]]:
    """A spinner, and the function that prints a goal's progress above it."""

    def show(progress: "Progress") -> None:
        stderr.print(f"{progress.elapsed:5.1f} s  {progress.state.name.lower():<10}  {printable(progress.note)[:200]}")

    with stderr.status("Grounding"):
        yield show


def emit(result: Mapping[str, Any], text: str, as_json: bool) -> None:
    """Print a command's result, for a program or for a person."""
    stdout.print(json.dumps(result) if as_json else text)


def finish_goal(result: Mapping[str, Any], as_json: bool) -> None:
    """Print a goal's `result.json` values, with the path under "report" if there is one, and exit accordingly."""
    lines = [line for part in result["parts"] for line in _describe(part)]
    lines = lines or [f"{result['error']}: {result['message']}"]
    lines += [f"Candidate {_placed(each)}" for each in result["candidates"]]
    lines += [f"Look from ({_metres(view['position'])}) m" for view in result["suggested_views"][:1]]
    lines.append(f"{result['steps']} steps, {result['tokens']} tokens, {result['seconds']:.1f} s")
    if "report" in result:
        lines.append(f"Report: {result['report']}")
    emit(result, "\n".join(map(printable, lines)), as_json)
    if result["error"] != Code.NONE.name:
        raise typer.Exit(exit_status(Code[result["error"]]))


def exit_status(failure: Code) -> int:
    return {Code.INVALID_GOAL: EXIT_BAD_INPUT, Code.UNKNOWN: EXIT_UNEXPECTED}.get(failure, EXIT_NO_PART)


def describe_object(known: Mapping[str, Any]) -> str:
    return f"{_placed(known)}{_belonging(known)}: {'; '.join(known['names'])}".removesuffix(": ")


def _describe(part: Mapping[str, Any]) -> list[str]:
    size = " x ".join(f"{value * 1000:.0f}" for value in part["size"])
    return [
        f"Found {part['label']} at ({_metres(part['position'])}) m, {size} mm, from {part['supporting_views']} views",
        f"  {part['id']}{_belonging(part)}; grasps: {len(part['grasps'])}",
    ]


def _placed(thing: Mapping[str, Any]) -> str:
    return f"{thing['id']} at ({_metres(thing['position'])}) m"


def _belonging(thing: Mapping[str, Any]) -> str:
    return f" on {thing['parent_id']}, joint {thing['joint']['type']}" if thing["parent_id"] else ""


def _metres(position: Iterable[float]) -> str:
    return ", ".join(f"{value:.3f}" for value in position)
