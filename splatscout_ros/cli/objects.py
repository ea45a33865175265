"""`splatscout objects`."""

from pathlib import Path
from typing import Annotated

import typer

from splatscout_ros.cli.common import ConfigOption, JsonOption, describe_object, emit, load_settings
from splatscout_ros.cli.robot import NODE, WAIT
from splatscout_ros.errors import printable

app = typer.Typer()


@app.command()
def objects(
    map_file: Annotated[Path | None, typer.Argument(metavar="[MAP]", help="The default is a running node's.")] = None,
    node_name: Annotated[str, typer.Option("--node", help="The node's full name.")] = NODE,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the objects that a map remembers."""
    from splatscout_ros.geometry import pose

    settings = load_settings(config, None)
    if map_file:
        from splatscout_ros.scout import Scout

        known = Scout.open(map_file, settings).objects()
    else:
        from splatscout_ros.ros.client import Client

        with Client(node_name, WAIT) as client:
            known = client.objects()
    entries = [
        {"id": each.id, "parent_id": each.parent_id, "names": each.names, **pose.summary(each.pose)}
        | {"size": each.size.tolist(), "joint": each.joint.summary()}
        for each in known
    ]
    lines = [printable(describe_object(entry)) for entry in entries]
    emit({"objects": entries}, "\n".join(lines) or "No objects are known.", as_json)
