"""Photometric training of planar Gaussians with gsplat, one photograph to a step."""

import math
from functools import lru_cache, partial

import gsplat
import numpy as np
import torch
from gsplat.strategy import ops
from torch import Tensor

from splatscout_ros.geometry.arrays import Ints
from splatscout_ros.geometry.camera import Intrinsics
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.splats.backends import WHOLE_DEVICE
from splatscout_ros.splats.cuda.raster import Projection, Tiles, rows_in_view, upload
from splatscout_ros.splats.cuda.replay import Replayed
from splatscout_ros.splats.culling import FILTER_MARGIN
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.renderer import NEAR_PLANE
from splatscout_ros.splats.training.losses import Layers, gradients
from splatscout_ros.splats.training.recipes import Recipe, Trained

RATES = {"scales": 0.015, "quats": 0.003, "opacities": 0.15, "colors": 0.01}  # Adam's first steps
LAST_RATE = 0.05  # share of its first step that each ends with
THICKNESS = 1e-9  # gsplat wants a third scale, and scatters the halves of a split Gaussian by it
ROUND = 100  # steps between rounds of densifying and pruning
CONFINED_EVERY = 10  # steps
GROWING_UNTIL = 0.6  # share of the training
SHAPING_FROM = 0.2  # likewise, for Gaussians that start as points
LEAST_GRADIENT = 0.0002  # mean gradient, by position in half images, at which a Gaussian is densified
SPLIT_FROM = 1.5  # pixels of standard deviation in the closest view; smaller ones are cloned
LEASH = 1.0  # how far refinement may move a Gaussian along each axis, in its smaller standard deviations
MAX_SWELL = 1.5  # and the factor by which it may widen one; more gives better images, but moves small parts' boxes
SHOWN_FROM = 0.01  # share of its integral that a Gaussian must show in a view for refinement to change it
IN_FRONT = 0.015  # metres, for each metre of range, by which a Gaussian may stand before a measurement that shows it
CLEAR_ABOUT = 2  # pixels to each side that must see through a Gaussian too, which an edge does not explain


