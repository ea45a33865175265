"""A goal as the action's request, and the responses as outcomes."""

from typing import Any

from splatscout_msgs.action import GroundPart
from splatscout_msgs.srv import RefreshPart
from splatscout_ros.errors import Code, GoalError
from splatscout_ros.grounding.goal import Goal, Outcome, Progress, check_text
from splatscout_ros.ros import conversions


def goal_request(goal: Goal, target_frame: str, region_frame: str) -> GroundPart.Goal:
    if goal.hints:
        raise GoalError(Code.INVALID_GOAL, "the action takes no hints; give it an image_box")
    check_text(goal.query, goal.object_id, target_frame, goal.image_box.frame_id if goal.image_box else "")
    try:
        (goal.query + goal.object_id).encode()
        return GroundPart.Goal(
            query=goal.query,
            target_frame=target_frame,
            timeout=conversions.duration_message(goal.timeout),
            max_steps=goal.max_steps,
            max_age=conversions.duration_message(goal.max_age),
            context_radius=float(goal.context_radius),
            image_box=conversions.image_box_message(goal.image_box),
            object_id=goal.object_id,
            region=conversions.region_message(goal.region, region_frame),
            afresh=goal.afresh,
            check_fields=True,
        )
    except (AssertionError, OverflowError, ValueError) as error:
        raise GoalError(Code.INVALID_GOAL, f"the goal does not fit its message: {error}") from None


def goal_outcome(result: GroundPart.Result, trace: tuple[Progress, ...]) -> Outcome:
    return Outcome(
        **_shared(result),
        parts=tuple(map(conversions.part_from, result.parts)),
        candidates=tuple(map(conversions.part_from, result.candidates)),
        seconds=conversions.seconds(result.elapsed),
        steps=result.steps,
        tokens=result.tokens,
        trace_id=result.trace_id,
        trace=trace,
    )


def refresh_outcome(response: RefreshPart.Response) -> Outcome:
    parts = (conversions.part_from(response.part),) if response.error_code == Code.NONE else ()
    return Outcome(**_shared(response), parts=parts)


def _shared(response: GroundPart.Result | RefreshPart.Response) -> dict[str, Any]:
    return {
        "code": Code(response.error_code),
        "message": response.error_msg,
        "map_id": response.map_id,
        "map_revision": response.map_revision,
        "suggested_views": tuple(conversions.pose_from(view.pose) for view in response.suggested_views),
    }
