"""Asks a running node for the frame of its map."""

from rclpy.parameter_client import AsyncParameterClient

from splatscout_ros.ros.session import Session


def map_frame_of(session: Session, node: str, wait: float) -> str:
    """`sensor.map_frame` of the node with that full name. Empty if it does not answer within `wait` seconds."""
    parameters = AsyncParameterClient(session.node, "/" + node.lstrip("/"))
    if not session.spin_until(parameters.services_are_ready, wait):
        return ""
    reply = parameters.get_parameters(["sensor.map_frame"])
    return reply.result().values[0].string_value if session.spin_until(reply.done, wait) else ""
