"""`splatscout doctor`."""

from dataclasses import asdict
from itertools import chain, groupby
from pathlib import Path
from typing import Annotated

import typer

from splatscout_ros.cli.common import (
    EXIT_BAD_INPUT,
    ConfigOption,
    JsonOption,
    SetOption,
    emit,
    load_settings,
    stderr,
)
from splatscout_ros.cli.robot import ROS_ARGS, RosCommand
from splatscout_ros.errors import printable

app = typer.Typer()


@app.command(cls=RosCommand)
def doctor(
    context: typer.Context,
    capture: Annotated[
        Path | None, typer.Option(metavar="SOURCE", help="Check the poses of this bag or folder, in place of ROS.")
    ] = None,
    ros: Annotated[bool, typer.Option(help="Check the camera's topics and TF too.")] = True,
    node_name: Annotated[str, typer.Option("--node", help="The node's full name.")] = "/splatscout",
    listen: Annotated[
        int, typer.Option(min=4, max=600, metavar="SECONDS", help="Time to listen for, if the node is not running.")
    ] = 6,
    config: ConfigOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what is wrong with the models, GPU, VLM, topics, QoS, TF or poses, and the fix. Remap after --ros-args."""
    settings = load_settings(config, assignments)
    from splatscout_ros.captures import open_capture
    from splatscout_ros.doctor.graph import check_graph
    from splatscout_ros.doctor.machine import check_machine
    from splatscout_ros.doctor.poses import check_frames

    with stderr.status("Checking"):
        if capture:
            graph = check_frames(open_capture(capture, settings.sensor), settings)
        else:
            graph = check_graph(settings, node_name, listen, context.meta[ROS_ARGS]) if ros else iter(())
        findings = list(chain(check_machine(settings), graph))
    lines = []
    for fix, group in groupby(findings, lambda finding: finding.fix):
        lines += [f"{finding.level:<8} {finding.area:<7} {finding.detail}" for finding in group]
        if fix:
            lines.append(f"{'':<8} {'fix:':<7} {fix}")
    healthy = all(finding.level != "fault" for finding in findings)
    emit({"ok": healthy, "findings": list(map(asdict, findings))}, "\n".join(map(printable, lines)), as_json)
    if not healthy:
        raise typer.Exit(EXIT_BAD_INPUT)
