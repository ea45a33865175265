"""`splatscout map` and `splatscout export`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.progress import Progress

from splatscout_ros.atomic import owning
from splatscout_ros.cli.common import (
    ConfigOption,
    JsonOption,
    SetOption,
    emit,
    load_settings,
    progress_bar,
    read_ahead,
    stderr,
)
from splatscout_ros.errors import BadInputError

if TYPE_CHECKING:
    from splatscout_ros.captures import Capture
    from splatscout_ros.scout import Scout

LONGEST_REFINEMENT = 86_400  # seconds
TRAINED_NOTE = "a trained map holds no measured depth, so a part's box may be centimetres off along the line of sight"

app = typer.Typer()


@app.command("map")
def build_map(
    context: typer.Context,
    source: Annotated[
        Path, typer.Argument(help="A bag, or a ScanNet++, transforms.json, COLMAP, TUM or ScanNet folder.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MAP", help="The map file to write.")],
    force: Annotated[bool, typer.Option("--force", help="Replace MAP if it exists.")] = False,
    splat: Annotated[Path | None, typer.Option(metavar="FILE", help="Adopt these trained Gaussians.")] = None,
    splat_transform: Annotated[
        Path | None, typer.Option(metavar="FILE", help="nerfstudio's dataparser_transforms.json for the splat.")
    ] = None,
    keep_all_frames: Annotated[
        bool, typer.Option("--keep-all-frames", help="Make every frame a keyframe, named by its image's stem.")
    ] = False,
    stream: Annotated[Literal["dslr", "iphone"] | None, typer.Option(help="The camera of a ScanNet++ scene.")] = None,
    train: Annotated[
        bool, typer.Option("--train", help="Train from a ScanNet++ mesh's vertices, in place of fusing. Needs a GPU.")
    ] = False,
    refine: Annotated[
        float, typer.Option(metavar="SECONDS", help="Then fit the map to its keyframes for so long. Needs a GPU.")
    ] = 0.0,
    index: Annotated[
        bool, typer.Option(help="Index the keyframes for the embedded policy now, and not in the first goal.")
    ] = True,
    config: ConfigOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Build a map from a capture."""
    if splat_transform and not splat:
        raise BadInputError("--splat-transform goes with --splat")
    if train and splat:
        raise BadInputError("give --train or --splat, not both")
    if not 0 <= refine <= LONGEST_REFINEMENT:
        raise BadInputError(f"--refine takes 0 to {LONGEST_REFINEMENT} seconds")
    settings = load_settings(config, assignments, {"map.keep_all_frames": keep_all_frames or None})
    from splatscout_ros.captures import open_capture

    capture = open_capture(source, settings.sensor, stream)
    rest = iter(capture)
    first = next(rest)  # before the mapper is imported, so that bad input is refused at once
    from splatscout_ros.captures.upright import upright_from_source
    from splatscout_ros.geometry.frame import Frame
    from splatscout_ros.mapping.store import check_target
    from splatscout_ros.scout import Scout
    from splatscout_ros.splats.backends import require_cuda
    from splatscout_ros.splats.io.placement import read_placed_splat

    scout, notes = Scout(settings), []
    check_target(output)
    context.with_resource(owning(output))
    if output.exists() and not force:
        raise BadInputError(f"{output} exists; --force replaces it")
    if refine:
        require_cuda(settings.compute.device, "--refine")
    items = progress_bar(chain([first], read_ahead(rest)), "Mapping", capture.count)
    if splat:
        trained = read_placed_splat(splat, splat_transform, capture.world_from_original)
        gaussians = trained.gaussians
        if settings.sensor.up_axis:
            gaussians = gaussians.transformed(upright_from_source(settings.sensor.up_axis))
        scout.adopt(gaussians, (item for item in items if isinstance(item, Frame)))
        notes += trained.notes
    elif train or (isinstance(first, Frame) and first.depth is None):
        notes += _train(
            scout, capture, "--train" if train else f"{source} has no depth: give --splat FILE, or train, which"
        )
    else:
        for item in items:
            scout.add(item)
    if not scout.snapshot().size:
        limits = f"{settings.map.min_range:g} to {settings.map.max_range:g} m (map.min_range, map.max_range)"
        raise BadInputError(f"{source} has no depth from {limits}, so the map would be empty; check sensor.depth_scale")
    if refine:
        with _showing_share("Refining") as show:
            scout.refine(refine, show)
    snapshot, notes = scout.snapshot(), [*capture.notes, *scout.registration().faults, *notes]
    scout.save(output, force)
    if index and not settings.vlm.is_chat:
        try:
            with _showing_share("Indexing") as show:
                scout.index(show)
                show(1)
        except BadInputError as error:
            notes.append(f"the map is whole, but its first goal will have to index it: {error}")
        else:
            scout.save(output)
    for note in notes:
        stderr.print(note)
    result = {"map": str(output), "gaussians": snapshot.size, "keyframes": len(snapshot.keyframes), "notes": notes}
    text = f"Wrote {output}: {snapshot.size:,} Gaussians, {len(snapshot.keyframes)} keyframes"
    emit(result | {"depth_from_mesh": capture.depth_from_mesh}, text, as_json)


