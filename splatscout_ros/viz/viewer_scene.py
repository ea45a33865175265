"""Gaussians and parts in a viser scene."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.perception.part import Part
from splatscout_ros.perception.pictures import HIGHLIGHT
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.viz.drawing import AXIS_COLORS, CORNERS, EDGES

if TYPE_CHECKING:
    from viser import SceneApi

UNIT = 0.01
"""Metres. viser sends covariances as float16, too coarse for millimetre Gaussians in square metres."""
WIDEST = 2.0
"""Metres of standard deviation, short of where float16 overflows."""
THICKNESS = 0.15
"""Of a Gaussian, as a share of its width: viser's are solid, and would vanish edge on."""
AXIS_LENGTH, AXIS_RADIUS, POINT_SIZE = 0.08, 0.002, 0.0025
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
    """Each part's cloud, box and label, and the axes that its shape defines, in place of the last answer."""
    scene.remove_by_name(ANSWER)
    scene.add_frame(ANSWER, show_axes=False)
    for index, part in enumerate(parts):
        name, centre = f"{ANSWER}/{index}", part.pose[:3, 3]
        scene.add_frame(name, show_axes=False, wxyz=np.roll(pose.quaternion(part.pose), 1), position=centre)
        points = pose.apply(pose.invert(part.pose), part.cloud.points)
        scene.add_point_cloud(f"{name}/cloud", points, HIGHLIGHT, point_size=POINT_SIZE, precision="float32")
        scene.add_line_segments(
            f"{name}/box", CORNERS[EDGES, :] * part.size, (255, 255, 255), thickness=AXIS_RADIUS / 2
        )
        above = np.add(centre, (0, 0, part.size.max() / 2))
        scene.add_label(f"{ANSWER}/label{index}", part.label, position=above, anchor="bottom-center")
        half = part.size / 2
        if part.long_axis_valid:
            _arrow(scene, f"{name}/long_axis", (half[0], 0, 0), (half[0] + AXIS_LENGTH, 0, 0), AXIS_COLORS[0])
        if part.approach_valid:  # It ends at the part, as a gripper would.
            _arrow(scene, f"{name}/approach", (0, 0, -half[2] - AXIS_LENGTH), (0, 0, -half[2]), AXIS_COLORS[2])


def _arrow(
    scene: "SceneApi", name: str, tail: Sequence[float], tip: Sequence[float], color: tuple[int, int, int]
) -> None:
    ends, radius = np.array([[tail, tip]]), AXIS_RADIUS
    scene.add_arrows(name, ends, color, shaft_radius=radius, head_radius=3 * radius, head_length=8 * radius)
