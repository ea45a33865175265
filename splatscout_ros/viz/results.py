"""The files that a goal leaves for its user."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from splatscout_ros.errors import BadInputError
from splatscout_ros.grounding.goal import Progress
from splatscout_ros.perception.part import Part
from splatscout_ros.splats.cloud import Cloud
from splatscout_ros.splats.files import write_cloud, write_splat
from splatscout_ros.viz.report import GENERATOR, report_page

_OURS = re.compile(r"result\.json|report\.html|part-\d+(\.splat|\.scene)?\.ply")


def check_folder(folder: Path) -> None:
    """Refuse a folder in which results would overwrite files that are not earlier results."""
    if folder.exists() and not folder.is_dir():
        raise BadInputError(f"{folder} is a file; results go into a folder")
    report = folder / "report.html"
    if (taken := _earlier_files(folder)) and not (report.is_file() and GENERATOR.encode() in report.read_bytes()):
        raise BadInputError(f"{taken[0]} is not an earlier result, so it is left as it is; choose another folder")


def write_results(
    folder: Path,
    query: str,
    result: Mapping[str, Any],
    parts: Sequence[Part],
    trace: Sequence[Progress],
    scene: Cloud | None = None,
) -> dict[str, Any]:
    """Write report.html, the PLY files and result.json, whose values are returned. `result` is an outcome's summary."""
    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    report = folder / "report.html"
    report.write_text(report_page(query, result, parts, trace, scene), encoding="utf-8", errors="replace")
    for stale in _earlier_files(folder):  # an earlier goal's part must never pass for this one's
        if stale != report:
            stale.unlink()
    entries = []
    for number, (part, entry) in enumerate(zip(parts, result["parts"], strict=True)):
        stem = f"part-{number}"
        files = {"cloud": f"{stem}.ply", "gaussians": f"{stem}.splat.ply", "scene_cloud": f"{stem}.scene.ply"}
        write_cloud(part.cloud, folder / files["cloud"])
        write_splat(part.gaussians, folder / files["gaussians"])
        write_cloud(part.scene_cloud, folder / files["scene_cloud"])
        entries.append({**entry, **files})
    values = {"query": query, **result, "parts": entries, "report": str(report.resolve())}
    (folder / "result.json").write_text(json.dumps(values, indent=1) + "\n")
    return values


def _earlier_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if _OURS.fullmatch(path.name))
