"""`splatscout doctor`."""

from dataclasses import asdict
from itertools import chain, groupby
from typing import Annotated

import typer

from splatscout_ros.cli.common import (
    EXIT_BAD_INPUT,
    ConfigOption,
    JsonOption,
    SetOption,
    emit,
    load_settings,
    printable,
    stderr,
)
from splatscout_ros.cli.robot import ROS_ARGS, RosCommand

app = typer.Typer()


@app.command(cls=RosCommand)
def doctor(
    context: typer.Context,
    ros: Annotated[bool, typer.Option(help="Check the camera's topics and TF too.")] = True,
    node_name: Annotated[str, typer.Option("--node", help="The node's full name.")] = "/splatscout",
    listen: Annotated[
        int, typer.Option(min=4, max=600, metavar="SECONDS", help="Time to listen for, if the node is not running.")
    ] = 6,
    config: ConfigOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what is wrong with the models, GPU, VLM, topics, QoS or TF, and the fix. Remappings go after --ros-args."""
    settings = load_settings(config, assignments)
    from splatscout_ros.doctor.graph import check_graph
    from splatscout_ros.doctor.machine import check_machine

    graph = check_graph(settings, node_name, listen, context.meta[ROS_ARGS]) if ros else ()
    with stderr.status("Checking"):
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
