"""Ctrl-C as a request to wind up."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def interruptible() -> Iterator[threading.Event]:
    """Inside, the first Ctrl-C makes a fit end with its best model so far. A second one aborts."""
    from lmnet.runtime.progress import INTERRUPTION

    interrupted = threading.Event()

    def wind_up(*_: object) -> None:
        signal.signal(signal.SIGINT, previous)
        interrupted.set()

    previous, token = signal.signal(signal.SIGINT, wind_up), INTERRUPTION.set(interrupted)
    try:
        yield interrupted
    finally:
        INTERRUPTION.reset(token)
        signal.signal(signal.SIGINT, previous)
