"""`splatscout bag`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from splatscout_ros.cli.common import ConfigOption, JsonOption, SetOption, emit, load_settings, progress_bar, read_ahead

app = typer.Typer()

SourceArgument = Annotated[
    Path,
    typer.Argument(
        metavar="SOURCE", help="A bag, or a ScanNet++, transforms.json, COLMAP, TUM RGB-D or ScanNet folder."
    ),
]
StreamOption = Annotated[
    Literal["dslr", "iphone"] | None,
    typer.Option("--stream", help="The camera of a ScanNet++ scene. The default is iphone, if it has depth."),
]


@app.command()
def bag(
    source: SourceArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="BAG", help="The bag folder, which must be new.")],
    stream: StreamOption = None,
    raw: Annotated[bool, typer.Option("--raw", help="Write raw images, not JPEG colour and PNG depth.")] = False,
    config: ConfigOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write any capture as a rosbag2."""
    from splatscout_ros.captures import open_capture
    from splatscout_ros.captures.bags.writer import write_bag

    settings = load_settings(config, assignments).sensor
    capture = open_capture(source, settings, stream)
    items = progress_bar(read_ahead(capture), "Writing", capture.count)
    count = write_bag(items, output, raw, map_frame=settings.map_frame)
    lines = [f"Wrote {count} frames to {output}", *capture.notes]
    if capture.depth_from_mesh:
        lines.append("Their depth was cast from the ground-truth mesh.")
    result = {"bag": str(output), "frames": count, "depth_from_mesh": capture.depth_from_mesh, "notes": capture.notes}
    emit(result, "\n".join(lines), as_json)
