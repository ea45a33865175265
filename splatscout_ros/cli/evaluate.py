"""`splatscout eval`."""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from splatscout_ros.cli.common import (
    ConfigOption,
    JsonOption,
    SetOption,
    emit,
    load_settings,
    progress_bar,
    stderr,
)
from splatscout_ros.errors import BadInputError, printable

if TYPE_CHECKING:
    from splatscout_ros.evaluation.record import Record

app = typer.Typer()

BenchmarkName = Literal[
    "partref",
    "partref-boxes",
    "lounge",
    "sentences",
    "ref-lerf",
    "gr-lerf",
    "causal-lerf",
    "gr-scannet",
    "causal-scannet",
]


class Lifter(Enum):
    OURS = "ours"
    PAPER = "paper"
    PAPER_THOROUGH = "paper-thorough"


class Baseline(Enum):
    ONE_FRAME = "one-frame"


class Tools(Enum):
    OURS = "ours"
    PAPER = "paper"


class Ablation(Enum):
    NONE = "none"
    ONE_LOOK = "one-look"
    NO_EXPLORATION = "no-exploration"
    NO_SEGMENTATION_FEEDBACK = "no-segmentation-feedback"
    NO_LIFTING_FEEDBACK = "no-lifting-feedback"


@app.command("eval")
def evaluate(
    benchmark: Annotated[BenchmarkName, typer.Argument(help="The layout and protocol; see docs/evaluation.md.")],
    scenes: Annotated[Path, typer.Option(metavar="DIR", help="The dataset's root.")],
    labels: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The benchmark's labels. `sentences` finds them in each capture.")
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Results, and what lets a run resume.")
    ] = Path("out/eval"),
    stream: Annotated[Literal["dslr", "iphone"] | None, typer.Option(help="The camera of ScanNet++ scenes.")] = None,
    scene: Annotated[list[str] | None, typer.Option(metavar="ID", help="Only this scene. Repeatable.")] = None,
    query: Annotated[list[str] | None, typer.Option(metavar="QID", help="Only this query. Repeatable.")] = None,
    maps: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Use each <scene>.map here; build and keep the others here.")
    ] = None,
    splat: Annotated[str, typer.Option(metavar="FILE", help="Trained Gaussians; {scene} stands for the id.")] = "",
    oracle: Annotated[
        Literal["boxes", "masks"] | None,
        typer.Option(help="True boxes in place of the VLM; also true masks for SAM's."),
    ] = None,
    lifter: Annotated[list[Lifter] | None, typer.Option(help="Repeat to compare.")] = None,
    baseline: Annotated[list[Baseline] | None, typer.Option(help="Add one frame, one box, SAM and its depth.")] = None,
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A chat model. Repeat to compare.")] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="Its OpenAI-compatible server.")] = None,
    tools: Annotated[list[Tools] | None, typer.Option(help="The chat policy's tools. Repeat to compare.")] = None,
    ablate: Annotated[list[Ablation] | None, typer.Option(help="Part of the loop to leave out. Repeatable.")] = None,
    answers: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Score these answers, and ground nothing. Repeatable.")
    ] = None,
    config: ConfigOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a benchmark."""
    from splatscout_ros.evaluation.answers_file import read_answers
    from splatscout_ros.evaluation.benchmarks import BENCHMARKS
    from splatscout_ros.evaluation.case import Sources
    from splatscout_ros.evaluation.lineup import recipes
    from splatscout_ros.evaluation.maps import MapSource
    from splatscout_ros.evaluation.report.table import tables
    from splatscout_ros.evaluation.runner import Contestant, Evaluation
    from splatscout_ros.evaluation.variants import Bench, Variant
    from splatscout_ros.grounding.toolkit import Toolkit

    if answers and any([oracle, lifter, baseline, model, tools, ablate]):
        raise BadInputError("--answers grounds nothing, so it cannot go with options that choose how to ground")
    if not labels and benchmark != "sentences":
        raise BadInputError(f"{benchmark} needs --labels")
    if oracle and model:
        raise BadInputError("--oracle takes the place of the VLM, so it cannot go with --model")
    chosen, settings = BENCHMARKS[benchmark], load_settings(config, assignments, {"vlm.base_url": base_url})
    models = model or ([settings.vlm.model] if settings.vlm.model and not oracle else [])
    lineup = recipes(chosen, oracle, _names(lifter), models, _names(tools), _names(ablate), _names(baseline))
    bench = Bench(settings, Toolkit(settings))
    contestants: list[Contestant] = [*read_answers(answers or [], chosen)] or [Variant(r, bench) for r in lineup]
    result = Evaluation(
        chosen,
        Sources(scenes, labels or scenes, stream),
        contestants,
        settings,
        bench.tools,
        output,
        MapSource(maps or output / "kept" / "maps", splat, progress_bar),
        scene or (),
        query or (),
        oracle,
        _show,
    ).run()
    lines = [*tables(result).split("\n"), "", f"Report: {result['report']}"]
    emit(result, "\n".join(map(printable, lines)), as_json)


def _names(choices: list[Lifter] | list[Baseline] | list[Tools] | list[Ablation] | None) -> list[str]:
    return [choice.value for choice in choices or []]


def _show(record: "Record") -> None:
    iou = "  -  " if record.iou is None else f"{record.iou:.3f}"
    failure = "" if record.succeeded else f" [{record.error}]"
    stderr.print(printable(f"{iou}  {record.variant:<14}  {record.qid}  {record.text}{failure}"))
