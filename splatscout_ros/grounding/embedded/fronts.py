"""Candidates for a handle or a knob as the map's shape has them: one for each pull, with the front that it opens."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.embedded import colors, spatial, vocabulary
from splatscout_ros.grounding.embedded.calibration import LIMITS
from splatscout_ros.grounding.embedded.candidates import GRID, Candidate, Detection, Front, gathered
from splatscout_ros.grounding.embedded.description import Description
from splatscout_ros.grounding.embedded.pulls import Pull, pulls_about
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.objects.joints.orthophoto import OrthophotoConfig
from splatscout_ros.objects.joints.panel import PanelConfig, find_panel
from splatscout_ros.objects.joints.shape import joint_from_shape
from splatscout_ros.perception.scene import Scene
from splatscout_ros.tools.map_tools import MapTools

KINDS = {"door": 0, "drawer": 1}
"""Their `Front.drawer`."""
QUICK = PanelConfig(orthophoto=OrthophotoConfig(views=LIMITS.front_views))


def with_pulls(
    thing: Description, candidates: Sequence[Candidate], wholes: Sequence[Candidate], tools: MapTools
) -> list[Candidate]:
    """Each pull about the candidates and the wholes takes the boxes that fit it best. The rest are gathered anew."""
    small = [each for each in candidates if each.size < LIMITS.longest_pull]
    small.sort(key=lambda each: not any(spatial.holds("of", each, whole) > 0.5 for whole in wholes))
    pulls = pulls_about([(each.centre, each.clearest.keyframe) for each in [*wholes, *small]], tools.scene)
    if not pulls:
        return [*candidates]
    detections = sorted((seen for each in candidates for seen in each.detections), key=lambda seen: -seen.logit)
    overlaps = np.array([[_overlap(pull, seen) for pull in pulls] for seen in detections]).reshape(-1, len(pulls))
    owners = np.where(overlaps.max(axis=1) > LIMITS.same_thing, overlaps.argmax(axis=1), -1)
    rest = gathered([detections[row] for row in np.flatnonzero(owners < 0)])
    boxes = {pull: [detections[row] for row in np.flatnonzero(owners == at)] for at, pull in enumerate(pulls)}
    boxed = [_candidate(thing, pull, boxes[pull], is_boxed=True) for pull in pulls if boxes[pull]]
    found = rest + boxed
    for pull in pulls:
        # Rough depth makes bumps, which have the colour of their face, and breaks a handle into pieces.
        if boxes[pull] or not (pull.contrast > LIMITS.contrast or any(_is_next(pull, each) for each in boxed)):
            continue
        views = [
            Detection(view.keyframe, _box_of(pull, view.keyframe, 0.25), LIMITS.least_logit, pull.points, pull.size)
            for view in tools.views_of(pull.points, LIMITS.lifts)
        ]
        if views and not _is_a_piece(missed := _candidate(thing, pull, views, is_boxed=False), rest):
            found.append(missed)
    return sorted(found, key=lambda each: -each.detections[0].logit)


def front_of(pull: Floats, seen: Detection, scene: Scene) -> Front | None:
    """Of the pull with (N, 3) points. None unless its outline is seen."""
    if not (panel := find_panel(pull, scene, seen.keyframe, QUICK)):
        return None
    box, joint = panel.box, joint_from_shape(panel, scene.heights[0])
    if joint.moves:
        drawer = float(joint.type == "prismatic" and abs(joint.axis @ panel.face[:3, 2]) > 0.5)  # not a sliding door
    else:
        is_central = abs(panel.pull_box.centre[0] - box.centre[0]) < LIMITS.centred * box.width
        proportions = is_central * spatial.within(box.height, LIMITS.highest_drawer)
        drawer = float(np.interp(proportions, (0, 1), LIMITS.unjointed))
    points = pose.apply(panel.face, np.insert(box[:2] + GRID * (box.width, box.height), 2, 0, axis=1))
    return Front(Candidate([replace(seen, points=points, size=box.diagonal)]), drawer, joint.moves)


def fit(thing: Description, candidate: Candidate) -> float:
    """How well the front of its pull has the kind and the colour of what the thing is said to be on."""
    if not (pull := candidate.pull):
        return 1.0
    colored = next((each.phrase for each in thing.wholes if colors.named_in(each.phrase)), "")
    fits = colors.fit(colored, pull.face_colors), _kind_fit(thing, candidate.front)
    return float(np.clip(fits, LIMITS.misread_front, 1).prod())


def is_of_another_kind(thing: Description, pull: Floats, seen: Detection, scene: Scene) -> bool:
    """Of a lifted pull with (N, 3) points. Where no joint shows, an upright bar is a door's."""
    if not (thing.parent and _names_a_kind(thing)):
        return False
    if (front := front_of(pull, seen, scene)) and front.moves:
        return not _kind_fit(thing, front)
    *across, height = np.ptp(np.percentile(pull, [2, 98], axis=0), axis=0)
    return bool(KINDS[thing.parent.head] and height > LIMITS.upright_bar * max(across))


def _names_a_kind(thing: Description) -> bool:
    """Whether it is the pull of a drawer, or of a door."""
    return thing.head in vocabulary.PULLS and bool(thing.parent and thing.parent.head in KINDS)


def _kind_fit(thing: Description, front: Front | None) -> float:
    """From 0 to 1. An even chance is a full fit."""
    if not (front and thing.parent and _names_a_kind(thing)):
        return 1.0
    return min(2 - 2 * abs(front.drawer - KINDS[thing.parent.head]), 1)


def _candidate(thing: Description, pull: Pull, views: Sequence[Detection], is_boxed: bool) -> Candidate:
    """A shape says nothing of adjectives. A knob may be called a handle, but a bar is no knob."""
    points = pull.points[np.linspace(0, len(pull.points) - 1, len(GRID), dtype=int)]
    fits = 1.0 if pull.is_bar == (thing.head == "handle") else 0.0 if pull.is_bar else LIMITS.other_shape
    by_shape = fits * LIMITS.pull[is_boxed] * colors.is_all_of(thing.phrase)
    return Candidate([replace(seen, points=points) for seen in views], pull=pull, by_shape=by_shape)


def _is_next(pull: Pull, other: Candidate) -> bool:
    """Whether it is like the other, and in a stack with it."""
    offset = pull.centre - other.centre
    is_stacked = np.linalg.norm(offset[:2]) < 2 * LIMITS.contact and abs(offset[2]) < 2 * LIMITS.beside
    return bool(is_stacked and abs(pull.size - other.size) < LIMITS.like_pull * other.size)


def _is_a_piece(candidate: Candidate, others: Sequence[Candidate]) -> bool:
    fitting = (each for each in others if candidate.size > LIMITS.least_piece * each.size)
    return any(spatial.enclosed(candidate, each) > 0.5 for each in fitting)


def _box_of(pull: Pull, keyframe: Keyframe, slack: float) -> Box:
    """With that share of the misfit on every side."""
    box, lens = Box.around_points(keyframe.camera.project(pull.points)[0]), keyframe.camera.intrinsics
    return box.padded(slack * LIMITS.misfit * lens.fx).intersection(lens.box)


def _overlap(pull: Pull, seen: Detection) -> float:
    if math.dist(pull.centre, seen.centre) > LIMITS.contact + seen.size / 2:
        return 0.0
    loose = seen.box.padded(LIMITS.misfit * seen.keyframe.camera.intrinsics.fx / 2)
    return _box_of(pull, seen.keyframe, 0.5).iou(loose)
