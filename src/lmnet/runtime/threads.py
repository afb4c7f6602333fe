"""Work side by side. It is cut up, and put together, in the same way however many do it."""

import functools
import itertools
import operator
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_BLOCK_ROWS, _MOST_BLOCKS = 6000, 64

_team: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("team", default=None)
_controller = functools.cache(ThreadpoolController)
_cpu_count = functools.cache(joblib.cpu_count)
_lock = threading.Lock()
_holders: list[None] = []
_limit = ExitStack()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on one thread, where its sums do not depend on the machine's cores.

    The setting is global, so overlapping fits share it and the last one out restores it.
    """
    with _lock:
        if not _holders:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders.append(None)
    try:
        yield
    finally:
        with _lock:
            _holders.pop()
            if not _holders:
                _limit.close()


def thread_count(n_jobs: int | None) -> int:
    """As in scikit-learn: None is 1, -1 is all cores, -2 all but one."""
    n_jobs = n_jobs or 1
    return n_jobs if n_jobs > 0 else max(_cpu_count() + 1 + n_jobs, 1)


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Inside, `each` and `in_order` use this many threads, and BLAS one."""
    count = thread_count(n_jobs)
    with serial_blas(), ThreadPoolExecutor(count) as pool:
        token = _team.set((pool, count) if count > 1 else None)
        try:
            yield
        finally:
            _team.reset(token)


def blocks(n_rows: int, least: int = _BLOCK_ROWS) -> list[slice]:
    """Equal slices that are each worth a thread: one, or a power of two."""
    count = min(2 ** max((n_rows // least).bit_length() - 1, 0), _MOST_BLOCKS)
    return [
        slice(*span) for span in itertools.pairwise(n_rows * k // count for k in range(count + 1))
    ]


def in_order(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`, for large results: only a few wait in memory."""
    if (team := _team.get()) is None or len(items) < 2:
        yield from map(function, items)
        return
    pool, count = team
    futures = (pool.submit(function, item) for item in items)
    ahead = deque(itertools.islice(futures, count + 1))
    while ahead:
        result = ahead.popleft().result()
        ahead.extend(itertools.islice(futures, 1))
        yield result


def each(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """For small results. Whichever thread is free takes the next item. This one works too, since
    waking another costs as much as a small item."""
    if (team := _team.get()) is None or len(items) < 2:
        return list(map(function, items))
    pool, count = team
    left, results = deque(enumerate(items)), dict[int, Result]()

    def work() -> None:
        while True:
            try:
                number, item = left.popleft()
            except IndexError:
                return
            results[number] = function(item)

    helpers = [pool.submit(work) for _ in range(min(count, len(items)) - 1)]
    token = _team.set(None)  # the other threads are busy
    try:
        work()
    finally:
        left.clear()
        _team.reset(token)
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[number] for number in range(len(items))]


def together(*jobs: Callable[[], Any]) -> list[Any]:
    return each(operator.call, jobs)


def added(first: Any, second: Any) -> Any:
    """Tuples add up entry by entry."""
    return tuple(map(operator.add, first, second)) if isinstance(first, tuple) else first + second


def total(function: Callable[[Item], Result], items: Sequence[Item]) -> Result:
    return functools.reduce(added, each(function, items))


def run_jobs(
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> list[Result]:
    """Long, separate jobs: on threads, or on the backend that `joblib.parallel_config` names."""
    if len(items) < 2:
        return list(map(function, items))
    run = joblib.Parallel(min(thread_count(n_jobs), len(items)), prefer="threads", batch_size=1)
    return run(joblib.delayed(_alone)(function, item) for item in items)


def _alone(function: Callable[[Item], Result], item: Item) -> Result:
    with threads(1):
        return function(item)
