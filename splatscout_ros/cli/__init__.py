"""The `splatscout` command. Each module's `app` holds a few subcommands, which translate and decide nothing."""

import json
import os
import sys
import traceback

import typer

from splatscout_ros.cli import bags, doctor, evaluate, ground, maps, objects, robot, view
from splatscout_ros.cli.common import EXIT_BAD_INPUT, EXIT_UNEXPECTED, exit_status, stderr, stdout
from splatscout_ros.errors import Code, GoalError, SplatScoutError, one_line

app = typer.Typer(
    help="Find the part that a sentence names in a Gaussian map of a room.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (maps, ground, objects, view, evaluate, bags, robot, doctor):
    app.add_typer(module.app)


def share_the_cores() -> None:
    """Have PyTorch's idle threads sleep. They spin otherwise, and on a busy machine a goal takes several times as long.

    This must come before PyTorch is imported.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # the least: its threads spin too


def main() -> None:
    """Run a command, turning each failure into one line and an exit status. An unexpected one keeps its traceback."""
    share_the_cores()
    try:
        app(prog_name="splatscout")
    except GoalError as error:
        _fail(error.code.name, str(error), exit_status(error.code))
    except SplatScoutError as error:
        _fail("BAD_INPUT", str(error), EXIT_BAD_INPUT)
    except OSError as error:
        _fail("BAD_INPUT", f"{error.filename}: {error.strerror}" if error.filename else str(error), EXIT_BAD_INPUT)
    except Exception as error:
        traceback.print_exc()
        _fail(Code.UNKNOWN.name, f"unexpected {type(error).__name__}: {error}", EXIT_UNEXPECTED)


def _fail(name: str, message: str, status: int) -> None:
    message = one_line(message)
    stderr.print(f"error: {message}")
    if "--json" in sys.argv:
        stdout.print(json.dumps({"error": name, "message": message}))
    sys.exit(status)
