"""The progress of long work on standard error, and the means to end it early."""

import importlib
import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

# Fits that start while this holds an event end early once it is set, and keep their best model.
INTERRUPTION: ContextVar[threading.Event | None] = ContextVar("interruption", default=None)


class Progress:
    """One fit's progress bar and deadline. Leaving its `with` block shows the last message."""

    def __init__(self, title: str, verbose: bool, time_limit: float | None = None) -> None:
        self._title, self._verbose = title, verbose
        self._deadline = time.monotonic() + (time_limit or math.inf)
        self._interruption = INTERRUPTION.get() or threading.Event()
        self._span = (0.0, 1.0)  # of the bar
        self._display = _Display()

    def __enter__(self) -> Self:
        if self._verbose:
            self._display = _open_display(self._title)
        return self

    def __exit__(self, *exception: object) -> None:
        self._display.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """In another process it is silent, and keeps only the time that is left."""
        left = max(self._deadline - time.monotonic(), 0.0) * (not self._interruption.is_set())
        return Progress, (self._title, False, max(left, 1e-9))

    def update(self, message: str, done: float | None = None) -> None:
        """Show a message, and the share of this part's work that is `done`, from 0 to 1."""
        start, end = self._span
        position = 0.0 if done is None else start + (end - start) * min(max(done, 0.0), 1.0)
        self._display.update(f"{self._title}: {message}", position)

    def halted(self) -> str:
        """Why the fit should end now, or the empty string."""
        if self._interruption.is_set():
            return "it was interrupted"
        return "it reached time_limit" if time.monotonic() > self._deadline else ""

    def part(self, name: str, turns: float = 1) -> "Progress":
        """A part of the work, which gets `1 / turns` of the time and of the bar that are left.

        Parts that run side by side share a stretch of the bar, and the fastest moves it.
        """
        now, (start, end) = time.monotonic(), self._span
        start = min(max(start, self._display.position), end)
        part = Progress(f"{self._title}, {name}", False)
        part._display, part._interruption = self._display, self._interruption
        part._deadline = now + (self._deadline - now) / turns
        part._span = (start, start + (end - start) / turns)
        return part

    @contextmanager
    def halting_on_error(self) -> Iterator[None]:
        """Lets other threads wind up when this one fails or gets a KeyboardInterrupt."""
        try:
            yield
        except BaseException:
            self._interruption.set()
            raise


class _Display:
    """The latest message and the furthest position, from any thread. This one shows neither."""

    interval = math.inf  # seconds from one drawing to the next

    def __init__(self) -> None:
        self.message, self.position = "", 0.0
        self._started = self._drawn = time.monotonic()
        self._lock = threading.Lock()

    def update(self, message: str, position: float) -> None:
        with self._lock:
            self.message, self.position = message, max(self.position, position)
            if time.monotonic() - self._drawn >= self.interval:
                self._drawn = time.monotonic()
                self.draw()

    def draw(self) -> None: ...

    def close(self) -> None: ...

    def line(self, share: str = "") -> str:
        return f"{self.message} ({share}{time.monotonic() - self._started:.1f} s)"


class _Log(_Display):
    """A plain line now and then."""

    interval = 5.0

    def draw(self) -> None:
        print(self.line(f"{self.position:.0%}, " if self.position else ""), file=sys.stderr)

    def close(self) -> None:
        if self.message:
            print(self.line(), file=sys.stderr)


class _Bar(_Log):
    """Rich's bar, which pulses until a share is known, and gives way to the last message."""

    interval = 0.0

    def __init__(self, title: str, console: Any) -> None:
        from rich import progress, table

        super().__init__()
        text = table.Column(no_wrap=True, ratio=1)
        self._bar = progress.Progress(
            progress.BarColumn(bar_width=16),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False, table_column=text),
            console=console,
            expand=True,
            transient=True,
            refresh_per_second=5,
            # A forked worker would inherit the redirection, and perhaps its lock.
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task = self._bar.add_task(title, total=None)
        self.open()

    def open(self) -> None:
        self._bar.start()

    def draw(self) -> None:
        percent = min(100 * self.position, 99)  # at 100 Rich stops the clock
        total = 100 if percent else None
        self._bar.update(self._task, description=self.message, completed=percent, total=total)

    def close(self) -> None:
        self._bar.stop()
        super().close()


class _NotebookBar(_Bar):
    """The bar as a cell's output. Rich's live display would need ipywidgets there."""

    interval = 0.2

    def open(self) -> None:
        display = importlib.import_module("IPython.display").display
        self._output = display(self._bar.make_tasks_table(self._bar.tasks), display_id=True)

    def draw(self) -> None:
        super().draw()
        self._output.update(self._bar.make_tasks_table(self._bar.tasks))

    def close(self) -> None:
        self._output.update({"text/plain": self.line() if self.message else ""}, raw=True)


def _open_display(title: str) -> _Display:
    from rich.console import Console

    console = Console(stderr=True)
    if console.is_jupyter:
        return _NotebookBar(title, console)
    return _Bar(title, console) if console.is_interactive and sys.stderr.isatty() else _Log()
