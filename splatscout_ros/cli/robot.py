"""The commands that speak ROS 2: `node`, `send`, `play` and `demo`."""

import math
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from splatscout_ros.cli.common import (
    ConfigOption,
    JsonOption,
    ObjectOption,
    QueryArgument,
    RegionOption,
    SetOption,
    emit,
    finish_goal,
    load_settings,
    parse_region,
    progress_bar,
    showing_progress,
    stderr,
)
from splatscout_ros.errors import BadInputError

if TYPE_CHECKING:
    from splatscout_ros.grounding.goal import Goal
    from splatscout_ros.ros.client import Client
    from splatscout_ros.ros.player import Player
    from splatscout_ros.settings import Settings

app = typer.Typer()

ROS_ARGS = "--ros-args"
NODE = "/splatscout"
WAIT = 10.0
"""Seconds for which the other side of a topic is awaited."""
ATTACH_WAIT = 120.0
"""Seconds allowed for a node that was launched at the same moment to appear."""


class RosCommand(TyperCommand):
    """Sets `--ros-args` and all that follows aside, in `context.meta`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        split = args.index(ROS_ARGS) if ROS_ARGS in args else len(args)
        ctx.meta[ROS_ARGS] = args[split:]
        return super().parse_args(ctx, args[:split])


@app.command(cls=RosCommand)
def node(context: typer.Context, config: ConfigOption = None, assignments: SetOption = None) -> None:
    """Run the node. Remappings and ROS parameters go after --ros-args."""
    settings = load_settings(config, assignments)
    from splatscout_ros.ros.server.parameters import clock_arguments
    from splatscout_ros.ros.server.process import run_node

    run_node(settings, [*clock_arguments(config), *context.meta[ROS_ARGS]])


@app.command()
def send(
    query: QueryArgument = "",
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write a report here.")] = None,
    target_frame: Annotated[str, typer.Option(help="The TF frame of the answer. The default is the map's.")] = "",
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="Time allowed for the goal.")] = None,
    object_id: ObjectOption = "",
    region: RegionOption = "",
    afresh: Annotated[bool, typer.Option("--afresh", help="Search even if the answer is remembered.")] = False,
    node_name: Annotated[str, typer.Option("--node", help="The node's full name.")] = NODE,
    wait: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="Time for the node to appear.")] = WAIT,
    config: ConfigOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Send a goal to a running node. Goal settings that are not given here are the node's."""
    settings = load_settings(config, assignments, {"goal.timeout": timeout})
    from splatscout_ros.ros.client import Client
    from splatscout_ros.viz.results import check_folder

    if output:
        check_folder(output)
    goal = replace(_goal(query, settings), object_id=object_id, region=parse_region(region), afresh=afresh)
    with Client(node_name, wait) as client:
        result = _ask(client, node_name, goal, target_frame, output)
    finish_goal(result, as_json)


@app.command(cls=RosCommand)
def play(
    context: typer.Context,
    bag: Annotated[Path, typer.Argument(help="A bag's folder or file.")],
    rate: Annotated[float, typer.Option(help="Speed, as a multiple of the recording's.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end, until Ctrl-C.")] = False,
    clock: Annotated[bool, typer.Option("--clock", help="Publish the bag's time on /clock.")] = False,
    wait: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Time for a subscriber to appear. 0 waits for nobody.")
    ] = WAIT,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Replay a bag over topics, no faster than a splatscout node can map it. Remappings go after --ros-args."""
    load_settings(config, None)
    if not 0 < rate < math.inf:
        raise BadInputError("--rate must be a number above 0")
    from splatscout_ros.ros.player import Player

    with Player(bag, clock, context.meta[ROS_ARGS]) as player:
        emit(*_replay(player, wait, rate, loop), as_json)


@app.command(cls=RosCommand)
def demo(
    context: typer.Context,
    query: Annotated[str | None, typer.Argument(help="What to find. The default is a part in the kitchen.")] = None,
    bag: Annotated[Path | None, typer.Option(help="A bag to replay in place of the kitchen.")] = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For the report.")] = Path("out/demo"),
    attach: Annotated[bool, typer.Option("--attach", help="Use a node that is already running.")] = False,
    config: ConfigOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start a node, replay a bag of a kitchen into it, and send it a goal. All traffic stays on this machine."""
    settings = load_settings(config, assignments)
    from splatscout_ros.ros import demo as setup
    from splatscout_ros.ros.client import Client
    from splatscout_ros.ros.player import Player
    from splatscout_ros.viz.results import check_folder

    check_folder(output)
    with ExitStack() as stack:
        if not attach:
            setup.isolate()
            arguments = [f"--set={each}" for each in assignments or []] + ([f"--config={config}"] if config else [])
            process = stack.enter_context(setup.node_process(arguments))
        with Player(bag or setup.BAG, ros_args=context.meta[ROS_ARGS]) as player:
            stderr.print("Waiting for the node to load its models. The first run downloads them and compiles kernels.")
            if not attach:
                player.spin_until(lambda: player.node_is_active or process.poll() is not None)
                if process.poll() is not None:  # It has said why.
                    raise BadInputError("the node could not start")
            stderr.print(_replay(player, ATTACH_WAIT if attach else WAIT)[1])
        goal = _goal(setup.QUERY if query is None else query, settings)
        stderr.print(f"Asking for {goal.query!r}")
        with Client() as client:
            result = _ask(client, NODE, goal, "", output)
    finish_goal(result, as_json)


def _goal(query: str, settings: "Settings") -> "Goal":
    """A limit left at its default is sent as zero, which leaves it to the node."""
    from splatscout_ros.grounding.goal import Goal
    from splatscout_ros.ros.server.parameters import GOAL_LIMITS

    return Goal(query, **settings.goal.model_dump(include=set(GOAL_LIMITS), exclude_defaults=True))


def _ask(client: "Client", node_name: str, goal: "Goal", target_frame: str, output: Path | None) -> dict[str, Any]:
    from splatscout_ros.ros.map_frame import map_frame_of
    from splatscout_ros.viz.results import result_values, write_results

    with showing_progress() as show:
        outcome = client.ground(goal, target_frame, show)
    frame_id = target_frame or map_frame_of(client, node_name, WAIT)
    if not output:
        return result_values(outcome, frame_id)
    scene = None if target_frame else client.map_cloud()
    return write_results(output, goal.query, outcome, frame_id, scene)


def _replay(player: "Player", wait: float, rate: float = 1.0, loop: bool = False) -> tuple[dict[str, Any], str]:
    """What was played and what the node made of it, as values and in words."""
    for note in player.notes:
        stderr.print(f"note: {note}")
    if wait and not player.await_subscribers(wait):
        stderr.print("note: nothing has subscribed to the bag's images; playing all the same")
    while True:
        played = sum(1 for _ in progress_bar(player.play(rate, paced=bool(wait)), "Playing", player.count))
        if not loop:
            break
    player.await_delivery(paced=bool(wait))
    values = player.status.values if player.status else {}
    lines = [f"Played {played} messages."]
    if "received" in values:
        drops = [f"{count} {name}" for name, count in values.items() if name.startswith("dropped")]
        summary = "The node has posed {posed} of {received} frames: {keyframes} keyframes, {gaussians} Gaussians."
        lines += [summary.format_map(values), *drops]
    return {"messages": played, "node": values}, "\n".join(lines)
