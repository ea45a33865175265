"""The settings as ROS parameters, validated before they apply."""

from collections.abc import Callable
from pathlib import Path

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from splatscout_ros.errors import BadInputError
from splatscout_ros.grounding import run
from splatscout_ros.settings import ROS_OWN_PARAMETERS, Settings, flattened
from splatscout_ros.settings.yaml_file import read_yaml

GOAL_LIMITS = run.LIMITS
"""The `goal` settings that are read for each goal. All other settings are read when the node is configured."""


class Parameters:
    """Holds the node's current `settings`. The node must have declared its overrides automatically."""

    def __init__(self, node: Node, defaults: Settings, is_configured: Callable[[], bool]) -> None:
        self._is_configured = is_configured
        overrides = _own(node.get_parameters(list(node.get_parameters_by_prefix(""))))
        self.settings = defaults.updated(overrides)
        for name in overrides:
            node.undeclare_parameter(name)
        plain = self.settings.model_dump(mode="json")
        for name, field, _ in self.settings.declared():
            section, key = name.split(".")
            # Dynamic typing leaves the checking to the settings, which take `timeout: 30` for 30.0.
            descriptor = ParameterDescriptor(description=field.description or "", dynamic_typing=True)
            node.declare_parameter(name, plain[section][key], descriptor, ignore_override=True)
        node.add_on_set_parameters_callback(self._apply)

    def _apply(self, parameters: list[Parameter]) -> SetParametersResult:
        values = _own(parameters)
        try:
            settings = self.settings.updated(values)
        except BadInputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        fixed = [name for name in values if name.removeprefix("goal.") not in GOAL_LIMITS]
        if fixed and settings != self.settings and self._is_configured():
            reason = f"{fixed[0]} is read when the node is configured: deactivate it and clean it up first"
            return SetParametersResult(successful=False, reason=reason)
        self.settings = settings
        return SetParametersResult(successful=True)


def clock_arguments(config: Path | None) -> list[str]:
    """ROS arguments for the `use_sim_time` of a valid `--config` file, which is rclpy's to read and not a setting."""
    flat = flattened(read_yaml(config) or {}) if config else ()
    simulated = any(name.rpartition(".")[2] == "use_sim_time" and value is True for name, value in flat)
    return ["--ros-args", "-p", "use_sim_time:=true"] if simulated else []


def _own(parameters: list[Parameter]) -> dict[str, object]:
    return {each.name: each.value for each in parameters if not each.name.startswith(ROS_OWN_PARAMETERS)}