def _train(scout: "Scout", capture: "Capture", why: str) -> list[str]:
    """Make the map by training from the capture's mesh vertices or COLMAP points. Returns notes."""
    from splatscout_ros.captures.folders.colmap import find_model
    from splatscout_ros.captures.scannetpp import ScanNetPPScene
    from splatscout_ros.captures.upright import upright_from_source
    from splatscout_ros.geometry import pose
    from splatscout_ros.geometry.frame import Frame
    from splatscout_ros.mapping.photometric.seeds import colmap_points, train_from_points
    from splatscout_ros.mapping.photometric.training import TrainingBudget
    from splatscout_ros.splats.backends import require_cuda

    def frames() -> Iterator[Frame]:
        return (item for item in capture if isinstance(item, Frame))

    model, settings, notes = find_model(capture.source), scout.settings, [TRAINED_NOTE]
    if not (capture.depth_from_mesh or model):
        raise BadInputError(f"{why} needs a COLMAP model or a ScanNet++ mesh to start from, and there is none")
    require_cuda(settings.compute.device, why)
    if model and not capture.depth_from_mesh:
        points, colors = colmap_points(model)
        notes.append("the map is in the COLMAP model's units and axes: parts are in metres only if the model is")
    else:
        mesh = ScanNetPPScene(capture.source.parent).mesh
        points, colors = mesh.vertices, mesh.colors
    points = pose.apply(upright_from_source(settings.sensor.up_axis), points)
    with _showing_share("Training") as show:
        budget = TrainingBudget(settings.training.seconds, settings.map.max_gaussians, show)
        gaussians = train_from_points(points, colors, frames(), budget)
    scout.adopt(gaussians, progress_bar(frames(), "Choosing keyframes", capture.count))
    return notes


@contextmanager
def _showing_share(description: str) -> Iterator[Callable[[float], None]]:
    """A progress bar, and the function that sets it, from 0 to 1."""
    with Progress(console=stderr) as bar:
        task = bar.add_task(description, total=1)
        yield lambda share: bar.update(task, completed=share)


@app.command()
def export(
    map_file: Annotated[Path, typer.Argument(metavar="MAP")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.ply")],
    force: Annotated[bool, typer.Option("--force", help="Replace FILE.ply if it exists.")] = False,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a map's Gaussians as a standard splat PLY, in the map frame."""
    from splatscout_ros.mapping.store import load_map
    from splatscout_ros.splats.io.files import write_splat

    load_settings(config, None)
    if output.suffix.lower() != ".ply":
        raise BadInputError(f"{output}: the export is a PLY file, so its name should end in .ply")
    if output.exists() and not force:
        raise BadInputError(f"{output} exists; --force replaces it")
    gaussians = (snapshot := load_map(map_file)).gaussians
    if any(snapshot.origin):
        gaussians = gaussians.transformed(snapshot.frame_from_world)
    write_splat(gaussians, output)
    emit({"file": str(output), "gaussians": len(gaussians)}, f"Wrote {output}: {len(gaussians):,} Gaussians", as_json)
