"""The node alone, for a robot."""

from launch.actions import DeclareLaunchArgument
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node, SetParameter
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription

INPUTS = ("color/image", "color/camera_info", "depth/image", "depth/camera_info")


def generate_launch_description() -> LaunchDescription:
    default_parameters = PathJoinSubstitution([FindPackageShare("splatscout_ros"), "config", "splatscout.yaml"])
    arguments = {topic: topic.replace("/", "_") for topic in INPUTS}
    return LaunchDescription(
        [
            DeclareLaunchArgument("params_file", default_value=default_parameters, description="The node's settings."),
            DeclareLaunchArgument("namespace", default_value="", description="Of the node, its action and its inputs."),
            DeclareLaunchArgument("use_sim_time", default_value="false", description="Take the time from /clock."),
            *(
                DeclareLaunchArgument(name, default_value=topic, description=f"The topic that {topic} is remapped to.")
                for topic, name in arguments.items()
            ),
            SetParameter("use_sim_time", True, condition=IfCondition(LaunchConfiguration("use_sim_time"))),
            Node(
                package="splatscout_ros",
                executable="splatscout",
                arguments=["node", "--config", LaunchConfiguration("params_file")],
                namespace=LaunchConfiguration("namespace"),
                remappings=[(topic, LaunchConfiguration(name)) for topic, name in arguments.items()],
                output="screen",
            ),
        ]
    )
