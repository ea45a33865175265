"""The demo with RViz. The node stays up afterwards, for more goals."""

from ament_index_python import has_resource
from launch.actions import DeclareLaunchArgument, LogInfo, SetEnvironmentVariable, Shutdown
from launch.conditions import IfCondition
from launch.logging import launch_config
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription
from splatscout_ros.ros import demo

PRIVATE_TF = [("/tf", "/splatscout_demo/tf"), ("/tf_static", "/splatscout_demo/tf_static")]
"""Keeps the bag's transforms out of the TF tree of a robot on the same machine."""


def rviz(config: PathJoinSubstitution) -> Node | LogInfo:
    """RViz if it is wanted, or a note if it is wanted and not installed."""
    wanted = IfCondition(LaunchConfiguration("rviz"))
    if not has_resource("packages", "rviz2"):
        return LogInfo(msg="rviz2 is not installed, so the demo runs without it.", condition=wanted)
    return Node(package="rviz2", executable="rviz2", arguments=["-d", config], remappings=PRIVATE_TF, condition=wanted)


def generate_launch_description() -> LaunchDescription:
    config = PathJoinSubstitution([FindPackageShare("splatscout_ros"), "config"])
    bag, query, parameters = map(LaunchConfiguration, ("bag", "query", "params_file"))
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", default_value=str(demo.BAG), description="The rosbag2 to replay."),
            DeclareLaunchArgument("query", default_value=demo.QUERY, description="What to find."),
            DeclareLaunchArgument("rviz", default_value="true", description="Open RViz, if it is installed."),
            DeclareLaunchArgument(
                "params_file",
                default_value=PathJoinSubstitution([config, "splatscout.yaml"]),
                description="The node's settings.",
            ),
            *(SetEnvironmentVariable(name, value) for name, value in demo.loopback_only().items()),
            # First, because launch leaves running the processes that it has just started if a later action raises.
            rviz(PathJoinSubstitution([config, "splatscout.rviz"])),
            Node(
                package="splatscout_ros",
                executable="splatscout",
                exec_name="node",
                arguments=["node", "--config", parameters, *demo.NODE_OVERRIDES],
                remappings=PRIVATE_TF,
                output="screen",
                on_exit=Shutdown(),
            ),
            Node(
                package="splatscout_ros",
                executable="splatscout",
                exec_name="demo",
                arguments=["demo", "--attach", "--bag", bag, "-o", f"{launch_config.log_dir}/demo", "--", query],
                remappings=PRIVATE_TF,
                output="screen",
            ),
        ]
    )
