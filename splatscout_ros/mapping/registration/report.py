"""What registration has found wrong with the frames that it is given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from splatscout_ros.mapping.registration.calibration import Calibration

LEAST_PAIRS = 60  # of frames, for a fault to be named
NOTABLE_MOUNTING = 0.008, 0.5  # metres and degrees
NOTABLE_SCALE = 0.007
NOTABLE_DELAY = 0.015  # seconds


@dataclass(frozen=True)
class RegistrationReport:
    pairs: int
    """Of recent frames that were aligned with each other."""
    given_misfit: float
    """Metres by which a pair's given poses misplace nine tenths of the surface within 2.5 m: the median pair's."""
    misfit: float
    """The same for the registered poses."""
    faults: tuple[str, ...]
    """In words: what all frames share, and the user can mend. The map is corrected for each."""

    @classmethod
    def of(cls, calibration: Calibration, misfits: Sequence[tuple[float, float]]) -> "RegistrationReport":
        given, registered = np.median(misfits, axis=0).tolist() if misfits else (0.0, 0.0)
        return cls(len(misfits), given, registered, tuple(_faults(calibration)) if len(misfits) >= LEAST_PAIRS else ())

    @property
    def summary(self) -> str:
        if not self.pairs:
            return ""
        return (
            f"frames disagree by {1000 * self.given_misfit:.1f} mm as posed, and {1000 * self.misfit:.1f} mm registered"
        )


def _faults(calibration: Calibration) -> Iterator[str]:
    if abs(error := calibration.depth_gain - 1) > NOTABLE_SCALE:
        yield f"depth reads {abs(error):.1%} too {'far' if error > 0 else 'near'} for the camera's travel"
    for sensor, faults in calibration.sensors.items():
        camera, (delay, lag) = sensor or "the camera", faults[6:]
        metres, degrees = np.linalg.norm(faults[3:6]), np.degrees(np.linalg.norm(faults[:3]))
        if metres > NOTABLE_MOUNTING[0] or degrees > NOTABLE_MOUNTING[1]:
            yield f"the hand-eye transform of {camera} is off by {1000 * metres:.0f} mm and {degrees:.1f} degrees"
        if abs(delay) > NOTABLE_DELAY:
            yield f"the depth of {camera} is taken {_when(delay)} its pose"
        if abs(lag) > NOTABLE_DELAY:
            yield f"the colour of {camera} is taken {_when(lag)} its depth"


def _when(seconds: float) -> str:
    return f"{1000 * abs(seconds):.0f} ms {'after' if seconds > 0 else 'before'}"
