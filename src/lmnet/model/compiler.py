"""Compilation of Numba kernels: on first use, for one signature, and cached where possible."""

import functools
import hashlib
import inspect
import sys
import types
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
_INLINED: dict[str, Any] = OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}


class _Announcer(numba.core.event.Listener):
    """Numba tells of a compilation only if its cache has nothing."""

    def on_start(self, event: Any) -> None:
        _announce()

    def on_end(self, event: Any) -> None:
        pass


@functools.cache
def _announce() -> None:
    print(
        "lmnet is compiling its kernels. That takes a few seconds, and only once if this user can "
        "write to its folder, to the home folder or to NUMBA_CACHE_DIR.",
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
    """Compile a serial function that releases the GIL, with the plain functions that it calls."""
    signature = f"({', '.join(arguments)},)"

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        @functools.cache
        def compiled() -> Callable[Parameters, Result]:
            linked = _linked(function)
            # Numba's cache goes by the name, and would not notice edits in other files.
            digest = hashlib.sha256(_fingerprint(function).encode()).hexdigest()
            linked.__qualname__ += f"_{digest[:12]}"
            with numba.core.event.install_listener("numba:compile", _Announcer()):
                try:
                    return numba.njit(signature, cache=True, **OPTIONS)(linked)
                except (RuntimeError, OSError):  # no cache folder is writable
                    return numba.njit(signature, **OPTIONS)(linked)

        @functools.wraps(function)
        def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            return compiled()(*args, **kwargs)

        return call

    return decorate


def rebound(function: Any, **names: Any) -> Any:
    """A copy of a function, in which some global names mean other things."""
    copy = types.FunctionType(function.__code__, function.__globals__ | names, function.__name__)
    copy.__annotations__ = function.__annotations__
    return copy


def callees(function: Any) -> dict[str, Any]:
    """The plain Python functions that a function calls, by the names that it uses."""
    found = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    return {name: value for name, value in found.items() if inspect.isfunction(value)}


def _linked(function: Any) -> Any:
    inlined = numba.njit(**_INLINED)
    return rebound(function, **{k: inlined(_linked(f)) for k, f in callees(function).items()})


def _fingerprint(function: Any) -> str:
    code = function.__code__
    values = (*code.co_consts, *code.co_names, *map(function.__globals__.get, code.co_names))
    constants = [value for value in values if isinstance(value, int | float | str)]
    return repr([code.co_code, constants, *map(_fingerprint, callees(function).values())])
