"""Brings a splat that was trained in a moved and rescaled frame back into its capture's."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel, PositiveFloat, ValidationError

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.splats.io.files import Splat, read_splat

_Row = tuple[float, float, float, float]


class _Placement(BaseModel):
    """As nerfstudio's dataparser_transforms.json has it: splat point = scale * (transform @ original point)."""

    transform: tuple[_Row, _Row, _Row] | tuple[_Row, _Row, _Row, _Row]
    scale: PositiveFloat = 1.0


def read_placed_splat(path: Path, placement_file: Path | None, world_from_original: Floats) -> Splat:
    """`world_from_original` is the capture's (4, 4) `applied_transform`, which nerfstudio folds into the placement."""
    splat = read_splat(path)
    if placement_file is None:
        return splat
    try:
        placement = _Placement.model_validate_json(placement_file.read_text(encoding="utf-8-sig"))
    except (ValidationError, UnicodeDecodeError):
        raise BadInputError(f'{placement_file} must be JSON with a 3x4 "transform" and a "scale" above 0') from None
    matrix = np.array(placement.transform)
    rotation = matrix[:3, :3]
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3) or np.linalg.det(rotation) < 0:
        raise BadInputError(f'{placement_file}: "transform" is not a rotation and a shift; a scale goes in "scale"')
    gaussians = splat.gaussians
    metric = replace(gaussians, means=gaussians.means / placement.scale, scales=gaussians.scales / placement.scale)
    world_from_splat = world_from_original @ pose.invert(pose.from_rotation(rotation, matrix[:3, 3]))
    if not np.isfinite(world_from_splat).all() or abs(np.linalg.det(world_from_splat) - 1) > 0.01:
        raise BadInputError(f"{placement_file} and the capture's applied_transform do not make a rotation and a shift")
    return replace(splat, gaussians=metric.transformed(world_from_splat))
