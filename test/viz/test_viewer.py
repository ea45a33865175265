"""The viewer on the scripted room. The browser test needs `chromium` on the PATH."""

import importlib
import io
import shutil
import sys
import time

import numpy as np
import pytest
from PIL import Image
from support import room
from support.scripted import ScriptedPolicy, painted, scripted_scout

from splatscout_ros.errors import BadInputError, SplatScoutError
from splatscout_ros.grounding.goal import State
from splatscout_ros.perception.overlays import HIGHLIGHT
from splatscout_ros.splats.cpu.raster import CpuRaster
from splatscout_ros.viz.picking import surface_along

pytest.importorskip("viser")

from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from splatscout_ros.viz.viewer import Viewer

MARKUP = "<img id=injected src=data:,> **bold** {1+1}"
PATIENCE_MS = 120_000
BROWSER_FLAGS = ["--enable-unsafe-swiftshader", "--disable-background-networking", "--disable-component-update"]


class Echoing(ScriptedPolicy):
    """Repeats the query, as a model may. On "wait" it goes on until it is cancelled."""

    def __call__(self, context):
        context.budget.report(State.THINKING, f"Heard {context.query}")
        while "wait" in context.query:
            context.budget.check()
            time.sleep(0.05)
        return super().__call__(context)


@pytest.fixture
def viewer():
    scout = scripted_scout(frames=room.frames())
    scout.tools.policy = Echoing()
    with Viewer(scout, 0, 5000) as viewer:
        yield viewer


@pytest.fixture
def page(viewer):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS).new_page()
        page.set_viewport_size({"width": 900, "height": 560})
        page.set_default_timeout(PATIENCE_MS)
        page.goto(viewer.url)
        page.get_by_text("Gaussians from 8 keyframes").wait_for()
        yield page


def scene_image(page):
    """Left of the panel."""
    return np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))[:, :500]


def shows(page, color):
    return painted(scene_image(page), color).sum() > 200


def test_a_query_shows_its_steps_and_its_part_and_markup_stays_text(page):
    page.get_by_role("textbox").fill(f"wait {MARKUP}")
    page.get_by_role("textbox").press("Enter")
    page.get_by_text(f"Heard wait {MARKUP}").wait_for()
    assert not page.locator("#injected").count()
    page.get_by_role("button", name="Cancel").click()
    page.get_by_text("CANCELED").wait_for()
    assert not shows(page, HIGHLIGHT)

    page.get_by_role("textbox").fill("the handle")
    page.get_by_role("button", name="Find").click()
    page.get_by_text("Blue is the approach").wait_for()
    assert any(shows(page, HIGHLIGHT) and shows(page, room.BLUE) for _ in range(20))


def test_a_click_finds_the_thing_under_it(page):
    assert any(shows(page, room.BLUE) for _ in range(20))
    y, x = np.median(np.argwhere(painted(scene_image(page), room.RED)), axis=0)
    page.mouse.click(x, y)
    page.get_by_text("Found what was clicked").wait_for()
    position = page.get_by_text("Position:").inner_text().partition("Position:")[2].partition("m")[0]
    assert np.array(position.split(","), float) == pytest.approx(room.HANDLE_BOX_CENTRE, abs=0.015)


def test_a_ray_meets_the_nearest_surface_or_none():
    gaussians, eye = scripted_scout(frames=room.frames()).snapshot().gaussians, np.array([0.1, 0.1, 0.8])
    point = surface_along(eye, room.HANDLE_CENTRE - eye, gaussians, CpuRaster)
    assert point == pytest.approx(room.HANDLE_CENTRE, abs=0.012)
    assert surface_along(eye, np.array([0, 0, 1.0]), gaussians, CpuRaster) is None


def test_only_a_local_page_may_connect(viewer):
    address = viewer.url.replace("http", "ws")
    assert address.startswith("ws://127.0.0.1:")
    with connect(address, origin=viewer.url, proxy=None) as accepted:
        assert accepted.response.status_code == 101
    for origin in ("http://elsewhere.invalid", "http://localhost.elsewhere.invalid", "null"):
        with pytest.raises(InvalidStatus, match="403"):
            connect(address, origin=origin, proxy=None)


def test_an_empty_map_is_refused():
    with pytest.raises(BadInputError, match="empty"):
        Viewer(scripted_scout(), 0, 5000)


def test_a_missing_viser_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "viser", None)
    monkeypatch.delitem(sys.modules, "splatscout_ros.viz.viewer_server")
    with pytest.raises(SplatScoutError, match=r"pip install .*\[viewer\]"):
        importlib.import_module("splatscout_ros.viz.viewer_server")
