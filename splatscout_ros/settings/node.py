"""Settings that only the ROS node uses."""

from splatscout_ros.settings.section import Section


class NodeSettings(Section):
    autostart: bool = True
    """Configure and activate at start, with no lifecycle manager."""
