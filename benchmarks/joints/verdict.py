"""How a joint compares with the true one."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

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


def against(outcome: Outcome, true: Joint, tolerance: Tolerance) -> Verdict:
    """The axis is signed, and a hinge is measured from the middle of the true one."""
    if verdict := by_type(outcome, true.type):
        return verdict
    joint = outcome.parts[0].joint
    degrees = np.degrees(np.arccos(np.clip(joint.axis @ true.axis, -1, 1)))
    metres = np.linalg.norm(np.cross(joint.axis, true.origin - joint.origin)) * (true.type == "revolute")
    grade, detail = Verdict.of_errors(degrees, metres, tolerance)
    return Verdict(grade, f"{detail}; at {joint.position:.2f} for {true.position:.2f}")


def report(name: str, verdict: Verdict) -> Verdict:
    print(f"{name:<52}{verdict.grade:<11}{verdict.detail}".rstrip(), flush=True)
    return verdict


def tally(name: str, verdicts: Iterable[Verdict]) -> str:
    counts = Counter(verdict.grade for verdict in verdicts)
    return f"{name}: of {counts.total()}, " + ", ".join(f"{counts[grade]} {grade}" for grade in GRADES)
