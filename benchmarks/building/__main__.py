"""One room against buildings of many, each size in a process of its own. The exit status is 1 if a target is missed.

python -m benchmarks.building ROOMS, where ROOMS is the output of `python -m scripts.scenes rooms`.
"""

import argparse
import math
import multiprocessing
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.building.measure import Measures, Reply, measure
from benchmarks.patrol.scans import CACHE
from benchmarks.timing import heading, millions, ms, row

SAME_BOX = 0.002  # metres, for the centre and for each side
SAME_SPACING = FLAT = 1.1  # ratios
COST, MEMORY, FILES = 1.3, 2.0, 2.0  # ratios

type Sizes = Mapping[int, Measures]


def answers(sizes: Sizes, title: str, replies: Callable[[Measures], dict[str, Reply]]) -> bool:
    """Whether each building gives the answers of one room."""
    heading(title, "Rooms", "Code", "Time", "Gaussians", "Spacing", "Box differs by", "")
    is_met = True
    for question, alone in replies(sizes[1]).items():
        for rooms, measures in sizes.items():
            reply = replies(measures)[question]
            is_same, cells = reply.code == alone.code, ["", "", ""]
            if found := reply.found:
                cells[:2] = found.gaussians, f"{1000 * found.spacing:.2f} mm"
            if found and alone.found:
                apart = max(np.linalg.norm(found.centre - alone.found.centre), *abs(found.size - alone.found.size))
                is_same = apart <= SAME_BOX and found.spacing <= SAME_SPACING * alone.found.spacing
                cells[2] = f"{1000 * apart:.1f} mm"
            row(question, rooms, reply.code, ms(reply.seconds), *cells, "" if is_same else "MISSED")
            is_met &= is_same
    return is_met


def costs(sizes: Sizes) -> bool:
    """The smallest building is compared with one room, and larger ones with either, as each limit says."""
    building = sorted(sizes)[1]

    def compare(name: str, value: Callable[[Measures], float], show: Callable[[float], str], *limits: float) -> bool:
        """The limits are on the ratio to one room, and on the ratio to the smallest building."""
        cells, is_met = [show(value(sizes[1]))], True
        for rooms in sorted(sizes)[1:]:
            cells.append(show(value(sizes[rooms])))
            for base, limit in zip((1, building), limits, strict=True):
                if base < rooms and limit < math.inf:
                    ratio = value(sizes[rooms]) / value(sizes[base])
                    cells[-1] += f", {ratio:.2f} x {base}" + f" (MISSED {limit})" * (ratio > limit)
                    is_met &= ratio <= limit
        row(name, *cells)
        return is_met

    megabytes, free = "{:,.0f} MB".format, math.inf
    heading("Rooms", *map(str, sizes))
    row("Map", *(f"{millions(each.gaussians)} Gaussians, {each.keyframes} keyframes" for each in sizes.values()))
    met = [
        compare("A frame in the last room", lambda m: m.frame, ms, COST, free),
        compare("A box goal", lambda m: median(each.seconds for each in m.boxes.values()), ms, COST, free),
        compare("A sentence", lambda m: median(each.seconds for each in m.sentences.values()), ms, COST, free),
        compare("Memory while mapping", lambda m: m.mapping_memory, megabytes, MEMORY, FLAT),
        compare("Memory after goals", lambda m: m.goal_memory, megabytes, MEMORY, FLAT),
        compare("Open", lambda m: m.opening, ms, free, FILES),
        compare("Save again", lambda m: m.saving, ms, free, FILES),
    ]
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, metavar="ROOMS")
    parser.add_argument("--rooms", type=int, nargs="+", default=[13, 100], help="the buildings' sizes")
    parser.add_argument("--every", type=int, default=1, help="take every n-th of a room's 128 frames")
    parser.add_argument("--cache", type=Path, default=CACHE, help="for decoded frames and the detector's regions")
    arguments = parser.parse_args()
    if min(arguments.rooms) < 2 or arguments.every < 1:
        parser.error("a building has 2 rooms or more, and --every is 1 or more")
    print(f"One frame in {arguments.every} is mapped. The keyframes' regions come from a cache keyed by image bytes.")
    context, sizes = multiprocessing.get_context("spawn"), {}
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        # Compiling the kernels, or filling a cache, would add to the first size's memory and flatter the ratios.
        pool.submit(measure, arguments.scenes, arguments.cache, 1, arguments.every).result()
        for rooms in sorted({1, *arguments.rooms}):
            print(f"Measuring size {rooms}", file=sys.stderr)
            sizes[rooms] = pool.submit(measure, arguments.scenes, arguments.cache, rooms, arguments.every).result()
    met = answers(sizes, "Box", lambda m: m.boxes), answers(sizes, "Sentence", lambda m: m.sentences), costs(sizes)
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
