"""Times new questions to the default policy on a ready map, here and in a checkout of an earlier version.

python -m benchmarks.question CAPTURE --baseline CHECKOUT, where CAPTURE has labels/sentences.json.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

UNREAD = "VLM_CONFIG", "UNSUPPORTED_QUERY"


def ask(capture: Path) -> dict[str, tuple[str, float]]:
    """Each sentence's code and seconds, in whichever version Python finds. A first goal pays for what all share."""
    from splatscout_ros.captures import open_capture
    from splatscout_ros.scout import Scout

    scout = Scout()
    for frame in open_capture(capture, scout.settings.sensor):
        scout.add(frame)
    scout.prepare()
    scout.ground("the door")
    texts = [each["text"] for each in json.loads((capture / "labels" / "sentences.json").read_bytes())]
    return {text: (outcome.code.name, outcome.seconds) for text in texts for outcome in [scout.ground(text)]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path)
    parser.add_argument("--baseline", type=Path, help="Without it, the times here are printed as JSON.")
    arguments = parser.parse_args()
    if not arguments.baseline:
        print(json.dumps(ask(arguments.capture)))
        return
    from benchmarks.timing import heading, row

    command, runs = [sys.executable, __file__, str(arguments.capture)], {}
    for name, checkout in (("Baseline", arguments.baseline), ("Ours", Path(__file__).parents[1])):
        runs[name] = json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(checkout)}))
    shared = [text for text in runs["Ours"] if all(run[text][0] not in UNREAD for run in runs.values())]
    medians = {name: median(run[text][1] for text in shared) for name, run in runs.items()}
    heading("Version", f"Median of the {len(shared)} that both read", "Of those, answered", "Median of all it reads")
    for name, run in runs.items():
        overall = median(seconds for code, seconds in run.values() if code not in UNREAD)
        row(name, f"{medians[name]:.1f} s", sum(run[text][0] == "NONE" for text in shared), f"{overall:.1f} s")
    row("Baseline over ours", f"{medians['Baseline'] / medians['Ours']:.1f}", "", "")


if __name__ == "__main__":
    main()
