"""The files that a goal leaves for its user. They replace an earlier goal's, and nothing else."""

import json
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from splatscout_ros.atomic import check_replaceable, write_whole
from splatscout_ros.errors import BadInputError
from splatscout_ros.grounding.goal import Outcome
from splatscout_ros.splats.cloud import Cloud
from splatscout_ros.splats.io.files import write_cloud, write_splat
from splatscout_ros.viz.report import GENERATOR, report_page

RESULT, REPORT = "result.json", "report.html"
_PART_FILE = re.compile(r"part-\d+(\.splat|\.scene)?\.ply")


class _EarlierResult(BaseModel):
    query: str
    map_id: str
    report: str
    parts: list[dict[str, Any]]


def check_folder(folder: Path, parts: int = 1) -> None:
    """Refuse a folder in which the results for so many parts would overwrite files that are not earlier results."""
    if folder.exists() and not folder.is_dir():
        raise BadInputError(f"{folder} is a file; results go into a folder")
    earlier = _earlier_files(folder)
    for name in (RESULT, REPORT, *(name for number in range(parts) for name in _files_of(number).values())):
        if (folder / name).exists() and name not in earlier:
            raise BadInputError(
                f"{folder / name} is not an earlier result, so it is left as it is; choose another folder"
            )
    for name in earlier:
        check_replaceable(folder / name)


def result_values(outcome: Outcome, frame_id: str) -> dict[str, Any]:
    """Those of result.json that need no files. `frame_id` is the TF frame of the outcome's coordinates."""
    return {"frame_id": frame_id, **outcome.summary()}


def write_results(
    folder: Path, query: str, outcome: Outcome, frame_id: str, scene: Cloud | None = None
) -> dict[str, Any]:
    """Write report.html, the PLY files and result.json, whose values are returned."""
    result, parts, trace = result_values(outcome, frame_id), outcome.parts, outcome.trace
    check_folder(folder, len(parts))
    folder.mkdir(parents=True, exist_ok=True)
    entries = [{**entry, **_files_of(number)} for number, entry in enumerate(result["parts"])]
    values = {"query": query, **result, "parts": entries, "report": str((folder / REPORT).resolve())}
    with tempfile.TemporaryDirectory(prefix=".result.", dir=folder) as scratch:
        draft = Path(scratch)
        write_whole(draft / REPORT, report_page(query, result, parts, trace, scene).encode(errors="replace"))
        write_whole(draft / RESULT, f"{json.dumps(values, indent=1)}\n".encode())
        for part, entry in zip(parts, entries, strict=True):
            write_cloud(part.cloud, draft / entry["cloud"])
            write_splat(part.gaussians, draft / entry["gaussians"])
            write_cloud(part.scene_cloud, draft / entry["scene_cloud"])
        # In this order, no part's file ever lies beside the result.json of another goal.
        for name in _earlier_files(folder) - {RESULT}:
            (folder / name).unlink(missing_ok=True)
        for name in (RESULT, REPORT, *_named_in(entries)):
            (draft / name).replace(folder / name)
    return values


def _files_of(number: int) -> dict[str, str]:
    stem = f"part-{number}"
    return {"cloud": f"{stem}.ply", "gaussians": f"{stem}.splat.ply", "scene_cloud": f"{stem}.scene.ply"}


def _named_in(entries: Iterable[Mapping[str, Any]]) -> list[str]:
    return [entry[key] for entry in entries for key in _files_of(0) if _PART_FILE.fullmatch(str(entry.get(key)))]


def _earlier_files(folder: Path) -> set[str]:
    """An earlier goal's report, its result.json, and the files which that names."""
    report = folder / REPORT
    names = {REPORT} if report.is_file() and GENERATOR.encode() in report.read_bytes() else set()
    try:
        earlier = _EarlierResult.model_validate(json.loads((folder / RESULT).read_bytes()))
    except (OSError, RecursionError, ValueError):
        return names
    return {*names, RESULT, *_named_in(earlier.parts)}
