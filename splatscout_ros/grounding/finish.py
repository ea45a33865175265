"""From the instances of an answer to whole parts."""

from collections.abc import Sequence

from splatscout_ros.grounding import run
from splatscout_ros.grounding.context import Context
from splatscout_ros.manipulation.grasps import with_grasps
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.part import Part
from splatscout_ros.settings import Settings
from splatscout_ros.tools.parent import with_parent


def finished(instances: Sequence[Instance], context: Context, settings: Settings) -> list[Part]:
    """Checked, and each with its parent, joint and grasps."""
    parts = run.to_parts(instances, context.budget.goal, context.scene.snapshot)
    return [
        with_grasps(with_parent(part, instance, context.tools), context.scene, settings.gripper)
        for part, instance in zip(parts, instances, strict=True)
    ]
