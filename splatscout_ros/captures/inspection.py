"""The one check of every capture: each frame passes the gate, the frames agree, and up is up."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from splatscout_ros.captures.agreement import Pair, Pairing, disagreement
from splatscout_ros.captures.capture import MapShift, Notes, UnusableFrameError
from splatscout_ros.captures.gate import check_frame
from splatscout_ros.captures.upright import other_up_axis, upright_from_source
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.settings.sensor import SensorSettings

MOST_PAIRS = 48
"""Kept, evenly from the whole capture. The first so many are judged at once, so that a long capture fails early."""


def inspected(
    source: Path, settings: SensorSettings, items: Iterable[Frame | MapShift], notes: Notes
) -> Iterator[Frame | MapShift]:
    """The usable items, with `sensor.up_axis` turned to +Z. Raises BadInputError if they would make a wrong map."""
    turn, pairing = upright_from_source(settings.up_axis), Pairing()
    pairs: list[Pair] = []
    count, stride = 0, 1
    for item in items:
        if isinstance(item, MapShift):
            pairing.forget()
            yield MapShift(turn @ item.new_from_old @ pose.invert(turn))
            continue
        try:
            check_frame(item, settings.max_pixels)
        except UnusableFrameError as error:
            notes.skip(error.reason, str(error))
            continue
        frame = replace(item, camera=item.camera.moved(turn))
        if (pair := pairing.add(frame)) and (count := count + 1) % stride == 0:
            pairs.append(pair)
        if len(pairs) == MOST_PAIRS:
            if stride == 1 and (fault := disagreement(pairs)) and fault.has_cause:
                raise BadInputError(f"{source}: {fault.message}")
            pairs, stride = pairs[1::2], 2 * stride
        yield frame
    if fault := disagreement(pairs):
        if fault.is_gross:
            raise BadInputError(f"{source}: {fault.message}")
        notes.warnings.append(fault.message)
    if not settings.up_axis and (axis := other_up_axis([view for view, _ in pairs])):
        raise BadInputError(
            f"{source}: its cameras and floors show that {axis} is up, and a map needs z up. "
            f"Set sensor.up_axis={axis} to turn it upright, or sensor.up_axis=z if z is up after all"
        )
