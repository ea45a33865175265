"""Names and QoS profiles that the node and its clients share. `~` stands for the node's name."""

from rclpy.qos import DurabilityPolicy, QoSProfile

ACTION = "ground_part"
MAP_CLOUD = "~/map_cloud"
PART_CLOUD = "~/part_cloud"
MARKERS = "~/markers"
OBSERVATION = "~/observation"
CLICKED_POINT = "/clicked_point"
DIAGNOSTICS = "/diagnostics"
HARDWARE_ID = "splatscout"
"""Marks the node's status on /diagnostics, whatever the node is named."""
TF = "/tf"
TF_STATIC = "/tf_static"
FALLBACKS = {"robot_description": "/robot_description", "mapPath": "/rtabmap/mapPath"}
"""Where robot_state_publisher and RTAB-Map's launch file publish these, if not in the node's namespace."""

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STATIC_TRANSFORMS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
RELIABLE = QoSProfile(depth=30)
"""Reliable and volatile, which are rclpy's defaults."""
REQUESTS = QoSProfile(depth=1000)
"""For services. With the default of 10, the rest of a burst of requests is dropped, and never answered."""
