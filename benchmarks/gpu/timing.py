"""Wall-clock times of work on the GPU, and rows of the table."""

import time
from collections.abc import Callable
from statistics import median
from typing import TypeVar

import torch

T = TypeVar("T")

RUNS = 5


def timed(work: Callable[[], T], runs: int = RUNS) -> tuple[float, T]:
    """The median seconds after one run that is not counted, and the last result."""
    seconds = []
    for _ in range(runs + 1):
        torch.cuda.synchronize()
        began = time.perf_counter()
        result = work()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - began)
    return median(seconds[1:]), result


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms"
