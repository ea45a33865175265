"""The one check of every capture: each frame passes the gate, the frames agree, and up is up."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from splatscout_ros.captures.capture import Notes
from splatscout_ros.captures.upright import other_up_axis, upright_from_source
from splatscout_ros.errors import BadInputError, UnusableFrameError
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import Correction, Frame
from splatscout_ros.sensors.agreement import Pair, Pairing, View, disagreement, wrong_depth_unit
from splatscout_ros.sensors.gate import check_frame
from splatscout_ros.settings.sensor import SensorSettings

MOST_KEPT = 48
"""Views, and pairs of them. The first so many pairs are judged at once, so that a long capture fails early."""


class _Sample[T]:
    """At most MOST_KEPT items, evenly from all that were added."""

    def __init__(self) -> None:
        self.kept: list[T] = []
        self.count, self._stride = 0, 1

    def add(self, item: T) -> None:
        self.count += 1
        if self.count % self._stride == 0 and len(self.kept) == MOST_KEPT:
            self.kept, self._stride = self.kept[1::2], 2 * self._stride
        if self.count % self._stride == 0:
            self.kept.append(item)


def _view(frame: Frame, depth: Floats, pair: Pair | None) -> View:
    """With the depth thumbnail that the frame's pair already has, if it is in one."""
    if not pair:
        return View.of(frame, depth)
    return pair[0]._replace(camera=frame.camera.resized(*pair[0].depth.shape[::-1]))


def inspected(
    source: Path, settings: SensorSettings, items: Iterable[Frame | Correction], notes: Notes
) -> Iterator[Frame | Correction]:
    """The usable items, with `sensor.up_axis` turned to +Z. Raises BadInputError if they would make a wrong map."""
    turn, pairing = upright_from_source(settings.up_axis), Pairing()
    pairs, views = _Sample[Pair](), _Sample[View]()
    first_correction = None
    for item in items:
        if isinstance(item, Correction):
            yield item.moved(turn)
            continue
        try:
            check_frame(item, settings.max_pixels)
        except UnusableFrameError as error:
            notes.skip(error.reason, str(error))
            continue
        frame = item.moved(turn)
        first_correction = frame.map_from_odom if first_correction is None else first_correction
        pair = pairing.add(frame)
        if frame.depth is not None:
            views.add(_view(frame.corrected(first_correction), frame.depth, pair))
        if pair:
            pairs.add(pair)
            if pairs.count == MOST_KEPT and (fault := disagreement(pairs.kept)) and fault.has_cause:
                raise BadInputError(f"{source}: {fault.message}")
        yield frame
    if fault := disagreement(pairs.kept):
        if fault.is_gross:
            raise BadInputError(f"{source}: {fault.message}")
        notes.warnings.append(fault.message)
    if not settings.up_axis and (axis := other_up_axis(views.kept[:1] + [view for view, _ in pairs.kept])):
        raise BadInputError(
            f"{source}: its cameras and floors show that {axis} is up, and a map needs z up. "
            f"Set sensor.up_axis={axis} to turn it upright, or sensor.up_axis=z if z is up after all"
        )
    if not settings.depth_scale and (cause := wrong_depth_unit(views.kept)):
        raise BadInputError(f"{source}: {cause}")
