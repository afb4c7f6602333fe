"""Control of the linear algebra library's own threads."""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import joblib
from threadpoolctl import ThreadpoolController

_controller = functools.cache(ThreadpoolController)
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
    return n_jobs if n_jobs > 0 else max(joblib.cpu_count() + 1 + n_jobs, 1)
