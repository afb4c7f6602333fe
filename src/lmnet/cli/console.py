"""What commands share while they run: notes, Ctrl-C, a Dask client, and the files they write."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lmnet.io.extras import extra


def note(message: str) -> None:
    """Print to standard error, so that standard output holds only the result."""
    print(message, file=sys.stderr, flush=True)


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


@contextmanager
def connected(scheduler: str | None) -> Iterator[None]:
    """Inside, Dask collections, committees and candidates go to the scheduler's workers."""
    if scheduler is None:
        yield
        return
    import joblib

    with extra("distributed", "dask").Client(scheduler), joblib.parallel_config(backend="dask"):
        yield


def check_writable(out: Path | None, *sources: Path) -> None:
    """Refuse a destination before the work, not after it."""
    if out is None:
        return
    if out.is_dir():
        raise ValueError(f"{out} is a folder, but should name a file")
    for source in sources:
        are_there = out.exists() and source.exists()
        if out.samefile(source) if are_there else out.resolve() == source.resolve():
            harm = "would overwrite a file that this command reads or writes"
            raise ValueError(f"writing {out} {harm}")
    if out.exists() and not out.is_file():
        return
    folder = out.resolve().parent
    if not folder.is_dir():
        raise ValueError(f"cannot write {out}: the folder {out.parent} does not exist")
    if not os.access(folder, os.W_OK) or (out.exists() and not os.access(out, os.W_OK)):
        raise ValueError(f"cannot write {out}: permission denied")
