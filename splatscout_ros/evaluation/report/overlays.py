"""A query's image: the truth and the prediction, outlined on crops of photographs."""

from collections.abc import Sequence

import cv2
import numpy as np

from splatscout_ros.evaluation.answer import Answer, Selected
from splatscout_ros.evaluation.case import Comparison, Score
from splatscout_ros.evaluation.patch import Patch
from splatscout_ros.geometry.arrays import Bytes
from splatscout_ros.geometry.box import Box
from splatscout_ros.perception.navigation.navigator import Navigator
from splatscout_ros.perception.overlays import HIGHLIGHT, captioned, sheet

TRUTH = (0, 255, 0)
TILE = 376  # pixels
CONTEXT = 1.4  # a crop's side over that of what it shows
LEAST_SIDE = 96  # pixels of the photograph


def query_image(answer: Answer, score: Score) -> Bytes | None:
    """The worst, the middle and the best test frame; or, where there are none, the answer in a keyframe."""
    ranked = sorted(score.comparisons, key=lambda each: score.ious[each.frame])
    if not ranked:
        return _in_a_keyframe(answer.region) if isinstance(answer.region, Selected) else None
    shown = [ranked[index] for index in sorted({0, len(ranked) // 2, len(ranked) - 1})]
    return sheet([captioned(_tile(each), f"{each.frame}  IoU {score.ious[each.frame]:.2f}") for each in shown], 3)[0]


def _in_a_keyframe(region: Selected) -> Bytes | None:
    for view in Navigator(region.scene.keyframes).views(region.points, 1):
        keyframe = view.keyframe
        comparison = Comparison(keyframe.name, keyframe.color, Patch.empty(), region.seen(keyframe.camera))
        return captioned(_tile(comparison), f"keyframe {keyframe.name}")
    return None


def _tile(comparison: Comparison) -> Bytes:
    photograph = comparison.photograph()
    window = _window([comparison.truth, comparison.prediction], Box(0, 0, *photograph.shape[1::-1]))
    gain = TILE / max(window.width, window.height)
    size = round(window.width * gain), round(window.height * gain)
    tile = cv2.resize(photograph[window.slices], size, interpolation=cv2.INTER_CUBIC if gain > 1 else cv2.INTER_AREA)
    for patch, color, thickness in ((comparison.truth, TRUTH, 2), (comparison.prediction, HIGHLIGHT, 1)):
        mask = cv2.resize(patch.within(window).astype(np.float32), size) > 0.5
        contours = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        cv2.drawContours(tile, contours, -1, color, thickness)
    return tile


def _window(patches: Sequence[Patch], image: Box) -> Box:
    corners = np.reshape([patch.box for patch in patches if patch.area] or [image], (-1, 2))
    box = Box.around_points(corners)
    return box.square(max(CONTEXT * max(box.width, box.height), LEAST_SIDE), image)
