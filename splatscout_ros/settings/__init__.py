"""Every setting, declared once. ROS parameters, `--set`, the YAML file and docs/settings.md derive from here."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from splatscout_ros.errors import BadInputError
from splatscout_ros.settings.gpu import TrainingSettings
from splatscout_ros.settings.gripper import GripperSettings
from splatscout_ros.settings.grounding import (
    ComputeSettings,
    EmbeddedSettings,
    GoalSettings,
    SegmenterSettings,
    VlmSettings,
)
from splatscout_ros.settings.mapping import MapSettings
from splatscout_ros.settings.node import NodeSettings
from splatscout_ros.settings.section import Section
from splatscout_ros.settings.sensor import SensorSettings
from splatscout_ros.settings.yaml_file import read_yaml

NODE_NAME = "splatscout"
ROS_OWN_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides")


class Settings(Section):
    """All the sections. A setting's full name is `section.field`."""

    sensor: SensorSettings = SensorSettings()
    map: MapSettings = MapSettings()
    goal: GoalSettings = GoalSettings()
    segmenter: SegmenterSettings = SegmenterSettings()
    embedded: EmbeddedSettings = EmbeddedSettings()
    vlm: VlmSettings = VlmSettings()
    gripper: GripperSettings = GripperSettings()
    compute: ComputeSettings = ComputeSettings()
    training: TrainingSettings = TrainingSettings()
    node: NodeSettings = NodeSettings()

    def declared(self) -> Iterator[tuple[str, FieldInfo, Any]]:
        """Each setting's full name, declaration and value."""
        for section_name, section in self:
            for name, value in section:
                yield f"{section_name}.{name}", type(section).model_fields[name], value

    def updated(self, values: Mapping[str, Any]) -> "Settings":
        """A validated copy with `values`, keyed by full name, in place of these."""
        known = [name for name, _, _ in self.declared()]
        sections = self.model_dump()
        for name, value in values.items():
            if name not in known:
                close = get_close_matches(name, known, n=1)
                raise BadInputError(f"unknown setting '{name}'" + (f"; did you mean '{close[0]}'?" if close else ""))
            section, field = name.split(".")
            sections[section][field] = value
        try:
            return Settings.model_validate(sections)
        except ValidationError as error:
            first = error.errors()[0]
            raise BadInputError(f"setting {'.'.join(map(str, first['loc']))}: {first['msg']}") from None

    @classmethod
    def from_file(cls, path: Path) -> "Settings":
        """Read a ROS parameter file, or a YAML file that holds the settings alone."""
        document = read_yaml(path) or {}
        if not isinstance(document, dict):
            raise BadInputError(f"{path} does not hold a mapping of settings")
        try:
            return cls().updated(_own_values(dict(flattened(document))))
        except BadInputError as error:
            raise BadInputError(f"{path}: {error}") from None


def flattened(tree: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value


def _own_values(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The entries meant for this node: a parameter file may serve several, each under `<node>.ros__parameters`."""
    values, others = {}, set()
    for key, value in flat.items():
        node, _, name = key.rpartition(".ros__parameters.")
        if node and node.replace(".", "/").rsplit("/")[-1] not in (NODE_NAME, "*", "**"):
            others.add(node)
        elif not name.startswith(ROS_OWN_PARAMETERS):
            values[name] = value
    if others and not values:
        raise BadInputError(f"it has parameters for {', '.join(sorted(others))}, but none for '{NODE_NAME}' or '/**'")
    return values
