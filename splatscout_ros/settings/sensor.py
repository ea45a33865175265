"""Settings of the path from camera messages to frames."""

from splatscout_ros.settings.section import Section


class SensorSettings(Section):
    map_frame: str = "map"
    """The fixed TF frame in which the map is kept. Its +Z should point up."""
