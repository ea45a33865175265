"""Runs kernels that release the GIL on every core.

Numba's own `parallel=True` is not used: its default pool aborts when two threads enter it, as mapping and a goal do.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import numba

from splatscout_ros.splats.vectors import inline

WORKERS: int = numba.config.NUMBA_NUM_THREADS
_pool = ThreadPoolExecutor(WORKERS, thread_name_prefix="splatscout")


def on_each_core[T](task: Callable[[int, int], T], worthwhile: bool = True) -> list[T]:
    """Call `task(share, shares)` for every share at once, or as one share if threads are not `worthwhile`."""
    shares = WORKERS if worthwhile else 1
    others = [_pool.submit(task, share, shares) for share in range(1, shares)]
    return [task(0, shares), *(other.result() for other in others)]


def side_by_side[T, U](first: Callable[[], T], second: Callable[[], U]) -> tuple[T, U]:
    """Both results. Both calls have ended even if one raises, and `second` must not use the cores' threads itself."""
    other = _pool.submit(second)
    try:
        return first(), other.result()
    finally:
        wait([other])


@inline
def portion(count: int, share: tuple[int, int]) -> range:
    """For kernels: one share's run of `count` items."""
    return range(count * share[0] // share[1], count * (share[0] + 1) // share[1])
