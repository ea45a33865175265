"""How a joint compares with the true one."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.grounding.goal import Outcome

Grade = Literal["right", "imprecise", "wrong", "unknown", "no part"]
"""`imprecise` has the right type and opens the right way, but its axis or its hinge is beyond the tolerance."""

GRADES = "right", "imprecise", "wrong", "unknown", "no part"
WRONG_AXIS, WRONG_HINGE = 30.0, 0.15  # degrees and metres, beyond which it is another joint altogether


class Tolerance(NamedTuple):
    degrees: float
    metres: float


class Verdict(NamedTuple):
    grade: Grade
    detail: str = ""

    @classmethod
    def of_errors(cls, degrees: float, metres: float, tolerance: Tolerance) -> "Verdict":
        is_wrong = degrees > WRONG_AXIS or metres > WRONG_HINGE
        is_right = degrees <= tolerance.degrees and metres <= tolerance.metres
        grade: Grade = "wrong" if is_wrong else "right" if is_right else "imprecise"
        return cls(grade, f"{degrees:.1f} degrees, {100 * metres:.1f} cm")


def by_type(outcome: Outcome, true_type: str) -> Verdict | None:
    """None if it has a moving joint of the right type, which remains to be measured."""
    if not outcome.parts:
        return Verdict("no part", outcome.code.name)
    joint = outcome.parts[0].joint
    if joint.type != true_type:
        return Verdict("unknown") if joint.type == "unknown" else Verdict("wrong", joint.type)
    return None if joint.moves else Verdict("right")


def against(outcome: Outcome, true: Joint, tolerance: Tolerance, pull: Floats | None = None) -> Verdict:
    """The axis is signed, and a hinge is measured from the middle of the true one.

    With the (3,) true centre of the `pull`, the hinge is measured relative to that, as a gripper that holds it needs.
    An error that the whole map shares, such as the camera's mounting gives it, then does not count.
    """
    if verdict := by_type(outcome, true.type):
        return verdict
    joint = outcome.parts[0].joint
    degrees = np.degrees(np.arccos(np.clip(joint.axis @ true.axis, -1, 1)))
    shared = 0 if pull is None else outcome.parts[0].pose[:3, 3] - pull
    metres = np.linalg.norm(np.cross(joint.axis, true.origin + shared - joint.origin)) * (true.type == "revolute")
    grade, detail = Verdict.of_errors(degrees, metres, tolerance)
    return Verdict(grade, f"{detail}; at {joint.position:.2f} for {true.position:.2f}")


def report(name: str, *verdicts: Verdict) -> tuple[Verdict, ...]:
    print(f"{name:<48}" + "".join(f"{grade:<10}{detail:<46}" for grade, detail in verdicts).rstrip(), flush=True)
    return verdicts


def tally(name: str, verdicts: Iterable[Verdict]) -> str:
    counts = Counter(verdict.grade for verdict in verdicts)
    return f"{name}: of {counts.total()}, " + ", ".join(f"{counts[grade]} {grade}" for grade in GRADES)
