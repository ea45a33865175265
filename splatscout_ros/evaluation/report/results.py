"""What a run leaves for its reader: results.json, table.md and report.html."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from splatscout_ros.atomic import write_whole
from splatscout_ros.evaluation.case import Benchmark
from splatscout_ros.evaluation.record import Record
from splatscout_ros.evaluation.report.summary import summarize
from splatscout_ros.evaluation.report.table import tables
from splatscout_ros.geometry.arrays import Bytes
from splatscout_ros.settings import Settings
from splatscout_ros.viz.report import templates

PRIVATE_SETTINGS = ("vlm.base_url",)
"""An address may hold a password, and results are passed around."""


@dataclass(frozen=True)
class SceneResult:
    id: str
    records: Sequence[Record]
    notes: Sequence[str]


def write_results(
    folder: Path,
    benchmark: Benchmark,
    oracle: str | None,
    names: Sequence[str],
    scenes: Sequence[SceneResult],
    settings: Settings,
) -> dict[str, Any]:
    """Write the three files, and return the values of the first. Its top level repeats the first variant's figures."""

    def figures(name: str, among: Sequence[SceneResult]) -> dict[str, Any]:
        own = [record for scene in among for record in scene.records if record.variant == name]
        return summarize(own, benchmark.by_frame)

    variants = {name: figures(name, scenes) | {"scenes": {s.id: figures(name, [s]) for s in scenes}} for name in names}
    records = sorted((record for scene in scenes for record in scene.records), key=_merit)
    result = {
        "benchmark": benchmark.name,
        "oracle": oracle,
        **variants[names[0]],
        "variants": variants,
        "notes": [f"{scene.id}: {note}" for scene in scenes for note in scene.notes],
        "settings": {name: value for name, _, value in settings.declared() if name not in PRIVATE_SETTINGS},
        "report": str((folder / "report.html").resolve()),
        "records": [record.model_dump() for record in records],
    }

    def image(record: Record) -> Bytes:
        return np.array(Image.open(folder / record.image))

    table = tables(result)
    page = templates.get_template("evaluation.html").render(result=result, table=table, records=records, image=image)
    for name, text in (("results.json", json.dumps(result, indent=1)), ("table.md", table), ("report.html", page)):
        write_whole(folder / name, f"{text}\n".encode(errors="replace"))
    return result


def _merit(record: Record) -> tuple[bool, float]:
    """A confident wrong answer is the worst of all."""
    return not (record.succeeded and record.right is False), 1.0 if record.iou is None else record.iou
