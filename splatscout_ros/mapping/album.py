"""Decides which frames are kept as keyframes, and takes out of them what has since gone from the room."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping.fusion import POSE_SLACK
from splatscout_ros.mapping.keyframe import HIDDEN_BY, Keyframe, sharpness, sketch_of
from splatscout_ros.settings.mapping import MapSettings

SHARPER = 1.5  # a frame this much sharper than the keyframe from the same place replaces it
NEW_SHARE = 0.002  # of the picture that something new must fill to make a keyframe
AJAR_SHARE = 0.02  # the same for a surface that has come forward by little more than the depth's noise
SCREENED_FROM = 0.35  # metres: a new surface nearer than this to an old one may be that one, pulled out
SCREENED_SHARE = 0.02  # of a keyframe, which is more than misplaced edges screen
WITNESSES = 30  # of the nearest keyframes, which are asked whether they show a thing too
SAME_PLACE = 0.35  # share of the keyframe distance within which a new keyframe takes the old one's place
SAME_TIME = 1_000_000  # nanoseconds
GONE_REACH = 0.04  # metres within which a keyframe's depth is taken to show a vanished point
RETIRED_FROM = 0.3  # share of a keyframe that shows vanished things
BLANK = 128


class Album:
    def __init__(self, settings: MapSettings, keyframes: tuple[Keyframe, ...] = ()) -> None:
        self._settings = settings
        self._set(keyframes)

    def offer(self, frame: Frame, depth: Floats, changed: bool = False) -> bool:
        """Keep `frame`, with `depth` as its depth, if it is from a new place, shows a change, or is sharper."""
        keyframes = list(self.keyframes)
        if keyframes and not self._settings.keep_all_frames:
            distances = self._distances(frame.camera.world_from_camera[None])[0]
            here = [keyframes[row] for row in np.flatnonzero(distances < SAME_PLACE).tolist()]
            if distances.min() < 1 and not changed:
                known = here[-1] if here else keyframes[distances.argmin()]
                is_sharper = bool(here) and sharpness(frame.color) > SHARPER * known.sharpness
                if not (is_sharper or _shows_news(frame, depth, known, self._settings.depth_noise)):
                    return False
            around = [keyframes[row] for row in np.argsort(distances)[:WITNESSES].tolist()]
            for old in reversed(here):
                if not _is_last_witness(old, frame, depth, [k for k in around if k is not old and k in keyframes]):
                    keyframes.remove(old)
            if len(keyframes) == len(self.keyframes) >= self._settings.max_keyframes:
                del keyframes[self._most_redundant()]
        names, name = {keyframe.name for keyframe in keyframes}, frame.name
        while name in names:
            name += "+"
        self._set((*keyframes, Keyframe.encode(name, frame.stamp, frame.camera, frame.color, depth)))
        return True

    def forget(self, points: Floats, last_seen: int) -> None:
        """Paint out the things that were at (N, 3) `points`, and retire the keyframes that show little else."""
        edited = (_without(each, points) if each.stamp <= last_seen + SAME_TIME else each for each in self.keyframes)
        self._set(tuple(keyframe for keyframe in edited if keyframe))

    def move(self, new_from_old: Floats) -> None:
        self._set(tuple(replace(old, camera=old.camera.moved(new_from_old)) for old in self.keyframes))

    def _set(self, keyframes: tuple[Keyframe, ...]) -> None:
        self.keyframes = keyframes
        self._poses = np.array([keyframe.camera.world_from_camera for keyframe in keyframes]).reshape(-1, 4, 4)

    def _distances(self, poses: Floats) -> Floats:
        """(P, K) from (P, 4, 4) poses to each keyframe's, where 1 is the least that makes a new keyframe."""
        metres = np.linalg.norm(poses[:, None, :3, 3] - self._poses[:, :3, 3], axis=2)
        radians = np.arccos(np.clip(poses[:, :3, 2] @ self._poses[:, :3, 2].T, -1, 1))
        return np.maximum(
            metres / self._settings.keyframe_distance, radians / math.radians(self._settings.keyframe_angle)
        )

    def _most_redundant(self) -> int:
        """The older of the two keyframes that are most alike."""
        distances = self._distances(self._poses)
        distances[np.tril_indices_from(distances)] = np.inf
        return int(distances.argmin() // len(distances))


def _shows_news(frame: Frame, depth: Floats, keyframe: Keyframe, noise: float) -> bool:
    """Whether a frame has surface where the keyframe saw free space: a little well in front, or much just in front."""
    sketch = sketch_of(depth)
    camera = frame.camera.resized(*sketch.shape[::-1])
    nearest = cv2.erode(np.where(keyframe.sketch > 0, keyframe.sketch, np.inf), None)
    before, now, _ = keyframe.sketch_camera.sample(np.nan_to_num(nearest, posinf=0), camera.surface(sketch))
    return bool(
        np.count_nonzero(before - now > HIDDEN_BY * np.maximum(now, 1)) > NEW_SHARE * sketch.size
        or np.count_nonzero(before - now > (POSE_SLACK + 3 * noise * now) * now) > AJAR_SHARE * sketch.size
    )


def _is_last_witness(keyframe: Keyframe, frame: Frame, depth: Floats, others: Sequence[Keyframe]) -> bool:
    """Whether something in a frame screens what the keyframe shows, and the others show little of that."""
    points = keyframe.sketch_camera.surface(keyframe.sketch)
    measured, distance, _ = frame.camera.resized(*depth.shape[::-1]).sample(depth, points)
    unseen = screened = points[(measured > 0) & (distance - measured > SCREENED_FROM)]
    for other in others:
        unseen = unseen[~other.sees(unseen)]
    return len(unseen) > max(len(screened) / 2, SCREENED_SHARE * keyframe.sketch.size)


def _without(keyframe: Keyframe, points: Floats) -> Keyframe | None:
    gone = _showing(keyframe, points)
    if not gone.any():
        return keyframe
    if gone.mean() > RETIRED_FROM:
        return None
    color, depth = keyframe.color(), keyframe.depth()
    for picture, blank in ((color, BLANK), (depth, 0)):
        picture[cv2.resize(gone.view(np.uint8), picture.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0] = blank
    return Keyframe.encode(keyframe.name, keyframe.stamp, keyframe.camera, color, depth)


def _showing(keyframe: Keyframe, points: Floats) -> Bools:
    """The pixels of a keyframe's sketch that show `points` or the surface right beside them, with a margin."""
    mask = np.zeros(keyframe.sketch.shape, np.uint8)
    if len(shown := points[keyframe.sees(points)]):
        surface = keyframe.sketch_camera.surface(keyframe.sketch)
        mask[keyframe.sketch > 0] = np.isfinite(KDTree(shown).query(surface, distance_upper_bound=GONE_REACH)[0])
    return cv2.dilate(mask, None) > 0
