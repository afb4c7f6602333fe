"""Progress of a long fit on standard error, and the means to end one early."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

_SECONDS_PER_LINE = 5.0  # in a log; a terminal redraws one line instead
_SECONDS_PER_REDRAW = 0.1

# Fits that start while this holds an event end early once it is set, and keep their best model.
INTERRUPTION: ContextVar[threading.Event | None] = ContextVar("interruption", default=None)


class _Line:
    """Shows the latest message now and then."""

    def __init__(self, verbose: bool) -> None:
        self._verbose, self._redraws = verbose, verbose and sys.stderr.isatty()
        self._started = self._shown = time.monotonic()
        self._message = ""

    def update(self, message: str) -> None:
        self._message = message
        pause = _SECONDS_PER_REDRAW if self._redraws else _SECONDS_PER_LINE
        if time.monotonic() - self._shown > pause:
            self.show("" if self._redraws else "\n")

    def show(self, end: str) -> None:
        self._shown = time.monotonic()
        if self._verbose and self._message:
            line = f"{self._message} ({self._shown - self._started:.1f} s)"
            sys.stderr.write((f"\r{line:79}" if self._redraws else line) + end)
            sys.stderr.flush()


class Progress:
    """One fit's messages and deadline. Leaving its `with` block shows the last message."""

    def __init__(self, title: str, verbose: bool, time_limit: float | None = None) -> None:
        self._title, self._line = title, _Line(bool(verbose))
        self._deadline = time.monotonic() + (time_limit or math.inf)
        self._interruption = INTERRUPTION.get() or threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._line.show("\n")

    def __reduce__(self) -> tuple[Any, ...]:
        """In another process it is silent, and keeps only the time that is left."""
        left = max(self._deadline - time.monotonic(), 0.0) * (not self._interruption.is_set())
        return Progress, (self._title, False, max(left, 1e-9))

    def update(self, message: str) -> None:
        self._line.update(f"{self._title}: {message}")

    def halted(self) -> str:
        """Why the fit should end now, or the empty string."""
        if self._interruption.is_set():
            return "it was interrupted"
        return "it reached time_limit" if time.monotonic() > self._deadline else ""

    def part(self, name: str, turns: float = 1) -> "Progress":
        """For a part of the work that gets one of so many equal turns in the time that is left."""
        part, now = Progress(f"{self._title}, {name}", False), time.monotonic()
        part._line, part._interruption = self._line, self._interruption
        part._deadline = now + (self._deadline - now) / turns
        return part

    @contextmanager
    def halting_on_error(self) -> Iterator[None]:
        """Lets other threads wind up when this one fails or gets a KeyboardInterrupt."""
        try:
            yield
        except BaseException:
            self._interruption.set()
            raise
