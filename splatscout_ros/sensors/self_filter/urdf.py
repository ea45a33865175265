"""The shapes of a robot's links, from the text of its URDF. The joints are left to TF."""

import io
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.sensors.self_filter import limits
from splatscout_ros.sensors.self_filter.distance_field import DistanceField, distance_field
from splatscout_ros.sensors.self_filter.meshes import find_mesh, read_mesh

KINDS = "visual", "collision"
"""Best first. A camera sees the visual shape, and collision shapes are often far larger."""
TAGS = "link", *KINDS, "origin", "geometry", "box", "cylinder", "sphere", "mesh"
"""Those that are read, in whatever namespace."""


class RobotModel(NamedTuple):
    links: dict[str, DistanceField]
    faults: dict[str, str]
    """Why each of the other links that have geometry is left out."""


def read_urdf(text: str, folders: Sequence[Path] = ()) -> RobotModel:
    """Meshes are also looked for in `folders`. Raises BadInputError if none of the text can be used."""
    model, budget = RobotModel({}, {}), limits.MOST_ROBOT_TRIANGLES
    for link in _links(text):
        name = link.get("name", "")
        for kind in (each for each in KINDS if link.find(each) is not None):
            try:
                triangles = _surface(link.findall(kind), folders, min(budget, limits.MOST_TRIANGLES))
                budget -= len(triangles)
                model.links[name] = distance_field(triangles)
            except BadInputError as error:
                model.faults.setdefault(name, str(error))
            else:
                model.faults.pop(name, None)
                break
    return model


def _links(text: str) -> list[Any]:
    from lxml import etree

    if len(text) > limits.MOST_CHARACTERS:
        raise BadInputError(f"it has more than {limits.MOST_CHARACTERS:,} characters")
    limits.check_xml(data := text.strip().encode(errors="replace"))
    # Gazebo's tags often have prefixes that were never declared, which ROS tolerates.
    parser = etree.XMLParser(encoding="utf-8", recover=True, resolve_entities=False, remove_comments=True)
    root = etree.fromstring(data, parser)
    if fatal := parser.error_log.filter_from_fatals():
        raise BadInputError(f"it is not XML ({fatal[0].message}, line {fatal[0].line})")
    etree.strip_tags(root, etree.ProcessingInstruction)
    if etree.QName(root).localname != "robot":
        raise BadInputError("it is not a URDF, whose root is <robot>")
    for element in root.iter(*(f"{{*}}{tag}" for tag in TAGS)):
        element.tag = element.tag.rpartition("}")[2]
    links = root.xpath("link[visual or collision]")
    if len(links) > limits.MOST_LINKS or root.xpath("count(link/visual | link/collision)") > limits.MOST_SHAPES:
        raise BadInputError(f"it has more than {limits.MOST_LINKS} links or {limits.MOST_SHAPES} shapes")
    return list(links)


def _surface(elements: Sequence[Any], folders: Sequence[Path], most: int) -> Floats:
    """(N, 3, 3) triangles of a link's <visual> or <collision> elements, in its frame."""
    surfaces = []
    for element in elements:
        try:
            shape = _parsed(element)
            triangles = _triangles(shape.geometry, folders)
            surfaces.append(triangles if shape.origin is None else pose.apply(shape.origin, triangles))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise BadInputError(f"its <{element.tag}> is malformed ({error})") from None
        if (most := most - len(triangles)) < 0:
            raise BadInputError("it has too many triangles")
        if not np.abs(surfaces[-1]).max() < limits.FARTHEST:
            raise BadInputError(f"its shape is not finite, or reaches over {limits.FARTHEST:g} m; check its scale")
    return np.concatenate(surfaces)


def _parsed(element: Any) -> Any:
    """yourdfpy gives up at its first fault, so it gets one shape at a time, and none of what is not needed."""
    from lxml import etree
    from yourdfpy import URDF

    robot = etree.Element("robot", name="")
    shape = etree.SubElement(etree.SubElement(robot, "link", name=""), "collision")
    shape.extend(deepcopy(child) for child in element if child.tag in ("origin", "geometry"))
    parsed = URDF.load(io.BytesIO(etree.tostring(robot)), build_scene_graph=False, load_meshes=False)
    return parsed.robot.links[0].collisions[0]


def _triangles(geometry: Any, folders: Sequence[Path]) -> Floats:
    from trimesh import creation

    if mesh := geometry.mesh:
        return read_mesh(find_mesh(mesh.filename, folders)) * (1.0 if mesh.scale is None else mesh.scale)
    if geometry.box:
        unit, size = creation.box(), geometry.box.size
    elif cylinder := geometry.cylinder:
        unit, size = creation.cylinder(1, 1, sections=48), (cylinder.radius, cylinder.radius, cylinder.length)
    else:
        unit, size = creation.icosphere(), geometry.sphere.radius
    return np.asarray(unit.triangles) * size
