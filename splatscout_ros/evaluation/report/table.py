"""A run's figures as Markdown, with one column for each variant."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from splatscout_ros.evaluation.record import USABLE_DEGREES, USABLE_MM

MESH_MARK = "*"
MESH_NOTE = (
    f"{MESH_MARK} The map's depth was cast from the mesh, which is also the ground truth, so these are flattered."
)


def tables(result: Mapping[str, Any]) -> str:
    """The pooled table, and then each scene's if there are several."""
    variants = result["variants"]
    oracle = f", true {result['oracle']} (oracle)" if result["oracle"] else ""
    blocks = [_table(f"{result['benchmark']}{oracle}", variants)]
    for scene in result["scenes"] if len(result["scenes"]) > 1 else ():
        blocks.append(_table(scene, {name: figures["scenes"][scene] for name, figures in variants.items()}))
    marked = any(figures["depth_from_mesh"] for figures in variants.values())
    return "\n\n".join([*blocks, *([MESH_NOTE] if marked else []), *result["notes"]])


def _table(title: str, columns: Mapping[str, Mapping[str, Any]]) -> str:
    cells = [{label: text for label, text in _cells(figures) if text} for figures in columns.values()]
    labels = dict.fromkeys(label for column in sorted(cells, key=len, reverse=True) for label in column)
    names = [name + (f" {MESH_MARK}" if figures["depth_from_mesh"] else "") for name, figures in columns.items()]
    rows = [[title, *names], *([label, *(column.get(label, "-") for column in cells)] for label in labels)]
    rows = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _cells(figures: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Queries scored", str(figures["queries"])
    groups = dict(figures["roles"]) if len(figures["roles"]) > 1 else {}
    if figures["depthless"]:
        groups["all but depthless"] = figures["with_depth"]
    yield "mIoU / Acc@0.25 / Acc@0.5", _numbers(figures, ("miou", "acc25", "acc50"), 3)
    for name, group in groups.items():
        yield f"  {name} ({group['queries']})", _numbers(group, ("miou", "acc25", "acc50"), 3)
    yield "Right instance", _percent(figures["right_instance"])
    for name, group in groups.items():
        yield f"  right: {name}", _percent(group["right_instance"])
    yield "Successes that are the wrong thing", _count(figures["wrong_successes"])
    yield "Absent things found", _count(figures["false_positives"])
    yield "Centre error when right, mm (median / mean)", _spread(figures["centre_mm"])
    yield from _grip_cells(figures["grips"])
    yield "Depthless handles", _tally(figures["depthless"])
    yield "Failures", _tally({name: count for name, count in figures["errors"].items() if name != "NONE"})
    for name, spread in figures["costs"].items():
        yield f"{name.capitalize()} (median / mean)", _spread(spread) if spread["mean"] else ""


def _grip_cells(grips: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if grips["count"]:
        yield "Handles and knobs answered", f"{grips['answered']} of {grips['count']}"
        yield "  centre, mm (median / mean)", _spread(grips["centre_mm"])
        yield "  approach, degrees", _spread(grips["approach_degrees"])
        yield "  long axis, degrees", _spread(grips["long_axis_degrees"])
        yield f"  within {USABLE_MM:g} mm and {USABLE_DEGREES:g} degrees", _percent(grips["usable"])
        yield "  within twice position_error", _percent(grips["within_error"])


def _numbers(figures: Mapping[str, Any], names: Sequence[str], decimals: int) -> str:
    return " / ".join(f"{figures[name]:.{decimals}f}" for name in names if figures[name] is not None)


def _spread(spread: Mapping[str, Any]) -> str:
    return _numbers(spread, ("median", "mean"), 1)


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def _count(share: Mapping[str, Any]) -> str:
    return f"{share['count']} of {share['of']}" if share["of"] else ""


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())
