"""Finds the thing at a 3D point or in a 3D box, with no VLM."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from splatscout_ros.errors import Code
from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.context import Context
from splatscout_ros.grounding.goal import State
from splatscout_ros.grounding.policy import NoAnswerError
from splatscout_ros.grounding.scope import Scope
from splatscout_ros.objects.family import is_in_box
from splatscout_ros.objects.ids import UNNAMED
from splatscout_ros.perception import overlays
from splatscout_ros.perception.describe import geometry_fault
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.shape.planes import fit_plane
from splatscout_ros.tools.region import NoMaskError, Region


@dataclass(frozen=True)
class RegionPolicy:
    scope: Scope
    known: Floats | None = None
    """(N, 3) of a known object that fills the box. Its outline is a tighter prompt than the box's contents."""
    tries: int = 3
    """Keyframes in which the thing is sought."""
    shell: float = 0.05
    """Metres about a box, in which a plane that runs through it is sought."""
    least_points: int = 20
    """That a box must hold beside such a plane."""

    def prepare(self) -> None:
        """There is nothing to load."""

    def __call__(self, context: Context) -> Sequence[Instance]:
        context.budget.step()
        tools, scope, others = context.tools, self.scope, list[Instance]()
        fits = scope.holds if scope.is_point else scope.encloses
        for region in self._regions(context):
            context.budget.report(State.SEGMENTING, f"Segmenting what is {scope.name} in {region.keyframe.name}")
            with suppress(NoMaskError):
                others.append(instance := tools.propagate(tools.segment(region, UNNAMED)))
                if not instance.is_empty and fits(instance.points) and not geometry_fault(instance):
                    note = f"Lifted from {len(instance.masks)} views"
                    context.budget.report(State.LIFTING, note, overlays.evidence(instance, region.keyframe.name))
                    return [instance]
        if poor := [each for each in others if not each.is_empty and fits(each.points)]:
            return poor[:1]  # the checks on its geometry say what is wrong
        message = f"no keyframe shows one whole thing {scope.name}; point at its middle, or box all of it"
        raise NoAnswerError(Code.NOT_FOUND, message, others)

    def _regions(self, context: Context) -> Iterator[Region]:
        if self.scope.is_point:
            point = self.scope.box.pose[None, :3, 3]
            for keyframe, _ in context.tools.views_of(self.scope.surface, 2 * self.tries):
                if keyframe.sees(point)[0]:
                    yield Region(keyframe, Box.around_points(keyframe.camera.project(point)[0]))
        else:
            views = [] if self.known is None else context.tools.views_of(self.known, 1)
            views += context.tools.views_of(self._without_support(context), self.tries)
            yield from (
                Region(keyframe, box.padded(1).intersection(keyframe.camera.intrinsics.box)) for keyframe, box in views
            )

    def _without_support(self, context: Context) -> Floats:
        """(N, 3) the surface in the box, but for a table or a door that runs on beyond it."""
        scene, inside, box = context.scene, self.scope.surface, self.scope.box
        scene.include(inside)
        near = scene.gaussians.means[scene.near(inside, self.shell)]
        tolerance = scene.accuracy.tolerance(1.0) / 2
        plane = fit_plane(near[~is_in_box(near, box.pose, box.size)], tolerance, box.pose[:3, 3])
        rest = inside[np.abs(plane.heights(inside)) > tolerance] if plane else inside
        return rest if len(rest) >= max(self.least_points, len(inside) // 50) else inside
