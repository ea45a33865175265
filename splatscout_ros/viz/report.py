"""report.html: one page, with no outside files, that shows why an answer is right or wrong."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2

from splatscout_ros.geometry.arrays import Bytes
from splatscout_ros.grounding.goal import Progress
from splatscout_ros.perception.overlays import jpeg
from splatscout_ros.perception.part import Part
from splatscout_ros.splats.cloud import Cloud
from splatscout_ros.viz.drawing import part_image, plan_image

GENERATOR = "splatscout_ros report"


def data_uri(image: Bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg(image)).decode()}"


templates = jinja2.Environment(loader=jinja2.PackageLoader("splatscout_ros", "viz"), autoescape=True)
templates.filters["data_uri"] = data_uri
templates.globals["generator"] = GENERATOR


def report_page(
    query: str, result: Mapping[str, Any], parts: Sequence[Part], trace: Sequence[Progress], scene: Cloud | None
) -> str:
    return templates.get_template("report.html").render(
        query=query,
        result=result,
        parts=[(entry, part_image(part)) for entry, part in zip(result["parts"], parts, strict=True)],
        plan=plan_image(scene, parts) if scene else None,
        trace=trace,
    )
