"""Independent jobs: in this process, on this machine's cores or on a cluster."""

import ctypes
import gc
import hashlib
import os
import platform
import signal
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, ProcessPoolExecutor, wait
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import ped_tracker_ros
import tracker_eval_ros
from ped_tracker_ros.collector import collector_paused
from ped_tracker_ros.errors import InputError, TrackerError
from tracker_eval_ros.jobs.shared_input import LocalCopy, Shared

if TYPE_CHECKING:
    from tracker_eval_ros.jobs.cluster import Cluster

Tag = TypeVar("Tag")
Result = TypeVar("Result")

# Jobs handed out ahead for each worker. The rest are not made yet, which bounds the memory.
QUEUED_PER_WORKER = 4
_PR_SET_PDEATHSIG = 1


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


@cache
def code_version() -> str:
    """A hash of all this project's source. It is the same on every machine that has the same."""
    digest = hashlib.sha256()
    for package in (ped_tracker_ros, tracker_eval_ros):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _call(function: Callable[..., Result], version: str, *arguments: Any) -> Result:
    if code_version() != version:
        raise InputError(
            f"the worker on {platform.node()} has other code than this command; run the same "
            "version of tracker_eval_ros everywhere, and restart workers after a change"
        )
    return function(*arguments)


def _import(module: str) -> None:
    with collector_paused():
        import_module(module)
        gc.freeze()


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    # Linux ends this process when its parent ends, even by kill -9.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(1)


class _Cores:
    def __init__(self, size: int) -> None:
        self.size = size
        # Not forked: the caller may have threads, from DDS or a progress bar.
        self._pool = ProcessPoolExecutor(size, get_context("spawn"), _start_worker, (os.getpid(),))
        self._latest: LocalCopy | None = None

    def _copy_of(self, shared: Shared[Any]) -> LocalCopy:
        """Jobs come input by input, and each keeps its own until it is done."""
        if self._latest is None or self._latest.key != shared.key:
            self._latest = LocalCopy(shared)
        return self._latest

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        sent = [self._copy_of(each) if isinstance(each, Shared) else each for each in arguments]
        # This may start a worker, which inherits the mask: Ctrl-C must not hit it mid-import.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return self._pool.submit(function, *sent)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def next_result(self, futures: Collection[Any]) -> tuple[Any, Any]:
        future = wait(futures, return_when=FIRST_COMPLETED).done.pop()
        return future, future.result()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _connect(address: str) -> "Cluster":
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'")
    from tracker_eval_ros.jobs.cluster import Cluster

    return Cluster(address)


class Workers:
    """Where jobs run. Unless `jobs` or `scheduler` says, on all cores if that saves time."""

    def __init__(self, jobs: int | None = None, scheduler: str = "") -> None:
        if jobs and scheduler:
            raise InputError("--jobs counts this machine's cores, so it excludes --scheduler")
        self.jobs, self.scheduler = jobs, scheduler
        self._pool: _Cores | Cluster | None = _connect(scheduler) if scheduler else None

    @property
    def asked_to_spread(self) -> bool:
        return bool(self.scheduler) or (self.jobs or 1) > 1

    def start_early(self, module: str) -> None:
        """If `jobs` asks for processes, they start now and import `module` in the meantime."""
        if not self.scheduler and self.asked_to_spread and (pool := self._open_pool(large=True)):
            for _ in range(pool.size):
                pool.submit(_import, module)

    def close(self) -> None:
        """Processes and connections end; a later job starts them again."""
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.close()

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open_pool(self, large: bool) -> "_Cores | Cluster | None":
        size = self.jobs or (usable_cores() if large else 1)
        if self._pool is None and (self.scheduler or size > 1):
            self._pool = _connect(self.scheduler) if self.scheduler else _Cores(size)
        return self._pool

    def run(
        self,
        function: Callable[..., Result],
        jobs: Iterable[tuple[Tag, tuple[Any, ...]]],
        large: bool = True,
    ) -> Iterator[tuple[Tag, Result]]:
        """Each job's tag and `function(*arguments)`, as they finish.

        A result must follow from the arguments alone, so it has no times. Work that is not
        `large` is over before worker processes would have started.
        """
        running: dict[Any, Tag] = {}
        limit = 0

        def collect(down_to: int) -> Iterator[tuple[Tag, Result]]:
            while self._pool and len(running) > down_to:
                future, result = self._pool.next_result(running)
                yield running.pop(future), result

        try:
            for tag, arguments in jobs:
                if pool := self._open_pool(large):
                    limit = limit or QUEUED_PER_WORKER * pool.size
                    running[pool.submit(_call, function, code_version(), *arguments)] = tag
                    yield from collect(limit)
                else:
                    yield tag, function(*arguments)
            yield from collect(0)
        except BrokenExecutor:
            self.close()
            raise TrackerError(
                "a worker process was killed, perhaps for lack of memory; try fewer --jobs"
            ) from None
        finally:
            if running:
                self.close()
