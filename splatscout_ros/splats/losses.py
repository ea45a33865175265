"""How far a rendering is from a photograph and its depth, and from being one smooth, thin surface."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from splatscout_ros.geometry.camera import Intrinsics
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.splats.recipes import Recipe
from splatscout_ros.splats.renderer import SOLID

STRUCTURE_SHARE = 0.2  # of the colour loss; the rest is the absolute error
WINDOW = 7  # pixels over which structure is compared
COVER_WEIGHT = 0.1  # of light that passes through the map
GRAZING = 0.1  # a ray that meets its surface more flatly than this has no reliable depth
EDGE_REACH = 3  # pixels from measured depth within which colour counts, since fusion drops the depth at edges
IN_FRONT = 0.015  # metres, for each metre of range, by which the map may stand before a measurement that shows it


class Layers(NamedTuple):
    """Composited pictures, none of them divided by alpha."""

    color: Tensor
    """(H, W, 3)."""
    normal: Tensor
    """(H, W, 3) in the camera's frame, facing it."""
    offset: Tensor
    """(H, W) the normal's product with any point of its plane."""
    centre_depth: Tensor
    """(H, W) metres."""
    alpha: Tensor
    """(H, W)."""
    distortion: Tensor
    """(H, W) metres."""


def total_loss(drawn: Layers, frame: Frame, recipe: Recipe, shaping: bool) -> Tensor:
    """`frame` has depth at the size of its colour, or none. `shaping` turns on the normal and distortion losses."""
    device = drawn.alpha.device
    rays = _rays(frame.camera.intrinsics, device)
    facing = (drawn.normal * rays).sum(dim=2)
    solid = (drawn.alpha > SOLID) & (facing < -GRAZING)
    depth = drawn.offset / facing.clamp(max=-GRAZING)

    loss, counted = depth.new_zeros(()), torch.ones_like(solid)
    if frame.depth is not None:
        measured = torch.from_numpy(frame.depth).to(device)
        error = (depth - measured) / measured.clamp(min=1e-3)
        counted = _near(measured > 0, EDGE_REACH)
        if recipe.is_refinement:
            # A thing that came after the photograph was taken must not be faded away to fit it.
            counted &= (drawn.alpha > SOLID) & ~((measured > 0) & (error < -IN_FRONT))
        loss = recipe.depth_weight * (error.abs() * (counted & solid & (measured > 0))).mean()
        loss = loss + COVER_WEIGHT * ((1 - drawn.alpha) * (counted & (measured > 0))).mean()

    photograph = torch.from_numpy(frame.color).to(device) / 255
    color = torch.where(counted[..., None], drawn.color, photograph)
    loss = loss + torch.lerp((color - photograph).abs().mean(), 1 - _similarity(color, photograph), STRUCTURE_SHARE)
    if shaping:
        spread = drawn.distortion * counted / drawn.centre_depth.detach().clamp(min=1e-3)
        loss = loss + recipe.distortion_weight * spread.mean()
        loss = loss + recipe.normal_weight * _normal_error(drawn, rays * depth[..., None], solid & counted)
    return loss


def _rays(k: Intrinsics, device: torch.device) -> Tensor:
    """(H, W, 3) with z = 1."""
    x = torch.linspace((0.5 - k.cx) / k.fx, (k.width - 0.5 - k.cx) / k.fx, k.width, device=device)
    y = torch.linspace((0.5 - k.cy) / k.fy, (k.height - 0.5 - k.cy) / k.fy, k.height, device=device)
    return torch.stack(torch.broadcast_tensors(x, y[:, None], x.new_ones(())), dim=2)


def _near(pixels: Tensor, reach: int) -> Tensor:
    return functional.max_pool2d(pixels[None].float(), 2 * reach + 1, 1, reach)[0] > 0


def _similarity(first: Tensor, second: Tensor) -> Tensor:
    """Mean SSIM of two (H, W, 3) pictures, over square windows."""
    moments = torch.cat([first, second, first * second, first * first + second * second], dim=2).permute(2, 0, 1)
    a, b, product, squares = functional.avg_pool2d(moments.contiguous(), WINDOW, 1).chunk(4)
    shared, own = a * b, a * a + b * b
    return (
        (2 * shared + 0.01**2) * (2 * (product - shared) + 0.03**2) / ((own + 0.01**2) * (squares - own + 0.03**2))
    ).mean()


def _normal_error(drawn: Layers, points: Tensor, usable: Tensor) -> Tensor:
    down, right = points[2:, 1:-1] - points[:-2, 1:-1], points[1:-1, 2:] - points[1:-1, :-2]
    of_depth = functional.normalize(torch.linalg.cross(down, right), dim=2)
    error = drawn.alpha[1:-1, 1:-1] - (drawn.normal[1:-1, 1:-1] * of_depth).sum(dim=2)
    return (error * ~_near(~usable, 1)[1:-1, 1:-1]).mean()