class Trainer:
    def __init__(self, start: Gaussians, recipe: Recipe, most: int, seen: Ints | None = None) -> None:
        """Densifying stops at `most` Gaussians. (N,) `seen` stamps say when each was last measured, if they were."""
        self._recipe, self._most, self._ids, self._steps = recipe, most, start.ids, 0
        values = {
            "means": upload(start.means),
            "quats": upload(start.rotations).roll(1, dims=1),  # gsplat has w first
            "scales": torch.nn.functional.pad(upload(start.scales), (0, 1)).clamp(min=THICKNESS).log(),
            "opacities": upload(start.opacities).logit(1e-4),
            "colors": upload(start.colors),
        }
        self._homes, self._sizes = values["means"].clone(), values["scales"].exp()
        self._rates = RATES | {"means": recipe.move_rate * float(self._sizes.amax(dim=1).median())}
        self._params = {name: torch.nn.Parameter(value) for name, value in values.items()}
        self._optimizers = {name: gsplat.SelectiveAdam([p], 1e-15, (0.9, 0.99)) for name, p in self._params.items()}
        # gsplat carries these along when it adds and removes Gaussians.
        self._state = {
            name: torch.zeros_like(values["opacities"])
            for name in ("gradient_2d", "views", "pixels", "is_new", "is_late")
        }
        self._state["source"] = torch.arange(len(start), device=self._homes.device)
        self._gradients = Replayed(partial(gradients, recipe), self._homes.device.type)
        self._seen = None if seen is None else torch.tensor(seen, device=self._homes.device)

    def step(self, frame: Frame, progress: float) -> None:
        """Fit `frame` a little better. `progress` runs from 0 to 1 over the training."""
        means, camera = self._params["means"], frame.camera
        sizes = self._params["scales"].detach().amax(dim=1).exp()
        rows = rows_in_view(means.detach(), sizes, camera)
        view, k = upload(camera.camera_from_world), camera.intrinsics
        target = {"color": torch.from_numpy(frame.color).to(rows.device), "rays": _rays(k)}
        if frame.depth is not None:
            target["depth"] = upload(frame.depth)
            if self._seen is not None:  # a thing that came after the photograph must not be faded away to fit it
                later = self._seen[self._state["source"][rows]] > frame.stamp
                rows = rows[~self._were_absent(rows, later, view, k, target["depth"])]
        if not len(rows):
            return
        shaping = view.new_full((), self._recipe.is_refinement or progress > SHAPING_FROM)
        drawn, shown = self._draw(rows, view, k)
        with torch.no_grad():
            slopes = self._gradients(shaping=shaping, **target, **drawn._asdict())
        with WHOLE_DEVICE:
            torch.autograd.backward(drawn, slopes)
        with torch.no_grad():
            if progress < GROWING_UNTIL:
                self._note_pull(rows, sizes[rows], view, k)
            self._descend(rows, shown, progress)
            self._steps += 1
            if self._steps % CONFINED_EVERY == 0:
                self._confine()
            if self._steps % ROUND == 0 and progress < GROWING_UNTIL:
                self._prune()
                self._densify()

    @torch.no_grad()
    def finish(self) -> Trained:
        self._confine()
        self._prune()
        p, sources = self._params, self._state["source"].cpu().numpy()
        rotations = torch.nn.functional.normalize(p["quats"]).roll(-1, dims=1)
        values = p["means"], rotations, p["scales"][:, :2].exp(), p["opacities"].sigmoid(), p["colors"]
        gaussians = Gaussians(*[value.detach().cpu().numpy() for value in values] + [self._ids[sources]])
        return Trained(gaussians, sources, self._state["is_new"].bool().cpu().numpy(), self._steps)

    @torch.no_grad()
    def _were_absent(self, rows: Tensor, later: Tensor, view: Tensor, k: Intrinsics, depth: Tensor) -> Tensor:
        """(M,) which of the rows that were measured `later` than a photograph its (H, W) `depth` sees through.

        Where that is unknown, those count that some earlier photograph has seen through with all the pixels about them.
        """
        x, y, z = torch.addmm(view[:3, 3], self._params["means"][rows], view[:3, :3].T).T
        where = (y / z * k.fy + k.cy).clamp(0, k.height - 1).long(), (x / z * k.fx + k.cx).clamp(0, k.width - 1).long()
        nearest = -torch.nn.functional.max_pool2d(-depth[None], 2 * CLEAR_ABOUT + 1, 1, CLEAR_ABOUT)[0]
        beyond, is_late = z * (1 + IN_FRONT), self._state["is_late"]
        is_late[rows] = torch.maximum(is_late[rows], (later & (nearest[where] > beyond)).float())
        return later & torch.where(depth[where] > 0, depth[where] > beyond, is_late[rows] > 0)

    def _draw(self, rows: Tensor, view: Tensor, k: Intrinsics) -> tuple[Layers, Tensor]:
        """As `renderer.render` draws them, with the depth of the ray's hit; and (M,) which may be changed."""
        seen = {name: param.index_select(0, rows) for name, param in self._params.items()}
        shapes = seen["means"], seen["quats"], seen["scales"].exp()
        projected = gsplat.fully_fused_projection_2dgs(
            *shapes, view[None], upload(k.matrix[None]), k.width, k.height, near_plane=NEAR_PLANE
        )
        radii, centres, depths, transforms, normals = (each.squeeze(0) for each in projected)
        drawn = radii[:, :1] > 0  # gsplat writes nothing else for the others
        normals, radii = torch.where(drawn, normals, 0), (radii + math.floor(FILTER_MARGIN)) * drawn
        local = seen["means"] @ view[:3, :3].T + view[:3, 3]
        offsets = (normals * local).sum(dim=1, keepdim=True)
        opacities, shown = seen["opacities"].sigmoid(), drawn[:, 0]
        tiles = Tiles(Projection(transforms, centres, depths, opacities, centres, radii), k)
        if self._recipe.is_refinement:
            # Adam takes full steps on the faint gradients of hidden Gaussians, and would wreck what no keyframe shows.
            with torch.no_grad():
                integral = 2 * math.pi * k.fx**2 * opacities * shapes[2][:, :2].prod(dim=1) / local[:, 2] ** 2
                shown = tiles.accumulate(view.new_ones(k.height, k.width, 1))[:, 0] > SHOWN_FROM * integral
        return Layers(*tiles.composite(torch.cat([seen["colors"], normals, offsets, local[:, 2:]], dim=1))), shown

    def _note_pull(self, rows: Tensor, sizes: Tensor, view: Tensor, k: Intrinsics) -> None:
        """Sum the gradients by position in the image. gsplat's own figure for them is written in a race."""
        means, state = self._params["means"], self._state
        pixel = (means[rows] @ view[2, :3] + view[2, 3]) / k.fx
        gradient_2d = (means.grad[rows] @ view[:2, :3].T).norm(dim=1) * pixel * (k.width / 2)
        shown = gradient_2d > 0
        state["gradient_2d"].index_add_(0, rows, gradient_2d.nan_to_num(0, 0))
        state["views"].index_add_(0, rows, shown.float())
        state["pixels"][rows] = torch.maximum(state["pixels"][rows], shown * sizes / pixel)

    def _descend(self, rows: Tensor, shown: Tensor, progress: float) -> None:
        visible = torch.zeros_like(self._state["gradient_2d"], dtype=torch.bool).index_copy_(0, rows, shown)
        for name, optimizer in self._optimizers.items():
            self._params[name].grad.nan_to_num_(0, 0, 0)  # a ray may lie in a Gaussian's plane
            optimizer.param_groups[0]["lr"] = self._rates[name] * LAST_RATE ** (progress**2)
            optimizer.step(visible)
            self._params[name].grad = None

    def _confine(self) -> None:
        self._params["colors"].clamp_(0, 1)
        if self._recipe.is_refinement:
            homes, sizes = self._homes[self._state["source"]], self._sizes[self._state["source"]]
            leash = LEASH * sizes[:, :2].amin(dim=1, keepdim=True)
            self._params["means"].clamp_(homes - leash, homes + leash)
            self._params["scales"].clamp_(max=(MAX_SWELL * sizes).log())

    def _prune(self) -> None:
        faint = self._params["opacities"].sigmoid() < self._recipe.least_opacity
        ops.remove(self._params, self._optimizers, self._state, faint)

    def _densify(self) -> None:
        state, count = self._state, len(self._state["gradient_2d"])
        gradient_2d, large = state["gradient_2d"] / state["views"].clamp(min=1), state["pixels"] > SPLIT_FROM
        if self._recipe.is_refinement:  # the surface is already covered, so clones would add nothing
            gradient_2d *= large
        strongest = gradient_2d.topk(int(np.clip(self._most - count, 0, self._recipe.growth * count))).indices
        chosen = torch.zeros_like(large).index_fill_(0, strongest, True) & (gradient_2d > LEAST_GRADIENT)
        cloned, halved = chosen & ~large, chosen & large
        state["is_new"][halved] = 1
        ops.duplicate(self._params, self._optimizers, state, cloned)  # appends the clones
        state["is_new"][count:] = 1
        ops.split(self._params, self._optimizers, state, torch.cat([halved, halved.new_zeros(int(cloned.sum()))]))
        for name in ("gradient_2d", "views", "pixels"):
            state[name].zero_()


@lru_cache(4)
def _rays(k: Intrinsics) -> Tensor:
    """(H, W, 3) with z = 1."""
    return upload(k.rays(k.pixel_centres()))
