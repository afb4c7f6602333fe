"""Parallel maps and sums, whose results do not depend on the number of threads."""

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

_pool: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("pool", default=None)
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
    """The number of threads. As in scikit-learn, None is 1, -1 is all cores, -2 all but one."""
    n_jobs = n_jobs or 1
    return n_jobs if n_jobs > 0 else max(_cpu_count() + 1 + n_jobs, 1)


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Inside, `each` and `in_order` use this many threads, and BLAS one."""
    count = thread_count(n_jobs)
    with serial_blas(), ThreadPoolExecutor(count) as pool:
        token = _pool.set((pool, count) if count > 1 else None)
        try:
            yield
        finally:
            _pool.reset(token)


def blocks(n_rows: int, least: int = _BLOCK_ROWS) -> list[slice]:
    """Equal slices that are each worth a thread: one, or a power of two."""
    count = min(2 ** max((n_rows // least).bit_length() - 1, 0), _MOST_BLOCKS)
    return [slice(n_rows * k // count, n_rows * (k + 1) // count) for k in range(count)]


def in_order(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """A parallel `map` for large results. `Executor.map` would hold them all in memory."""
    if (shared := _pool.get()) is None or len(items) < 2:
        yield from map(function, items)
        return
    pool, count = shared
    futures = (pool.submit(function, item) for item in items)
    ahead = deque(itertools.islice(futures, count + 1))
    while ahead:
        result = ahead.popleft().result()
        ahead.extend(itertools.islice(futures, 1))
        yield result


def each(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """A parallel `map` for short items, in which the calling thread works too.

    Fits call it thousands of times a second, on items of 0.1 to 1 ms. Dispatching eight items to
    two threads takes 15 µs of processor time here, 100 µs with `Executor.map`, and 700 µs with a
    reused `joblib.Parallel`, which also waits 10 ms for the results.
    """
    if (shared := _pool.get()) is None or len(items) < 2:
        return list(map(function, items))
    pool, count = shared
    left, results = deque(enumerate(items)), dict[int, Result]()

    def work() -> None:
        while True:
            try:
                number, item = left.popleft()
            except IndexError:
                return
            results[number] = function(item)

    futures = [pool.submit(work) for _ in range(min(count, len(items)) - 1)]
    token = _pool.set(None)  # the other threads are busy
    try:
        work()
    finally:
        left.clear()
        _pool.reset(token)
    for future in futures:
        if not future.cancel():
            future.result()
    return [results[number] for number in range(len(items))]


def together(*jobs: Callable[[], Any]) -> list[Any]:
    """The results of several functions without arguments, called in parallel."""
    return each(operator.call, jobs)


def added(first: Any, second: Any) -> Any:
    """The sum of two results. Tuples add up entry by entry."""
    return tuple(map(operator.add, first, second)) if isinstance(first, tuple) else first + second


def total(function: Callable[[Item], Result], items: Sequence[Item]) -> Result:
    """The sum of a function's results, added in the order of the items."""
    return functools.reduce(added, each(function, items))


def run_jobs(
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> list[Result]:
    """A `map` for long jobs: on threads, or on the backend that `joblib.parallel_config` names."""
    if len(items) < 2:
        return list(map(function, items))
    run = joblib.Parallel(min(thread_count(n_jobs), len(items)), prefer="threads", batch_size=1)
    return run(joblib.delayed(_alone)(function, item) for item in items)


def _alone(function: Callable[[Item], Result], item: Item) -> Result:
    with threads(1):
        return function(item)
