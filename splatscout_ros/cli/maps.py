"""`splatscout map` and `splatscout export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from splatscout_ros.cli.common import ConfigOption, JsonOption, SetOption, emit, load_settings, progress_bar, stderr
from splatscout_ros.errors import BadInputError

app = typer.Typer()


@app.command("map")
def build_map(
    source: Annotated[
        Path, typer.Argument(help="A bag, or a ScanNet++, transforms.json, COLMAP, TUM or ScanNet folder.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MAP", help="The map file to write.")],
    splat: Annotated[Path | None, typer.Option(metavar="FILE", help="Adopt these trained Gaussians.")] = None,
    splat_transform: Annotated[
        Path | None, typer.Option(metavar="FILE", help="nerfstudio's dataparser_transforms.json for the splat.")
    ] = None,
    keep_all_frames: Annotated[
        bool, typer.Option("--keep-all-frames", help="Make every frame a keyframe, named by its image's stem.")
    ] = False,
    stream: Annotated[Literal["dslr", "iphone"] | None, typer.Option(help="The camera of a ScanNet++ scene.")] = None,
    config: ConfigOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Build a map from a capture."""
    from splatscout_ros.captures import open_capture
    from splatscout_ros.geometry.frame import Frame
    from splatscout_ros.mapping.store import check_target
    from splatscout_ros.scout import Scout
    from splatscout_ros.splats.placement import read_placed_splat

    if splat_transform and not splat:
        raise BadInputError("--splat-transform goes with --splat")
    settings = load_settings(config, assignments, {"map.keep_all_frames": keep_all_frames or None})
    capture, scout, notes = open_capture(source, settings.sensor, stream), Scout(settings), []
    check_target(output)
    items = progress_bar(capture, "Mapping", capture.count)
    if splat:
        trained = read_placed_splat(splat, splat_transform)
        scout.adopt(trained.gaussians, (item for item in items if isinstance(item, Frame)))
        notes += trained.notes
    else:
        for item in items:
            scout.add(item)
    snapshot, notes = scout.snapshot(), [*capture.notes, *notes]
    if not snapshot.size:
        limits = f"{settings.map.min_range:g} to {settings.map.max_range:g} m (map.min_range, map.max_range)"
        raise BadInputError(f"{source} has no depth from {limits}, so the map would be empty")
    scout.save(output)
    for note in notes:
        stderr.print(note)
    result = {"map": str(output), "gaussians": snapshot.size, "keyframes": len(snapshot.keyframes), "notes": notes}
    text = f"Wrote {output}: {snapshot.size:,} Gaussians, {len(snapshot.keyframes)} keyframes"
    emit(result | {"depth_from_mesh": capture.depth_from_mesh}, text, as_json)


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
    from splatscout_ros.splats.files import write_splat

    load_settings(config, None)
    if output.suffix.lower() != ".ply":
        raise BadInputError(f"{output}: the export is a PLY file, so its name should end in .ply")
    if output.exists() and not force:
        raise BadInputError(f"{output} exists; --force replaces it")
    gaussians = load_map(map_file).gaussians
    output.parent.mkdir(parents=True, exist_ok=True)
    write_splat(gaussians, output)
    emit({"file": str(output), "gaussians": len(gaussians)}, f"Wrote {output}: {len(gaussians):,} Gaussians", as_json)
