"""Checks of the camera's topics, their QoS and TF."""

import re
from collections.abc import Iterator, Sequence

from splatscout_ros.doctor.finding import Finding
from splatscout_ros.doctor.poses import check_frames, pose_findings
from splatscout_ros.errors import SplatScoutError
from splatscout_ros.settings import Settings

ABOUT_TF = re.compile(r"\bTF\b|transform")
TOPICS_FIX = "start the camera on this ROS_DOMAIN_ID and name its topics (docs/cameras.md), or pass --no-ros"
TF_FIX = "publish a TF chain from sensor.map_frame to the camera's optical frame, on the images' clock"


def check_graph(settings: Settings, node: str, seconds: float, ros_args: Sequence[str]) -> Iterator[Finding]:
    """Ask the node with the full name `node` if it runs, and otherwise listen as it would."""
    try:
        from splatscout_ros.ros.survey import survey
    except SplatScoutError as error:
        yield Finding("ros", "warning", "ROS 2 is missing, so only the commands that need no node work", str(error))
        return
    seen = survey(settings, node, seconds, ros_args)
    if seen.state not in ("", "active"):
        fix = "wait for its models to load" if seen.state == "configuring" else "configure and activate it"
        yield Finding("ros", "fault", f"{node} is {seen.state}, so it takes no images or goals", fix)
        return
    if seen.state:
        yield Finding("ros", "ok", f"{node} is active, and what follows is its own report")
    else:
        yield Finding("ros", "ok", f"{node} is not running, so the doctor listened in its place for {seconds:g} s")
    if seen.paused:
        yield Finding("topics", "warning", "mapping is paused", f"call {node}/pause_mapping with false")
    yield from _frames(seen.problems, seen.received, seen.posed)
    yield from check_frames(seen.frames, settings) if seen.frames else pose_findings(seen.misfit, seen.calibration)
    for topic in seen.best_effort:
        fix = "make the driver publish reliably, or lower the images' size"
        yield Finding("qos", "warning", f"{topic} is best effort, which loses most large images", fix)
    for publisher in seen.volatile_static:
        detail = f"{publisher} publishes /tf_static with a QoS that no TF listener can hear"
        yield Finding("qos", "fault", detail, "publish it reliable and transient-local; in a bag, override its QoS")
    if seen.received and not seen.best_effort and not seen.volatile_static:
        yield Finding("qos", "ok", "the images are published reliably")


def _frames(problems: Sequence[str], received: int, posed: int) -> Iterator[Finding]:
    about_tf = [problem for problem in problems if ABOUT_TF.search(problem)]
    if others := [problem for problem in problems if problem not in about_tf]:
        yield from (Finding("topics", "fault", problem, TOPICS_FIX) for problem in others)
    elif received:
        yield Finding("topics", "ok", f"{received} colour images have arrived")
    else:
        yield Finding("topics", "fault", "no image has arrived", TOPICS_FIX)
    if about_tf:
        yield from (Finding("tf", "fault", problem, TF_FIX) for problem in about_tf)
    elif posed:
        yield Finding("tf", "ok", f"{posed} frames have found their pose")
    else:
        yield Finding("tf", "warning", "not checked, since no whole frame has arrived", "mend the topics first")
