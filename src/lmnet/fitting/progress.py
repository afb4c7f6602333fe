"""Progress of a long fit, on standard error."""

import sys
import time
from typing import Self

_SECONDS_PER_LINE = 5.0  # in a log; a terminal redraws one line instead
_SECONDS_PER_REDRAW = 0.1


class Progress:
    """Shows the latest message now and then, and the last one on leaving its `with` block."""

    def __init__(self, title: str, verbose: bool | int) -> None:
        self._title, self._verbose = title, verbose
        self._redraws = bool(verbose) and sys.stderr.isatty()
        self._started = self._shown = time.monotonic()
        self._message = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._message:
            self._show("\n")

    def update(self, message: str) -> None:
        self._message = message
        pause = _SECONDS_PER_REDRAW if self._redraws else _SECONDS_PER_LINE
        if time.monotonic() - self._shown > pause:
            self._show("" if self._redraws else "\n")

    def _show(self, end: str) -> None:
        self._shown = time.monotonic()
        if self._verbose:
            line = f"{self._title}: {self._message} ({self._shown - self._started:.1f} s)"
            print(f"\r{line:79}" if self._redraws else line, end=end, file=sys.stderr, flush=True)
