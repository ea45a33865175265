"""Finds the whole that a part belongs to, and how that opens. It calls no model, and goes by no name."""

import logging
from dataclasses import dataclass, field, replace

import numpy as np

from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.geometry.principal import principal_axes
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.objects.joints.face import frame_of
from splatscout_ros.objects.joints.panel import Panel, PanelConfig, extent, find_panel, pulls_on, roughness_at, sampled
from splatscout_ros.objects.joints.shape import ShapeConfig, joint_from_shape, twins_of
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.part import Parent, Part
from splatscout_ros.perception.scene import Scene
from splatscout_ros.perception.shape.planes import fit_plane
from splatscout_ros.tools.body import BodyConfig, find_body, stands
from splatscout_ros.tools.map_tools import MapTools

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ParentConfig:
    fitting: tuple[float, float, float] = 1.3, 0.14, 0.045
    """Metres along its principal axes, beyond the depth's roughness, within which a part may be a handle or a knob."""
    flat: float = 0.6
    """The share of a front's own surface that lies in its plane."""
    same_front: float = 0.6
    """The IoU of a part with the panel of a pull on it, for it to be that panel."""
    least_cabinet: float = 0.4
    """Metres: the side of a narrower loose thing is not taken for a door."""
    roughest_unknown: float = 0.02
    """Metres of roughness in the depth, beyond which a panel is given only if it fits a joint."""
    body: BodyConfig = field(default_factory=BodyConfig)
    panel: PanelConfig = field(default_factory=PanelConfig)
    shape: ShapeConfig = field(default_factory=ShapeConfig)


def with_parent(part: Part, instance: Instance, tools: MapTools) -> Part:
    """The part with its `parent` and its `joint`, where the map shows them. No goal fails for want of them."""
    tools.check()
    view = instance.masks[int(instance.agreements.argmax())].crop.keyframe
    try:
        parent, joint = parent_and_joint(part.cloud.thinned(0.004).points, instance.scene, view)
    except Exception:
        _log.exception("the parent of '%s' could not be found", part.label)
        return part
    return replace(part, parent=parent, joint=joint)


def parent_and_joint(
    points: Floats, scene: Scene, view: Keyframe, config: ParentConfig = ParentConfig()
) -> tuple[Parent | None, Joint]:
    """Of the part with (N, 3) points, which `view` shows well."""
    roughness = roughness_at(points, view)
    sides = np.ptp(np.percentile(points @ principal_axes(points).axes.T, [2, 98], axis=0), axis=0)
    if (sides > np.add(config.fitting, 3 * roughness)).any():
        if (joint := _own_joint(points, scene, view, config)).moves:
            return None, joint
        around = sampled(scene, points, 2 * config.body.contact, config.body.spacing)
        return None, Joint("none" if stands(points, around, roughness, config.body) else "unknown")
    around = sampled(scene, points, config.body.largest + config.body.contact, config.body.spacing)
    body = find_body(points, around, roughness, config.body)
    if body and not body.parent:
        return None, Joint("none")
    panel = find_panel(points, scene, view, config.panel)
    joint = joint_from_shape(panel, scene.heights[0], config.shape) if panel else Joint()
    if body and body.parent:
        is_cabinet = joint.type == "prismatic" or (joint.moves and body.parent.size[0] > config.least_cabinet)
        if not is_cabinet:
            return body.parent, Joint("none")
    return panel.as_parent() if panel and (joint.moves or _is_sure(panel, config)) else None, joint


def _is_sure(panel: Panel, config: ParentConfig) -> bool:
    """Whether an outline that fits no joint is still to be trusted as that of the part's own panel."""
    is_clear = panel.roughness < config.roughest_unknown and panel.seen.all()
    return bool(is_clear and not panel.pull_is_flat and not twins_of(panel, config.shape))


def _own_joint(points: Floats, scene: Scene, view: Keyframe, config: ParentConfig) -> Joint:
    """Of a part that is itself a drawer's front or a door, by the pull that stands on it."""
    roughness = roughness_at(points, view)
    plane = fit_plane(points, roughness + config.panel.raised / 2, view.camera.position)
    if not plane or plane.support < config.flat or abs(plane.normal[2]) > config.panel.face.steepest:
        return Joint()
    face = frame_of(plane, plane.point, 0)
    around = sampled(scene, points, config.panel.face.standoff, config.panel.spacing).transformed(pose.invert(face))
    pulls = pulls_on(around, extent(pose.apply(pose.invert(face), points)), roughness, config.panel)
    panel = find_panel(pose.apply(face, max(pulls, key=len)), scene, view, config.panel) if pulls else None
    if not panel or panel.box.iou(extent(pose.apply(pose.invert(panel.face), points))) < config.same_front:
        return Joint()
    return joint_from_shape(panel, scene.heights[0], config.shape)
