"""The `splatscout` lifecycle node."""

from collections.abc import Callable

from rclpy.context import Context
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from splatscout_ros.errors import Code
from splatscout_ros.ros.server import diagnostics
from splatscout_ros.ros.server.action_server import GoalServer
from splatscout_ros.ros.server.clicks import Clicks
from splatscout_ros.ros.server.display import Display
from splatscout_ros.ros.server.failures import explain
from splatscout_ros.ros.server.parameters import Parameters
from splatscout_ros.ros.server.pipeline import Pipeline
from splatscout_ros.ros.server.services import create_services
from splatscout_ros.ros.server.threads import in_thread, steady_timer
from splatscout_ros.scout import Scout
from splatscout_ros.settings import NODE_NAME, Settings

MATCH_PERIOD = 0.2
"""Seconds between looks at the publishers of the inputs."""


class SplatScoutNode(LifecycleNode):
    """`settings` are the defaults of the parameters. `make_scout` is called each time the node is configured."""

    def __init__(self, context: Context, settings: Settings, make_scout: Callable[[Settings], Scout]) -> None:
        super().__init__(NODE_NAME, context=context, automatically_declare_parameters_from_overrides=True)
        self._make_scout = make_scout
        self._pipeline: Pipeline | None = None
        self._configure_error: Exception | None = None
        self._values = Parameters(self, settings, lambda: self.state != "unconfigured")
        self._display = Display(self)
        self._goals = GoalServer(self, lambda: self._values.settings.goal)
        create_services(self, lambda: self._pipeline, lambda: self._values.settings.goal)
        Clicks(self, lambda: self._goals.pipeline)
        status = diagnostics.Diagnostics(self)
        steady_timer(self, diagnostics.PERIOD, lambda: status.publish(self.state, self._pipeline))
        steady_timer(self, MATCH_PERIOD, self._follow_publishers)

    @property
    def state(self) -> str:
        return str(self._state_machine.current_state[1])

    async def autostart(self) -> None:
        """Configure and activate, if the settings ask for it. The executor goes on answering while models load."""
        if self._values.settings.node.autostart:
            await in_thread(self, self.trigger_configure)
            if self._configure_error:
                raise self._configure_error
            self.trigger_activate()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.get_logger().info("loading the models")
        settings, self._configure_error = self._values.settings, None
        try:
            self._pipeline = Pipeline(self, self._display, self._make_scout(settings), settings)
        except Exception as error:
            self._configure_error = error
            if not settings.node.autostart:  # With autostart it ends the process, which reports it.
                explain(self, error)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._goals.pipeline = self._pipeline
        self._follow_publishers()
        self.get_logger().info("ready for pictures and goals")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.stand_down("the node was deactivated")
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.release()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.stand_down("the node was shut down")
        self.release()
        return TransitionCallbackReturn.SUCCESS

    def stand_down(self, reason: str) -> None:
        """End the running goal, and take no more goals or images."""
        self._goals.interrupt(Code.CANCELED, reason)
        self._goals.pipeline = None
        if self._pipeline:
            self._pipeline.feed.unsubscribe()

    def release(self) -> None:
        """Let go of the map and the models, after a last autosave."""
        pipeline, self._pipeline = self._pipeline, None
        if pipeline:
            pipeline.close()

    def _follow_publishers(self) -> None:
        if self._goals.pipeline:
            self._goals.pipeline.feed.subscribe()
