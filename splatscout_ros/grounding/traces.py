"""Each goal's trace on disk, within a cap."""

import json
import logging
import os
import re
import shutil
import time
import uuid
from pathlib import Path

from splatscout_ros.grounding.goal import Outcome
from splatscout_ros.perception.overlays import jpeg

_NAME = re.compile(r"\d{8}-\d{6}-[0-9a-f]{8}")
_log = logging.getLogger(__name__)


def traces_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "splatscout/traces"


def keep_trace(query: str, outcome: Outcome, megabytes: float) -> str:
    """Write a goal's trace and return its id, or nothing if it is not kept. A full disk does not fail the goal."""
    if not megabytes:
        return ""
    folder = traces_folder() / f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:8]}"
    try:
        folder.mkdir(mode=0o700, parents=True)
        _write(folder, query, outcome)
        _prune(folder.parent, megabytes * 1e6)
    except OSError as error:
        shutil.rmtree(folder, ignore_errors=True)
        _log.warning("the goal's trace was not kept: %s", error)
        return ""
    return folder.name


def _write(folder: Path, query: str, outcome: Outcome) -> None:
    events = []
    for number, event in enumerate(outcome.trace):
        values = {"state": event.state.name, "step": event.step, "tokens": event.tokens, "elapsed": event.elapsed}
        events.append(values | {"note": event.note})
        if event.image is not None:
            events[-1]["image"] = name = f"{number:03}.jpg"
            (folder / name).write_bytes(jpeg(event.image))
    document = {"query": query, **outcome.summary(), "trace_id": folder.name, "events": events}
    (folder / "trace.json").write_text(json.dumps(document, indent=1))


def _prune(root: Path, room: float) -> None:
    traces = [folder for folder in root.iterdir() if _NAME.fullmatch(folder.name)]
    for folder in sorted(traces, key=lambda folder: folder.stat().st_mtime_ns, reverse=True):
        room -= sum(file.stat().st_size for file in folder.iterdir())
        if room < 0:
            shutil.rmtree(folder)
