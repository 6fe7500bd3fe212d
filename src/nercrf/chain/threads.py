"""Sharing a batch among threads.

numba's own thread pool is not used: its OpenMP layer aborts in a forked process, such as a loader's worker.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

# Waking a thread takes about as long as this many multiply-adds.
_WORK_PER_THREAD = 1_500_000


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="nercrf-chain")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def over_rows(kernel: Callable[..., None], arguments: tuple[Any, ...], rows: int, work: int, threads: int) -> None:
    """Call `kernel(*arguments, first_row, stop_row)` on as many of `threads` as the work keeps busy."""
    threads = min(threads, rows, work // _WORK_PER_THREAD)
    if threads < 2:
        kernel(*arguments, 0, rows)
        return
    first_share, *others = pairwise(rows * share // threads for share in range(threads + 1))
    futures = [_pool().submit(kernel, *arguments, *share) for share in others]
    kernel(*arguments, *first_share)
    for future in futures:
        future.result()
