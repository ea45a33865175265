"""Gaussians and parts in a viser scene."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from splatscout_ros.perception.overlays import HIGHLIGHT
from splatscout_ros.perception.part import Part
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.viz import outline

if TYPE_CHECKING:
    from viser import SceneApi

UNIT = 0.01
"""Metres. viser sends covariances as float16, too coarse for millimetre Gaussians in square metres."""
WIDEST = 2.0
"""Metres of standard deviation, short of where float16 overflows."""
THICKNESS = 0.15
"""Of a Gaussian, as a share of its width: viser's are solid, and would vanish edge on."""
AXIS_RADIUS, POINT_SIZE = 0.002, 0.0025
"""Metres."""
ANSWER = "/answer"


def draw_map(scene: "SceneApi", gaussians: Gaussians, most: int) -> None:
    """Past `most`, a random share is drawn, widened to cover the same surface."""
    share = min(most / len(gaussians), 1.0)
    drawn = gaussians[np.random.default_rng(0).random(len(gaussians)) < share]
    widths = np.minimum(drawn.scales / share**0.5, WIDEST) / UNIT
    spans = drawn.axes * np.column_stack([widths, THICKNESS * widths.min(axis=1)])[:, None]
    covariances = spans @ spans.transpose(0, 2, 1)
    scene.add_gaussian_splats(
        "/map", drawn.means / UNIT, covariances, drawn.colors, drawn.opacities[:, None], scale=UNIT
    )


def draw_parts(scene: "SceneApi", parts: Sequence[Part]) -> None:
    """Each part's cloud, outline and label, in place of the last answer."""
    scene.remove_by_name(ANSWER)
    scene.add_frame(ANSWER, show_axes=False)
    for index, part in enumerate(parts):
        name, above = f"{ANSWER}/{index}", part.pose[:3, 3] + np.array([0, 0, part.size.max() / 2])
        scene.add_point_cloud(f"{name}_cloud", part.cloud.points, HIGHLIGHT, point_size=POINT_SIZE, precision="float32")
        for lines in outline.lines(part):
            scene.add_line_segments(f"{name}_{lines.name}", lines.segments, lines.color, thickness=AXIS_RADIUS / 2)
        scene.add_label(f"{name}_label", part.label, position=above, anchor="bottom-center")
        for arrow in outline.arrows(part):
            scene.add_arrows(
                f"{name}_{arrow.name}",
                arrow.ends[None],
                arrow.color,
                shaft_radius=AXIS_RADIUS,
                head_radius=3 * AXIS_RADIUS,
                head_length=8 * AXIS_RADIUS,
            )
