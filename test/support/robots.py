"""The messages of robot_state_publisher and of a SLAM system."""

from splatscout_ros.captures.bags import messages


def description(text):
    return _new("std_msgs/msg/String", text)


def link(name, geometry, kind="visual", origin=""):
    return f'<link name="{name}"><{kind}><origin {origin}/><geometry><{geometry}/></geometry></{kind}></link>'


def urdf(*links):
    return f'<?xml version="1.0" encoding="utf-8"?>\n<robot name="test">{"".join(links)}</robot>'


def path(stamp, poses, stamps=None, frame="map"):
    """A Path of (4, 4) poses. Without `stamps` they all have the header's, as RTAB-Map's do."""
    stamped = []
    for own, matrix in zip(stamps or [stamp] * len(poses), poses, strict=True):
        transform = messages.transform(own, frame, "", matrix).transforms[0]
        position = _new("geometry_msgs/msg/Point", *matrix[:3, 3])
        body = _new("geometry_msgs/msg/Pose", position, transform.transform.rotation)
        stamped.append(_new("geometry_msgs/msg/PoseStamped", transform.header, body))
    return _new("nav_msgs/msg/Path", messages.header(stamp, frame), stamped)


def _new(type_name, *values):
    return messages.TYPES.types[type_name](*values)
