"""Times repeated questions to the default policy, and counts the objects that last.

python -m benchmarks.repeat CAPTURE [--map MAP], where CAPTURE has labels/sentences.json.
"""

import argparse
import json
import math
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.timing import heading, ms, row, timed_once
from splatscout_ros.captures import open_capture
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.grounding.goal import Goal
from splatscout_ros.scout import Scout

LAST_FRAMES = 20
LIST_EVERY = 5  # frames
PAUSE = 1_000_000_000  # nanoseconds


def show_again(scout: Scout, frames: Sequence[Frame]) -> tuple[int, list[float]]:
    """As a camera that goes over its path again. Returns the new keyframes, and the times of listing the objects."""
    later, kept, listings = scout.snapshot().newest_stamp - frames[0].stamp + PAUSE, 0, []
    for number, frame in enumerate(frames, 1):
        kept += scout.add(replace(frame, stamp=frame.stamp + later))
        if number % LIST_EVERY == 0:
            listings.append(timed_once(scout.objects, time.process_time)[0])
    return kept, listings


def repeat(scout: Scout, firsts: dict[str, tuple[float, list[str]]], when: str) -> None:
    """A goal that takes no step has called no model."""
    times, shares = [], []
    for text, (first, ids) in firsts.items():
        seconds, outcome = timed_once(partial(scout.ground, text), time.process_time)
        if outcome.parts and not outcome.steps:
            assert [part.id for part in outcome.parts] == ids
            times.append(seconds)
            shares.append(seconds / first)
    figures = [ms(median(times)), f"1/{1 / median(shares):.0f}", f"1/{1 / max(shares):.0f}"] if times else [""] * 3
    row(when, f"{len(times)} of {len(firsts)}", *figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path)
    parser.add_argument("--map", type=Path, help="A map of all of that capture, to save making one.")
    arguments = parser.parse_args()
    scout = Scout.open(arguments.map) if arguments.map else Scout()
    frames = [each for each in open_capture(arguments.capture, scout.settings.sensor) if isinstance(each, Frame)]
    for frame in [] if arguments.map else frames:
        scout.add(frame)
    scout.index()
    scout.ground(Goal("the door", afresh=True))  # it loads the models
    firsts = {}
    for each in json.loads((arguments.capture / "labels" / "sentences.json").read_bytes()):
        if each["targets"]:
            seconds, outcome = timed_once(partial(scout.ground, Goal(each["text"], afresh=True)), time.process_time)
            firsts |= {each["text"]: (seconds, [part.id for part in outcome.parts])} if outcome.parts else {}
    print(f"The first question takes {median(seconds for seconds, _ in firsts.values()):.1f} s of processor time.")

    heading("Asked again", "From memory", "Median time", "Median share of the first's", "Largest share")
    repeat(scout, firsts, "At once")
    with tempfile.TemporaryDirectory() as folder:
        scout.save(path := Path(folder) / "a.map")
        scout.load(path)
        repeat(scout, firsts, "After saving and loading")
    kept, _ = show_again(scout, frames[-LAST_FRAMES:])
    repeat(scout, firsts, f"After the last {LAST_FRAMES} frames again, with {kept} new keyframes")
    before = {each.id: each.pose[:3, 3] for each in scout.objects()}
    _, listings = show_again(scout, frames)
    shifts = [math.dist(each.pose[:3, 3], before[each.id]) for each in scout.objects() if each.id in before]
    print(
        f"\nAfter all the frames again, {len(shifts)} of {len(before)} objects are listed, within {max(shifts):.3f} m."
    )
    print(f"Listing them meanwhile takes {ms(median(listings))}, and at most {ms(max(listings))}.")


if __name__ == "__main__":
    main()
