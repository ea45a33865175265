"""Takes the map's answers to a caller's TF frame, and a caller's region to the map."""

from collections.abc import Sequence

from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Header

from splatscout_msgs import msg
from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import NANOSECONDS
from splatscout_ros.grounding.goal import Volume
from splatscout_ros.perception.part import Part
from splatscout_ros.ros.conversions import header_message, nanoseconds, part_message, pose_message, volume_from
from splatscout_ros.ros.limits import thinned
from splatscout_ros.ros.server.feed import Feed
from splatscout_ros.scout import Scout
from splatscout_ros.sensors.tf import frame_name
from splatscout_ros.settings import Settings


class Frames:
    """An empty frame's name means the map's. Each method raises TF_ERROR if a transform is missing or old."""

    def __init__(self, scout: Scout, feed: Feed, settings: Settings) -> None:
        self._scout, self._feed, self._settings = scout, feed, settings.node
        self.map_frame = settings.sensor.map_frame

    def locate(self, target_frame: str) -> tuple[Floats, int]:
        """TF's latest (4, 4) `target_from_map`, and its stamp."""
        feed, map_frame = self._feed, self.map_frame
        target_from_map, stamp = feed.stream.locate(target_frame or map_frame)
        now, heard = feed.now(), feed.stream.tf.last_news(target_frame or map_frame, map_frame)
        # Stamps are compared only with stamps, since a bag may be played on the wall clock.
        age = 0 if heard is None else max(feed.newest_stamp - stamp, now - heard) / NANOSECONDS
        if age > self._settings.max_tf_age:
            cause = f"the transform from '{map_frame}' to '{target_frame}' is {age:.1f} s old"
            raise GoalError(Code.TF_ERROR, f"{cause}, which is more than node.max_tf_age")
        return target_from_map, stamp or now

    def robot(self) -> Floats | None:
        """Its (4, 4) pose in the map, or None."""
        try:
            return pose.invert(self.locate(self._settings.robot_frame)[0])
        except GoalError:
            return None

    def from_map(self, target_frame: str, stamp: int | None = None) -> tuple[Floats, Header]:
        """The (4, 4) transform for what is mapped, and the header that goes with it. No `stamp` means the latest.

        It reaches the robot's own frames by the registered pose, which is more exact than the localiser's.
        """
        target_frame, stream = target_frame or self.map_frame, self._feed.stream
        found = stream.tf.lookup(target_frame, self.map_frame, stamp) if stamp else self.locate(target_frame)
        if frame_name(target_frame) != frame_name(self.map_frame):
            if (robot := self._scout.localization()).is_lost:
                raise GoalError(Code.TF_ERROR, f"the map is known only in '{self.map_frame}': {robot.fault}")
            if robot.has_odometry and (by_odometry := stream.from_odom(target_frame, stamp)):
                odom_from_map = pose.invert(self._scout.snapshot().frame_from_world @ robot.mapped)
                found = by_odometry[0] @ odom_from_map, by_odometry[1] or found[1]
        return found[0], header_message(target_frame, found[1])

    def parts(self, parts: Sequence[Part], target_frame: str) -> list[msg.Part]:
        """Messages in `target_frame`, as it lies now, thinned to fit one result."""
        if not parts:
            return []
        target_from_map, header = self.from_map(target_frame)
        motions = [target_from_map] * len(parts)
        by_odometry = [part.odom_from_frame for part in parts if part.odom_from_frame is not None]
        if len(by_odometry) == len(parts) and (found := self._feed.stream.from_odom(header.frame_id)):
            motions = [found[0] @ each for each in by_odometry]
            header = header_message(header.frame_id, found[1]) if found[1] else header
        limit = self._settings.max_result_points // len(parts)
        return [
            part_message(thinned(part, limit).transformed(each), header)
            for part, each in zip(parts, motions, strict=True)
        ]

    def views(self, views: Sequence[Floats], target_frame: str) -> list[PoseStamped]:
        if not views:
            return []
        target_from_map, header = self.from_map(target_frame)
        return [PoseStamped(header=header, pose=pose_message(target_from_map @ view)) for view in views]

    def volume(self, region: msg.Region) -> Volume | None:
        """In the map's frame. None if the goal left it unset."""
        if (volume := volume_from(region)) is None:
            return None
        frame_from_map = self.from_map(region.header.frame_id, nanoseconds(region.header.stamp) or None)[0]
        return Volume(pose.invert(frame_from_map) @ volume.pose, volume.size)
