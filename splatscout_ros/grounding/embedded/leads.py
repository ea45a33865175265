"""Where to look closely: the warm spots of wide pictures, placed in the room."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.embedded.heat import hot_spots, spot_box
from splatscout_ros.perception.crop import Crop
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.navigator import Navigator

PEAK_WEIGHTS = 0.5, 0.3, 0.2  # of a spot's warmest patches: one alone is often noise
WORTH_A_LOOK = 0.45  # of the warmest lead's heat
LEAST_HEAT = 0.15
BESIDE = 1.0  # metres
LOOK_CONTEXT = 1.6


@dataclass(frozen=True, eq=False)
class Lead:
    crop: Crop
    box: Box
    """In the keyframe's pixels."""
    points: Floats
    """(N, 3) of its surface. There are none where the camera measured no depth."""
    heat: float

    def closest_look(self, navigator: Navigator) -> Crop:
        views = navigator.views(self.points, 1) if len(self.points) > 10 else []
        keyframe, box = (views[0].keyframe, views[0].box) if views else (self.crop.keyframe, self.box)
        return Crop.around(keyframe, box, LOOK_CONTEXT)

    def magnified(self) -> Crop:
        """Its own picture, or a window on it where the spot is small and the photograph has more to give."""
        is_small = max(self.box.width, self.box.height) < self.crop.sides[0] / 4 and self.crop.zoom < 1.3
        return Crop.around(self.crop.keyframe, self.box, 3) if is_small else self.crop

    def is_settled(self, looked: Crop, found: Sequence[Instance]) -> bool:
        """Whether it lies on something already found, or well inside a picture that has been examined."""
        if not len(self.points):
            is_inside = self.box.intersection(looked.box).area > 0.7 * self.box.area
            return self.crop.keyframe is looked.keyframe and is_inside
        pixels = looked.camera.project(self.points)[0] / looked.size
        shown = (np.abs(pixels - 0.5) < 0.45).all(axis=1) & looked.keyframe.sees(self.points)
        for each in found:
            shown |= KDTree(each.points).query(self.points)[0] < 0.03 + 0.15 * each.diameter
        return bool(shown.mean() > 0.7)


def leads_in(heats: Sequence[tuple[Crop, Floats]], beside: Sequence[Instance] = ()) -> list[Lead]:
    """The spots worth a look in crops with their heat maps, the warmest first; only those near any things `beside`."""
    leads = []
    for crop, heat in heats:
        for spot in hot_spots(heat):
            box, warmest = spot_box(spot, crop), np.sort(heat[spot])[::-1][: len(PEAK_WEIGHTS)]
            where = cv2.resize(spot.view(np.uint8), crop.size, interpolation=cv2.INTER_NEAREST) > 0
            warmth = float(warmest @ PEAK_WEIGHTS[: len(warmest)])
            leads.append(Lead(crop, crop.to_keyframe(box), crop.foreground(where), warmth))
    if beside:
        landmarks = KDTree(np.vstack([each.points for each in beside]))
        leads = [lead for lead in leads if landmarks.query(lead.points)[0].min(initial=np.inf) < BESIDE]
    leads.sort(key=lambda lead: -lead.heat)
    return [lead for lead in leads if lead.heat > max(WORTH_A_LOOK * leads[0].heat, LEAST_HEAT)]
