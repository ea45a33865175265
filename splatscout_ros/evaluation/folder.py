"""The output folder, in which a run keeps what lets it resume."""

from pathlib import Path

from splatscout_ros.errors import BadInputError

MARK = ".splatscout-eval"


def claim(folder: Path) -> None:
    """Make the folder, or check that it is empty or an earlier run's."""
    if folder.exists() and not (folder / MARK).is_file() and (folder.is_file() or any(folder.iterdir())):
        raise BadInputError(f"{folder} holds something other than an evaluation, so it is left as it is")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARK).touch()
