"""Compilation of Numba kernels: on first use, for one signature, and cached where possible."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numba
import numba.core.event

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# Sums may be reordered, so that loops vectorise; NaN and infinity keep their meaning.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}


class _Announcer(numba.core.event.Listener):
    """Numba tells of a compilation only if its cache has nothing."""

    def on_start(self, event: Any) -> None:
        _announce()

    def on_end(self, event: Any) -> None:
        pass


@functools.cache
def _announce() -> None:
    print(
        "lmnet is compiling its kernels. That takes a few seconds, and only once if this "
        "user can write "
        "to its folder, to the home folder or to NUMBA_CACHE_DIR.",
        file=sys.stderr,
        flush=True,
    )


def reads(ndim: int, dtype: str = "f8", layout: str = "C") -> str:
    """The type of an argument that is only read. Writable arrays match it too."""
    return f"Array({dtype}, {ndim}, '{layout}', readonly=True)"


def writes(ndim: int, dtype: str = "f8") -> str:
    """The type of an argument that is written."""
    return f"Array({dtype}, {ndim}, 'C')"


def kernel(
    *arguments: str,
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Compile a serial function that releases the GIL. Its callees belong in its own file,
    because Numba's cache does not notice edits elsewhere."""
    signature = f"({', '.join(arguments)},)"

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        @functools.cache
        def compiled() -> Callable[Parameters, Result]:
            with numba.core.event.install_listener("numba:compile", _Announcer()):
                try:
                    return numba.njit(signature, cache=True, **OPTIONS)(function)
                except (RuntimeError, OSError):  # no cache folder is writable
                    return numba.njit(signature, **OPTIONS)(function)

        @functools.wraps(function)
        def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            return compiled()(*args, **kwargs)

        return call

    return decorate


def inlined(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Mark a small function that kernels call."""
    return numba.njit(inline="always", **OPTIONS)(function)
