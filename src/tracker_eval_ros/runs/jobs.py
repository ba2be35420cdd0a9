"""Spreading independent jobs over this machine's cores."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from typing import Any, TypeVar

from ped_tracker_ros.processes import end_with_parent

Result = TypeVar("Result")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    end_with_parent(parent, signal.SIGKILL)


def run_jobs(
    function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], workers: int
) -> Iterator[tuple[int, Result]]:
    """Each job's index and `function(*job)`, as they finish. One worker means this process."""
    if min(workers, len(jobs)) <= 1:
        yield from ((index, function(*job)) for index, job in enumerate(jobs))
        return
    # Not forked: the caller may have threads, from DDS or a progress bar.
    pool = ProcessPoolExecutor(
        min(workers, len(jobs)), get_context("spawn"), _start_worker, (os.getpid(),)
    )
    try:
        futures = {pool.submit(function, *job): index for index, job in enumerate(jobs)}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    finally:
        pool.shutdown(cancel_futures=True)
