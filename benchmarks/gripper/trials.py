"""Which handles are tried, and what moves with each."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from scripts.scenes import truth
from scripts.scenes.prop import Joint, Prop
from splatscout_ros.geometry import pose
from splatscout_ros.perception.shape.axes import OrientedBox

SEED = 0
LOOSE = ("briefcase", "frying pan", "kettle", "lid", "mug", "pot")
"""Things that can be lifted. The other knobs and levers without a joint turn, and are not tried."""


@dataclass(frozen=True, eq=False)
class Trial:
    scene: str
    room: Prop
    handle: str
    """The path of the handle or knob, such as `drawer_unit/drawer1/handle`."""

    @property
    def carrier(self) -> str:
        """The path of what moves with it."""
        return self.handle.rpartition("/")[0]

    @property
    def joint(self) -> Joint | None:
        """On which the carrier is pulled open. Without one it is lifted."""
        return self.room.only(self.handle).pieces[0].joint

    @property
    def true_box(self) -> OrientedBox:
        """From the mesh. A knob's X axis is level, as the product's is."""
        handle = self.room.only(self.handle)
        grip = handle.pieces[0].grip
        level = np.cross(grip.approach, (0, 1, 0) if abs(grip.approach[2]) > 0.9 else (0, 0, 1))
        long_axis = pose.unit(level) if grip.long_axis is None else grip.long_axis
        axes = np.array([long_axis, np.cross(grip.approach, long_axis), grip.approach])
        centre, size = truth.tight_box(handle.vertices, axes)
        return OrientedBox(pose.from_rotation(axes.T, centre), size, True, grip.long_axis is not None)


def choose(rooms: Mapping[str, Prop], count: int) -> list[Trial]:
    """A seeded draw in which every object gives one handle before any gives a second."""
    pool = [trial for scene, room in rooms.items() for trial in _movable(scene, room)]
    drawn: Counter[tuple[str, str]] = Counter()
    rounds = {}
    for index in np.random.default_rng(SEED).permutation(len(pool)):
        owner = pool[index].scene, pool[index].handle.partition("/")[0]
        drawn[owner] += 1
        rounds[index] = drawn[owner]
    return [pool[index] for index in sorted(sorted(rounds, key=rounds.get)[:count])]


def _movable(scene: str, room: Prop) -> Iterator[Trial]:
    for path in dict.fromkeys(piece.path for piece in room.pieces if piece.grip):
        trial = Trial(scene, room, path)
        if trial.joint or truth.label(trial.carrier) in LOOSE:
            yield trial
