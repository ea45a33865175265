"""Does the same work for several views at once. Decoding, rendering and voting all release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from splatscout_ros.splats.threads import WORKERS

_pool = ThreadPoolExecutor(WORKERS, thread_name_prefix="splatscout-views")  # not the kernels', on which its tasks wait


def each_at_once[S, T](task: Callable[[S], T], items: Iterable[S]) -> list[T]:
    """`map`, on every core. A task must not call this function itself."""
    return list(_pool.map(task, items))
