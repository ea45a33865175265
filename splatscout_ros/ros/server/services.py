"""The node's services."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger

from splatscout_msgs.srv import FindPlacement, ForgetObject, ListObjects, LoadMap, RefreshPart, SaveMap
from splatscout_ros.errors import Code, GoalError
from splatscout_ros.ros import topics
from splatscout_ros.ros.conversions import object_message, pose_message, xyz_from
from splatscout_ros.ros.server.failures import explain
from splatscout_ros.ros.server.pipeline import Pipeline
from splatscout_ros.ros.server.threads import in_thread
from splatscout_ros.settings.grounding import GoalSettings


def create_services(node: Node, current: Callable[[], Pipeline | None], defaults: Callable[[], GoalSettings]) -> None:
    """Each call runs on a thread, so that a long save delays neither goals nor images nor the other services."""

    def pipeline() -> Pipeline:
        if found := current():
            return found
        raise GoalError(Code.MAP_NOT_READY, "the node is not configured")

    def command(work: Callable[[Pipeline, Any], str], request: Any, response: Any) -> Any:
        try:
            response.message, response.success = work(pipeline(), request), True
        except Exception as error:
            response.message = str(explain(node, error))
        return response

    def coded(work: Callable[[Pipeline, Any], Any], request: Any, response: Any) -> Any:
        try:
            return work(pipeline(), request)
        except Exception as error:
            failure = explain(node, error)
            response.error_code, response.error_msg = int(failure.code), str(failure)
            return response

    _serve(node, SaveMap, "~/save_map", partial(command, _save))
    _serve(node, LoadMap, "~/load_map", partial(command, _load))
    _serve(node, Trigger, "~/reset_map", partial(command, _reset))
    _serve(node, SetBool, "~/pause_mapping", partial(command, _pause))
    _serve(
        node,
        RefreshPart,
        "~/refresh_part",
        partial(coded, lambda found, asked: _refresh(found, asked, defaults().max_age)),
    )
    _serve(node, ListObjects, "~/list_objects", partial(coded, _list))
    _serve(node, ForgetObject, "~/forget_object", partial(coded, _forget))
    _serve(node, FindPlacement, "~/find_placement", partial(coded, _place))


def _serve(node: Node, service_type: Any, name: str, answer: Callable[[Any, Any], Any]) -> None:
    async def callback(request: Any, response: Any) -> Any:
        return await in_thread(node, partial(answer, request, response))

    node.create_service(
        service_type, name, callback, qos_profile=topics.REQUESTS, callback_group=MutuallyExclusiveCallbackGroup()
    )


def _save(pipeline: Pipeline, request: SaveMap.Request) -> str:
    path, aside = pipeline.maps.save(request.name)
    return f"saved {path}" + (f"; the other map that it held is now {aside}" if aside else "")


def _load(pipeline: Pipeline, request: LoadMap.Request) -> str:
    return f"loaded {pipeline.maps.load(request.name)}"


def _reset(pipeline: Pipeline, _: Trigger.Request) -> str:
    pipeline.maps.reset()
    return "the map is empty"


def _pause(pipeline: Pipeline, request: SetBool.Request) -> str:
    pipeline.feed.paused = request.data
    return "mapping is paused" if request.data else "mapping is running"


def _refresh(pipeline: Pipeline, request: RefreshPart.Request, max_age: float) -> RefreshPart.Response:
    pipeline.feed.catch_up()
    outcome = pipeline.scout.refresh(request.part_id, pipeline.feed.now(), max_age)
    response = RefreshPart.Response(
        error_code=int(outcome.code),
        error_msg=outcome.message,
        map_id=outcome.map_id,
        map_revision=outcome.map_revision,
        suggested_views=pipeline.frames.views(outcome.suggested_views, request.target_frame),
    )
    if outcome.parts:
        (response.part,) = pipeline.frames.parts(outcome.parts, request.target_frame)
    pipeline.display.show_outcome(outcome, pipeline.scout.snapshot())
    return response


def _list(pipeline: Pipeline, request: ListObjects.Request) -> ListObjects.Response:
    target_from_map, header = pipeline.frames.from_map(request.target_frame)
    objects = [object_message(each, target_from_map) for each in pipeline.scout.objects()]
    return ListObjects.Response(error_code=int(Code.NONE), header=header, objects=objects)


def _forget(pipeline: Pipeline, request: ForgetObject.Request) -> ForgetObject.Response:
    pipeline.scout.forget(request.object_id)
    return ForgetObject.Response(error_code=int(Code.NONE))


def _place(pipeline: Pipeline, request: FindPlacement.Request) -> FindPlacement.Response:
    pipeline.frames.locate(request.target_frame)  # A wrong frame fails now, and not after the search.
    pipeline.feed.catch_up()
    size = xyz_from(request.size)
    spots = pipeline.scout.find_placement(request.surface, request.object_id, size if size.any() else None)
    target_from_map, header = pipeline.frames.from_map(request.target_frame)
    poses = [pose_message(target_from_map @ spot) for spot in spots]
    return FindPlacement.Response(error_code=int(Code.NONE), header=header, poses=poses)
