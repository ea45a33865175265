"""What the node publishes for people to look at, in the map's frame."""

import threading
from collections.abc import Sequence

from builtin_interfaces.msg import Time
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from splatscout_ros.geometry.arrays import Bytes
from splatscout_ros.grounding.goal import Outcome
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.objects.store import KnownObject
from splatscout_ros.ros import topics
from splatscout_ros.ros.conversions import cloud_message, header_message, image_message
from splatscout_ros.ros.markers import keyframe_markers, object_markers, outcome_markers
from splatscout_ros.splats.cloud import Cloud
from splatscout_ros.splats.gaussians import Gaussians

MOST_KEYFRAMES = 1000
"""The latest, which get a marker."""


class Display:
    """Safe to call from any thread. Clouds and markers have no stamp, so RViz places them with the latest TF."""

    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self._map_cloud = node.create_publisher(PointCloud2, topics.MAP_CLOUD, topics.LATCHED)
        self._part_cloud = node.create_publisher(PointCloud2, topics.PART_CLOUD, topics.LATCHED)
        self._markers = node.create_publisher(MarkerArray, topics.MARKERS, topics.LATCHED)
        self._observation = node.create_publisher(Image, topics.OBSERVATION, topics.RELIABLE)
        self._lock = threading.RLock()
        self._keyframe_markers: list[Marker] = []
        self._part_markers: list[Marker] = []
        self._object_markers: list[Marker] = []
        self._parts_map_id = ""
        self._shown = self._offered = ("", -1)
        self._observation_stamp = 0

    def show_map(self, snapshot: MapSnapshot, max_points: int) -> None:
        """Publish a changed map: at once if anyone is looking, or else when it has stopped changing."""
        version = snapshot.map_id, snapshot.revision
        settled, self._offered = version == self._offered, version
        if version == self._shown or not (settled or self._map_cloud.get_subscription_count()):
            return
        self._shown = version
        header = Header(frame_id=snapshot.frame_id)
        self._map_cloud.publish(cloud_message(Cloud.from_gaussians(snapshot.sample(max_points)), header))
        cameras = [
            keyframe.camera.moved(snapshot.frame_from_world) for keyframe in snapshot.keyframes[-MOST_KEYFRAMES:]
        ]
        markers = list(keyframe_markers(cameras, header))
        with self._lock:
            self._keyframe_markers = markers
            if snapshot.map_id == self._parts_map_id:
                self._publish_markers(header)
            else:
                self.show_outcome(None, snapshot)

    def show_objects(self, objects: Sequence[KnownObject], snapshot: MapSnapshot) -> None:
        header = Header(frame_id=snapshot.frame_id)
        markers = list(object_markers(objects, header))
        with self._lock:
            if markers != self._object_markers:
                self._object_markers = markers
                self._publish_markers(header)

    def show_outcome(self, outcome: Outcome | None, snapshot: MapSnapshot) -> None:
        """Show this, or nothing, in place of the last one."""
        header, parts = Header(frame_id=snapshot.frame_id), outcome.parts if outcome else ()
        markers = list(outcome_markers(outcome, header)) if outcome else []
        cloud = Cloud.concatenate([Cloud.from_gaussians(Gaussians.empty()), *(part.cloud for part in parts)])
        with self._lock:
            self._part_markers, self._parts_map_id = markers, snapshot.map_id
            self._part_cloud.publish(cloud_message(cloud, header))
            self._publish_markers(header)

    def show_observation(self, image: Bytes, frame_id: str) -> Time:
        """Publish an (H, W, 3) image, and return its stamp, which is unique even while ROS time stands still."""
        self._observation_stamp = max(self._clock.now().nanoseconds, self._observation_stamp + 1)
        header = header_message(frame_id, self._observation_stamp)
        self._observation.publish(image_message(image, header))
        return header.stamp

    def _publish_markers(self, header: Header) -> None:
        clear = Marker(header=header, action=Marker.DELETEALL)
        markers = [clear, *self._keyframe_markers, *self._object_markers, *self._part_markers]
        self._markers.publish(MarkerArray(markers=markers))
