"""Which targets are tried, and what the product answers for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.sites import Site, Target
from splatscout_ros.captures.folders.text_files import Matrix, as_array, read_json
from splatscout_ros.errors import Code, GoalError
from splatscout_ros.evaluation.benchmarks.partref import TRUE_POSES
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.grounding.goal import Goal
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.perception.part import Part
from splatscout_ros.scout import Scout

SEED = 0
PER_ROOM = {"drawer": 11, "door": 11, "thing": 8}


@dataclass(frozen=True, eq=False)
class Trial:
    target: Target
    surface: Target | None = None
    """On which a thing is to be put down."""


@dataclass(frozen=True, eq=False)
class Result:
    """All that the gripper knows."""

    part: Part | None = None
    place: Floats | None = None
    refusal: str = ""
    surface: Part | None = None


def choose(targets: list[Target]) -> Iterator[Trial]:
    """A seeded draw from one room. Its surfaces take the things in turn."""
    surfaces, rng = [each for each in targets if each.kind == "surface"], np.random.default_rng(SEED)
    for kind, count in PER_ROOM.items():
        pool = [each for each in targets if each.kind == kind]
        for turn, index in enumerate(sorted(rng.permutation(len(pool))[:count])):
            yield Trial(pool[index], surfaces[turn % len(surfaces)] if kind == "thing" else None)


def ask(scout: Scout, site: Site, trial: Trial, given_box: bool) -> Result:
    """By the sentence alone, or with the oracle's true box in one keyframe."""

    def find(target: Target) -> Part:
        hints = tuple(site.hints(target, scout.snapshot().keyframes)) if given_box else ()
        if given_box and not hints:
            raise GoalError(Code.NOT_FOUND, "no keyframe shows it")
        outcome = scout.ground(Goal(target.text, hints=hints))
        if len(outcome.parts) != 1:
            raise GoalError(outcome.code or Code.AMBIGUOUS, outcome.message)
        return outcome.parts[0]

    try:
        part = find(trial.target)
    except GoalError as error:
        return Result(refusal=f"refused: {error.code.name}")
    if not trial.surface:
        return Result(part)
    try:
        surface = find(trial.surface)
        return Result(part, scout.find_placement(surface.id, part.id)[0], surface=surface)
    except GoalError as error:
        return Result(part, refusal=f"no place: {error.code.name}")


def from_the_camera(result: Result, site: Site, keyframes: Sequence[Keyframe]) -> Result:
    """An oracle: the result as it lies from the true pose of the nearest camera that supports it.

    This takes out the error that the map shares with its poses, and leaves that of its depth.
    """
    true_poses = read_json(site.case.folder / TRUE_POSES, dict[str, Matrix])

    def correction(part: Part) -> Floats:
        view = min(part.viewpoints, key=lambda each: np.linalg.norm(each[:3, 3] - part.pose[:3, 3]))
        name = min(keyframes, key=lambda each: sum(pose.separation(each.camera.world_from_camera, view))).name
        return as_array(true_poses[name]) @ pose.invert(view)

    place = result.surface and correction(result.surface) @ result.place
    return replace(result, part=result.part and result.part.transformed(correction(result.part)), place=place)
