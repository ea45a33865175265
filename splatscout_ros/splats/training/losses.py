"""How far a rendering is from a photograph and its depth, and from being one smooth, thin surface."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from splatscout_ros.splats.renderer import SOLID
from splatscout_ros.splats.training.recipes import Recipe

STRUCTURE_SHARE = 0.2  # of the colour loss; the rest compares single pixels
SQUARED_WEIGHT = 4.0  # of the squared error beside the absolute one, so that fringes and holes are mended first
WINDOW = 7  # pixels over which structure is compared
COVER_WEIGHT = 0.1  # of light that passes through the map
GRAZING = 0.1  # a ray that meets its surface more flatly than this has no reliable depth
EDGE_REACH = 15  # pixels from measured depth within which colour counts: edges have none, but nor has a masked arm


class Layers(NamedTuple):
    """Composited images, none of them divided by alpha."""

    image: Tensor
    """(H, W, 8): RGB, the normal in the camera's frame, its product with the centre, and the centre's depth."""
    alpha: Tensor
    """(H, W)."""
    distortion: Tensor
    """(H, W) metres."""


def gradients(
    recipe: Recipe, color: Tensor, rays: Tensor, shaping: Tensor, depth: Tensor | None = None, **layers: Tensor
) -> list[Tensor]:
    """Of the whole loss by each of the `Layers`, for a photograph's (H, W, 3) bytes of `color`.

    (H, W) `depth` is 0 where unknown, and negative where the photograph was painted over. The scalar `shaping`
    weighs the normal and distortion losses.
    """
    drawn = Layers(**{name: layer.detach().requires_grad_() for name, layer in layers.items()})
    with torch.enable_grad():
        return list(torch.autograd.grad(_loss(drawn, color / 255, depth, rays, shaping, recipe), drawn))


def _loss(
    drawn: Layers, photograph: Tensor, measured: Tensor | None, rays: Tensor, shaping: Tensor, recipe: Recipe
) -> Tensor:
    color, normal, offset, centre_depth = (part.squeeze(2) for part in drawn.image.split([3, 3, 1, 1], dim=2))
    facing = (normal * rays).sum(dim=2)
    solid = (drawn.alpha > SOLID) & (facing < -GRAZING)
    depth = offset / facing.clamp(max=-GRAZING)

    loss, counted = depth.new_zeros(()), torch.ones_like(solid)
    if measured is not None:
        counted = _near(measured > 0, EDGE_REACH) & (measured >= 0)
        error = (depth - measured).abs() / measured.clamp(min=1e-3)
        loss = ((recipe.depth_weight * error * solid + COVER_WEIGHT * (1 - drawn.alpha)) * (measured > 0)).mean()

    color = torch.where(counted[..., None], color, photograph)
    difference = (color - photograph).abs()
    pointwise = (difference * (1 + SQUARED_WEIGHT * difference)).mean()
    spread = (drawn.distortion * counted / centre_depth.detach().clamp(min=1e-3)).mean()
    tilt = _normal_error(normal, drawn.alpha, rays * depth[..., None], solid & counted)
    loss = loss + torch.lerp(pointwise, 1 - _similarity(color, photograph), STRUCTURE_SHARE)
    return loss + shaping * (recipe.distortion_weight * spread + recipe.normal_weight * tilt)


def _near(pixels: Tensor, reach: int) -> Tensor:
    across = functional.max_pool2d(pixels[None].float(), (1, 2 * reach + 1), 1, (0, reach))
    return functional.max_pool2d(across, (2 * reach + 1, 1), 1, (reach, 0))[0] > 0


def _similarity(first: Tensor, second: Tensor) -> Tensor:
    """Mean SSIM of two (H, W, 3) images, over square windows."""
    moments = torch.cat([first, second, first * second, first * first + second * second], dim=2).permute(2, 0, 1)
    a, b, product, squares = functional.avg_pool2d(moments.contiguous(), WINDOW, 1).chunk(4)
    shared, own = a * b, a * a + b * b
    return (
        (2 * shared + 0.01**2) * (2 * (product - shared) + 0.03**2) / ((own + 0.01**2) * (squares - own + 0.03**2))
    ).mean()


def _normal_error(normal: Tensor, alpha: Tensor, points: Tensor, usable: Tensor) -> Tensor:
    down, right = points[2:, 1:-1] - points[:-2, 1:-1], points[1:-1, 2:] - points[1:-1, :-2]
    of_depth = functional.normalize(torch.linalg.cross(down, right), dim=2)
    error = alpha[1:-1, 1:-1] - (normal[1:-1, 1:-1] * of_depth).sum(dim=2)
    return (error * ~_near(~usable, 1)[1:-1, 1:-1]).mean()
