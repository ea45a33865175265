"""Decides which frames are kept as keyframes, and keeps their poses and labels up to date."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from operator import attrgetter

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping import change
from splatscout_ros.mapping.accuracy import Accuracy
from splatscout_ros.mapping.keyframe import HIDDEN_BY, Keyframe, sharpness, thumbnail_of
from splatscout_ros.settings.mapping import MapSettings

SHARPER = 1.5  # a frame this much sharper than the keyframe from the same place replaces it
NEW_SHARE = 0.002  # of the image that something new must fill to make a keyframe
AJAR_SHARE = 0.02  # the same for a surface that has come forward by little more than the depth's noise
OCCLUDED_FROM = 0.35  # metres: a new surface nearer than this to an old one may be that one, pulled out
OCCLUDED_SHARE = 0.02  # of a keyframe, which is more than misplaced edges occlude
WITNESSES = 30  # of the nearest keyframes, which are asked whether they show a thing too
SAME_PLACE = 0.35  # share of the keyframe distance within which a new keyframe takes the old one's place
SAME_TIME = 1_000_000  # nanoseconds


class KeyframeDatabase:
    def __init__(self, settings: MapSettings, names: Iterable[str] = ()) -> None:
        """`names` are taken, by keyframes that may be `include`d later."""
        self._settings, self._names = settings, set(names)
        self._set(())

    def include(self, keyframes: Iterable[Keyframe]) -> None:
        self._set(tuple(sorted((*self.keyframes, *keyframes), key=attrgetter("number"))))

    def exclude(self, submap: int) -> None:
        self._set(tuple(each for each in self.keyframes if each.submap != submap))

    def offer(
        self, frame: Frame, depth: Floats, accuracy: Accuracy, changed: bool = False, number: int = 0, submap: int = 0
    ) -> bool:
        """Keep `frame`, with `depth` as its depth, if it is from a new place, shows a change, or is sharper."""
        keyframes = list(self.keyframes)
        if keyframes and not self._settings.keep_all_frames:
            distances = self._distances(frame.camera.world_from_camera[None], self._poses)[0]
            here = [keyframes[row] for row in np.flatnonzero(distances < SAME_PLACE).tolist()]
            if distances.min() < 1 and not changed:
                known = here[-1] if here else keyframes[distances.argmin()]
                is_sharper = bool(here) and sharpness(frame.color) > SHARPER * known.sharpness
                if not (is_sharper or _shows_news(frame, depth, known, accuracy)):
                    return False
            around = [keyframes[row] for row in np.argsort(distances)[:WITNESSES].tolist()]
            for old in reversed(here):
                others = [each for each in around if each is not old and each in keyframes]
                alike = [each for each in here if each in others and old.robot_png]
                if not (_is_last_witness(old, frame, depth, others) or _is_clearer(old, frame, alike)):
                    keyframes.remove(old)
            own = [each for each in keyframes if each.submap == submap]
            if len(keyframes) == len(self.keyframes) and len(own) >= self._settings.max_keyframes:
                keyframes.remove(self._most_redundant(own))
        self._names -= {each.name for each in set(self.keyframes) - set(keyframes)}
        name = frame.name
        while name in self._names:
            name += "+"
        self._names.add(name)
        new = Keyframe.encode(name, frame.stamp, frame.camera, frame.color, depth, frame.robot)
        self._set((*keyframes, replace(new, sensor=frame.sensor, accuracy=accuracy, number=number, submap=submap)))
        return True

    def forget(self, points: Floats, last_seen: int, witness: change.Witness) -> None:
        """Label as changed the things that were at (N, 3) `points`."""
        until = last_seen + SAME_TIME
        self.update(lambda old: change.with_gone(old, points, witness) if old.stamp <= until else old)

    def recall(self, witness: change.Witness) -> None:
        """Take that label off whatever a frame shows in place again."""
        self.update(lambda old: change.with_returned(old, witness) if old.changed.any() else old)

    def update(self, renew: Callable[[Keyframe], Keyframe]) -> None:
        self._set(tuple(map(renew, self.keyframes)))

    def _set(self, keyframes: tuple[Keyframe, ...]) -> None:
        self.keyframes = keyframes
        self._poses = np.array([keyframe.camera.world_from_camera for keyframe in keyframes]).reshape(-1, 4, 4)

    def _distances(self, poses: Floats, others: Floats) -> Floats:
        """(P, K) from (P, 4, 4) poses to (K, 4, 4) others, where 1 is the least that makes a new keyframe."""
        metres = np.linalg.norm(poses[:, None, :3, 3] - others[:, :3, 3], axis=2)
        radians = np.arccos(np.clip(poses[:, :3, 2] @ others[:, :3, 2].T, -1, 1))
        return np.maximum(
            metres / self._settings.keyframe_distance, radians / math.radians(self._settings.keyframe_angle)
        )

    def _most_redundant(self, keyframes: Sequence[Keyframe]) -> Keyframe:
        """The older of the two that are most alike."""
        poses = np.array([each.camera.world_from_camera for each in keyframes])
        distances = self._distances(poses, poses)
        distances[np.tril_indices_from(distances)] = np.inf
        return keyframes[int(distances.argmin()) // len(distances)]


def _shows_news(frame: Frame, depth: Floats, keyframe: Keyframe, accuracy: Accuracy) -> bool:
    """Whether a frame has surface where the keyframe saw free space: a little well in front, or much just in front."""
    thumbnail = thumbnail_of(depth)
    camera = frame.camera.resized(*thumbnail.shape[::-1])
    nearest = cv2.erode(np.where(keyframe.thumbnail > 0, keyframe.thumbnail, np.inf), None)
    before, now, _ = keyframe.depth_camera.sample(np.nan_to_num(nearest, posinf=0), camera.surface(thumbnail))
    return bool(
        np.count_nonzero(before - now > HIDDEN_BY * np.maximum(now, 1)) > NEW_SHARE * thumbnail.size
        or np.count_nonzero(before - now > (accuracy.slack + 3 * accuracy.depth_noise * now) * now)
        > AJAR_SHARE * thumbnail.size
    )


def _is_last_witness(keyframe: Keyframe, frame: Frame, depth: Floats, others: Sequence[Keyframe]) -> bool:
    """Whether something in a frame screens what the keyframe shows, and the others show little of that."""
    points = keyframe.depth_camera.surface(keyframe.thumbnail)
    measured, distance, _ = frame.camera.resized(*depth.shape[::-1]).sample(depth, points)
    unseen = occluded = points[(measured > 0) & (distance - measured > OCCLUDED_FROM)]
    for other in others:
        unseen = unseen[~other.sees(unseen)]
    return len(unseen) > max(len(occluded) / 2, OCCLUDED_SHARE * keyframe.thumbnail.size)


def _is_clearer(keyframe: Keyframe, frame: Frame, alike: Sequence[Keyframe]) -> bool:
    """Whether the robot hides, in a frame, something that the keyframe shows and none from the same place does."""
    if frame.robot is None:
        return False
    points = keyframe.depth_camera.surface(keyframe.thumbnail)
    hidden = points[frame.camera.resized(*frame.robot.shape[::-1]).sample(frame.robot, points)[0]]
    for other in alike:
        measured, distance, _ = other.depth_camera.sample(other.thumbnail, hidden)
        hidden = hidden[np.abs(measured - distance) > HIDDEN_BY * (1 + distance)]
    return len(hidden) > NEW_SHARE * keyframe.changed.size
