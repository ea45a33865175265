"""Times of work, memory, and rows of a Markdown table."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

type Clock = Callable[[], float]

RUNS = 5


def timed_once[T](work: Callable[[], T], clock: Clock = time.perf_counter) -> tuple[float, T]:
    began = clock()
    result = work()
    return clock() - began, result


def timed[T](work: Callable[[], T], clock: Clock = time.perf_counter, runs: int = RUNS) -> tuple[float, T]:
    """The median seconds after one run that is not counted, and that run's result."""
    result = work()
    return median(timed_once(work, clock)[0] for _ in range(runs)), result


def resident_megabytes(pid: int | str = "self") -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def millions(count: int) -> str:
    return f"{count / 1e6:.1f}M"


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f} ms"
