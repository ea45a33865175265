"""`splatscout view`."""

import sys
import threading
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Annotated

import typer

from splatscout_ros.cli.common import ConfigOption, JsonOption, SetOption, emit, load_settings

app = typer.Typer()


@app.command()
def view(
    map_file: Annotated[Path, typer.Argument(metavar="MAP")],
    port: Annotated[int, typer.Option(min=0, max=65_000, help="If it is taken, the next free one is used.")] = 8080,
    max_gaussians: Annotated[int, typer.Option(min=1000, help="A larger map is drawn more coarsely.")] = 2_000_000,
    config: ConfigOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Look at a saved map in the browser, and ask it for parts. Only this machine can open the page."""
    settings = load_settings(config, assignments)
    from splatscout_ros.scout import Scout
    from splatscout_ros.viz.viewer import Viewer

    scout = Scout.open(map_file, settings)
    with redirect_stdout(sys.stderr):  # viser prints there, where `--json` must stay clean
        viewer = Viewer(scout, port, max_gaussians)
    emit({"url": viewer.url}, f"Open {viewer.url} in a browser. Ctrl-C ends it.", as_json)
    with redirect_stdout(sys.stderr), suppress(KeyboardInterrupt), viewer:
        threading.Event().wait()
