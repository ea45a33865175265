"""Trains Gaussians on keyframes for a given time. The caller has made sure that the CUDA back end works."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

import cv2
import numpy as np

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.geometry.arrays import Ints
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.mapping.keyframe import Keyframe, Label
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.training.recipes import Recipe, Trained

LONGEST_SIDE = 2000  # pixels; larger photographs are reduced
DECODED_AHEAD = 4  # keyframes


@dataclass(frozen=True)
class TrainingBudget:
    """How long and how large a training may be."""

    seconds: float
    most: int
    """Gaussians."""
    between_steps: Callable[[float], None]
    """Given the progress, from 0 to 1. It may raise, or block for a time that is not counted."""


def train(
    start: Gaussians, keyframes: Sequence[Keyframe], recipe: Recipe, budget: TrainingBudget, seen: Ints | None = None
) -> Trained:
    """(N,) `seen` stamps say when each Gaussian was last measured, if they were."""
    import torch

    from splatscout_ros.splats.training.trainer import Trainer

    try:
        trainer, frames, spent = Trainer(start, recipe, budget.most, seen), _shuffled_frames(keyframes), 0.0
        while spent < budget.seconds:
            budget.between_steps(spent / budget.seconds)
            began = time.monotonic()
            trainer.step(next(frames), spent / budget.seconds)
            spent += time.monotonic() - began
        return trainer.finish()
    except torch.OutOfMemoryError:
        raise GoalError(Code.OUT_OF_MEMORY, "the GPU ran out of memory in training; lower map.max_gaussians") from None


def _shuffled_frames(keyframes: Sequence[Keyframe]) -> Iterator[Frame]:
    """Endless passes over the keyframes. They are decoded just ahead, so memory does not grow with their number."""
    rng, waiting = np.random.default_rng(0), deque[Future[Frame]]()
    with_depth = any(keyframe.thumbnail.any() for keyframe in keyframes)
    with ThreadPoolExecutor(DECODED_AHEAD) as pool:
        while True:
            for row in rng.permutation(len(keyframes)):
                waiting.append(pool.submit(_decoded, keyframes[row], with_depth))
                if len(waiting) > DECODED_AHEAD:
                    yield waiting.popleft().result()


def _decoded(keyframe: Keyframe, with_depth: bool) -> Frame:
    """With depth at the size of the colour, or none. It is negative on the robot, and on what has gone."""
    frame, k = keyframe.frame(), keyframe.camera.intrinsics
    zoom = min(LONGEST_SIDE / max(k.width, k.height), 1)
    size = round(k.width * zoom), round(k.height * zoom)
    color = cv2.resize(frame.color, size, interpolation=cv2.INTER_AREA)
    depth = cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT) if with_depth else None
    if depth is not None:
        depth[cv2.resize(keyframe.labels(), size, interpolation=cv2.INTER_NEAREST_EXACT) >= Label.ROBOT] = -1
    return replace(frame, camera=frame.camera.resized(*size), color=color, depth=depth)
