"""The browser viewer: a map's Gaussians, a query box, the goal's steps as they come, and the answer."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry import pose
from splatscout_ros.grounding.goal import Goal, Outcome, Progress, Volume
from splatscout_ros.perception.part import Part
from splatscout_ros.scout import Scout
from splatscout_ros.viz.picking import surface_along
from splatscout_ros.viz.report import templates
from splatscout_ros.viz.viewer_scene import draw_map, draw_parts
from splatscout_ros.viz.viewer_server import HOST, LoopbackServer

WELCOME = "Click a thing, or name it, as in “the handle of the top drawer”. The first query also loads the models."
SHOWN_STEPS = 6
NEAREST_VIEW = 0.5
"""Metres from which an answer is shown, at the least."""
PATIENCE = 10.0
"""Seconds for which a cancelled goal is awaited on closing."""

PANEL = templates.from_string("""
<div style="padding: .3em .9em; font-size: 13px; overflow-wrap: anywhere">
  <p><b>{{ headline | truncate(600) }}</b></p>
  {% for part in parts %}
  <p><b>{{ part.label }}</b> ({{ part.id }})<br>
    Position: {{ "%.3f, %.3f, %.3f" | format(*part.position) }} m<br>
    Orientation: {{ "%.3f, %.3f, %.3f, %.3f" | format(*part.orientation_xyzw) }} (x y z w)<br>
    Size: {{ "%.3f x %.3f x %.3f" | format(*part.size) }} m, from {{ part.supporting_views }} views<br>
    {{ "Blue is the approach." if part.approach_valid else "Its shape defines no approach." }}
    {{ "Red is the long side." if part.long_axis_valid else "It has no long side." }}
    {{ "Green is the best grasp." if part.grasps else "It has no grasp." }}
    {{ "Yellow is its %s joint." % part.joint.type if part.joint.limits[1] else "" }}</p>
  {% endfor %}
  {% for step in steps | reverse %}
  <div><span style="opacity: .6">{{ "%.1f" | format(step.elapsed) }} s, {{ step.state.name | lower }}</span>
    {{ step.note | truncate(200) }}</div>
  {% endfor %}
</div>""")
"""Escapes what it is given, so text from users and models stays text."""


class Viewer:
    """Serves from its construction until its `with` block ends. Every open page shows the same goal."""

    def __init__(self, scout: Scout, port: int, max_gaussians: int) -> None:
        snapshot = scout.snapshot()
        if not snapshot.size or not snapshot.keyframes:
            raise BadInputError("the map is empty, so there is nothing to view")
        self._scout, self._server = scout, LoopbackServer(port)
        self.url = f"http://{HOST}:{self._server.get_port()}"
        self._running, self._cancel = threading.Lock(), threading.Event()
        self._gaussians = snapshot.gaussians
        draw_map(self._server.scene, self._gaussians, max_gaussians)
        start = snapshot.keyframes[len(snapshot.keyframes) // 2].camera.world_from_camera
        self._server.initial_camera.position = start[:3, 3]
        self._server.initial_camera.look_at = start[:3, 3] + start[:3, 2]
        self._add_controls()
        self._show(f"{snapshot.size:,} Gaussians from {len(snapshot.keyframes)} keyframes. {WELCOME}")

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *_: object) -> None:
        self._cancel.set()
        self._running.acquire(timeout=PATIENCE)
        self._server.stop()

    def _add_controls(self) -> None:
        gui = self._server.gui
        with gui.add_form(None) as form:
            self._query = gui.add_text("Query", "")
            self._find = gui.add_button("Find")
        self._stop = gui.add_button("Cancel", visible=False)
        self._panel = gui.add_html("")
        self._image = gui.add_image(np.zeros((1, 1, 3), np.uint8), format="jpeg", visible=False)
        form.on_submit(lambda _: self._ask(Goal(self._query.value)))
        self._find.on_click(lambda _: self._ask(Goal(self._query.value)))
        self._server.scene.on_click()(self._point)
        self._stop.on_click(lambda _: self._cancel.set())

    def _point(self, click: Any) -> None:
        snapshot, ray = self._scout.snapshot(), np.array([click.ray_origin, click.ray_direction])
        if (point := surface_along(ray[0], ray[1], self._gaussians, self._scout.tools.renderer)) is not None:
            self._ask(Goal(region=Volume.at(pose.apply(snapshot.frame_from_world, point))))

    def _ask(self, goal: Goal) -> None:
        """Runs on one of viser's threads. A query sent while another runs is ignored."""
        if not self._running.acquire(blocking=False):
            return
        try:
            self._cancel.clear()
            self._find.disabled = self._stop.visible = True
            wanted = "what was clicked" if goal.region else f"“{goal.query}”"
            self._conclude(wanted, self._ground(goal, wanted))
        finally:
            self._running.release()
            self._find.disabled = self._stop.visible = False

    def _ground(self, goal: Goal, wanted: str) -> Outcome:
        headline, steps = f"Looking for {wanted}", []

        def follow(step: Progress) -> None:
            steps.append(step)
            self._show(headline, steps)
            if step.image is not None:
                self._image.image, self._image.visible = step.image, True

        draw_parts(self._server.scene, ())
        self._image.visible = False
        self._show(headline)
        return self._scout.ground(goal, follow, self._cancel)

    def _conclude(self, wanted: str, outcome: Outcome) -> None:
        if not outcome.parts:
            self._show(f"{outcome.code.name}: {outcome.message}", outcome.trace)
            return
        drawn = [each.transformed(pose.invert(self._scout.snapshot().frame_from_world)) for each in outcome.parts]
        draw_parts(self._server.scene, drawn)
        self._face(drawn)
        self._show(f"Found {wanted} in {outcome.seconds:.1f} s", outcome.trace, outcome.parts)

    def _face(self, parts: Sequence[Part]) -> None:
        """Move every page's camera to the side from which the first part is seen best."""
        centres = np.array([part.pose[:3, 3] for part in parts])
        middle, span = centres.mean(axis=0), np.linalg.norm(np.ptp(centres, axis=0) + parts[0].size)
        eye = middle + max(2 * float(span), NEAREST_VIEW) * pose.unit(parts[0].viewpoints[0, :3, 3] - middle)
        for client in self._server.get_clients().values():
            with client.atomic():
                client.camera.position, client.camera.look_at = eye, middle

    def _show(self, headline: str, steps: Sequence[Progress] = (), parts: Sequence[Part] = ()) -> None:
        summaries = [part.summary() for part in parts]
        self._panel.content = PANEL.render(headline=headline, steps=steps[-SHOWN_STEPS:], parts=summaries)
