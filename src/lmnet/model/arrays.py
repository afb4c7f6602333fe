"""Array types, and the base of the immutable parts of a network.

Users' tables have one row a measurement. Inside the library the rows run along the *last*
axis, so that every inner loop walks contiguous memory.
"""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

# A chunk's work arrays should stay in the processor's second-level cache.
_CHUNK_CELLS = 40_000
_MIN_CHUNK_ROWS = 256


def chunks(n_rows: int, height: int) -> Iterator[slice]:
    """Slices that cover the rows, for work on arrays of shape (height, rows)."""
    size = max(_CHUNK_CELLS // height, _MIN_CHUNK_ROWS)
    return (slice(start, start + size) for start in range(0, n_rows, size))


class Frozen(msgspec.Struct, frozen=True, eq=False, dict=True, forbid_unknown_fields=True):
    """An immutable part of a network.

    Parts check their own shapes, because compiled code indexes them without bounds checks.
    """

    def _freeze(self, name: str, *shape: int | None, dtype: type = np.float64) -> None:
        """Replace a field by a read-only array of the given shape; None is any length."""
        given = np.asarray(getattr(self, name))
        if given.size == 0 and given.ndim < len(shape):
            given = given.reshape([length or 0 for length in shape])  # JSON's [] has no shape
        fits = given.ndim == len(shape) and all(
            length in (None, actual) for length, actual in zip(shape, given.shape, strict=True)
        )
        if not fits:
            wanted = ", ".join("any" if length is None else str(length) for length in shape)
            raise ValueError(f"'{name}' should have shape ({wanted}), but has {given.shape}")
        if given.size and not (np.can_cast(given.dtype, dtype) and np.isfinite(given).all()):
            kind = "whole" if dtype is np.int64 else "finite"
            raise ValueError(f"'{name}' should hold only {kind} numbers")
        array: NDArray[np.generic] = np.array(given, dtype=dtype, order="C")
        array.flags.writeable = False
        msgspec.structs.force_setattr(self, name, array)


def rms(errors: Floats) -> Floats:
    """(outputs,), of errors (rows, outputs)."""
    return np.sqrt(np.square(errors).sum(axis=0) / max(len(errors), 1))


def require(condition: object, message: str) -> None:
    """Raise a ValueError unless the condition holds."""
    if not condition:
        raise ValueError(message)
