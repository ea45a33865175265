"""Decides which frames are kept as keyframes, and takes out of them what has since gone from the room."""

import math
from dataclasses import replace

import cv2
import numpy as np

from splatscout_ros.geometry.arrays import Bools, Floats
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping.keyframe import HIDDEN_BY, Keyframe, sharpness, sketch_of
from splatscout_ros.settings.mapping import MapSettings

SHARPER = 1.5  # a frame this much sharper than the keyframe from the same place replaces it
CHANGED_SHARE = 0.002  # of the picture, in patches, whose depth must differ for a new keyframe from the same place
GONE_REACH = 0.03  # metres within which a keyframe's depth is taken to show a vanished point
RETIRED_FROM = 0.3  # share of a keyframe that shows vanished things
BLANK = 128


class Album:
    def __init__(self, settings: MapSettings, keyframes: tuple[Keyframe, ...] = ()) -> None:
        self._settings = settings
        self._set(keyframes)

    def offer(self, frame: Frame, depth: Floats) -> bool:
        """Keep `frame`, with `depth` as its depth, if it is from a new place, shows a change, or is sharper."""
        keyframes = list(self.keyframes)
        if not self._settings.keep_all_frames:
            distances = self._distances(frame.camera.world_from_camera[None])[0]
            if len(keyframes) and distances.min() < 1:
                if not _improves(frame, depth, keyframes[distances.argmin()]):
                    return False
                del keyframes[distances.argmin()]
            elif len(keyframes) >= self._settings.max_keyframes:
                del keyframes[self._most_redundant()]
        names, name = {keyframe.name for keyframe in keyframes}, frame.name
        while name in names:
            name += "+"
        self._set((*keyframes, Keyframe.encode(name, frame.stamp, frame.camera, frame.color, depth)))
        return True

    def forget(self, points: Floats) -> None:
        """Paint out the things at (N, 3) `points`, and retire the keyframes that show little else."""
        edited = (_without(keyframe, points) for keyframe in self.keyframes)
        self._set(tuple(keyframe for keyframe in edited if keyframe))

    def move(self, new_from_old: Floats) -> None:
        cameras = (keyframe.camera for keyframe in self.keyframes)
        moved = (replace(camera, world_from_camera=new_from_old @ camera.world_from_camera) for camera in cameras)
        self._set(tuple(replace(old, camera=camera) for old, camera in zip(self.keyframes, moved, strict=True)))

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


def _improves(frame: Frame, depth: Floats, keyframe: Keyframe) -> bool:
    sketch = sketch_of(depth)
    camera = frame.camera.resized(*sketch.shape[::-1])
    before, now, _ = keyframe.sketch_camera.sample(keyframe.sketch, camera.surface(sketch))
    differs = np.zeros(sketch.shape, np.uint8)
    differs[sketch > 0] = (before > 0) & (np.abs(before - now) > HIDDEN_BY * np.maximum(now, 1))
    changed = cv2.morphologyEx(differs, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)).mean() > CHANGED_SHARE
    return changed or sharpness(frame.color) > SHARPER * keyframe.sharpness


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
    """The pixels of a keyframe's sketch that show `points`, with a margin."""
    measured, depth, _ = keyframe.sketch_camera.sample(keyframe.sketch, points)
    shown = points[(measured > 0) & (np.abs(measured - depth) < GONE_REACH * np.maximum(depth, 1))]
    mask = np.zeros(keyframe.sketch.shape, np.uint8)
    columns, rows = keyframe.sketch_camera.project(shown)[0].astype(np.intp).T
    mask[rows, columns] = 1
    return cv2.dilate(mask, None) > 0
