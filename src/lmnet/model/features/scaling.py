"""Standardisation, which makes every fit independent of the user's units."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lmnet.model import kernels
from lmnet.model.arrays import Floats, Frozen, require

# A column whose extent is below this share of its size differs only by rounding.
_ROUNDING = 1e-14


class Scaling(Frozen, frozen=True):
    """`standardised = (value - offset) / scale`, for each column."""

    offset: Floats
    scale: Floats

    def __post_init__(self) -> None:
        self._freeze("offset", None)
        self._freeze("scale", len(self.offset))
        require((self.scale > 1e-300).all(), "'scale' should be positive")

    @classmethod
    def of(cls, table: Floats, weights: Floats, each: Callable[..., Any] = map) -> "Scaling":
        """The weighted mean and standard deviation of a (rows, columns) table."""
        share, origin = weights / weights.sum(), table[weights.argmax()]

        def measured(j: int) -> tuple[float, float]:
            # Measured from a row, a constant is exactly zero; in its own size, nothing overflows.
            column = table[:, j] - origin[j]
            extent, size = max(column.max(), -column.min()), abs(origin[j])
            if extent <= _ROUNDING * size or extent < 1e-290:
                return origin[j], max(size, 1.0)
            column /= extent
            column -= (mean := np.dot(share, column))
            deviation = np.sqrt(np.dot(share, np.square(column, out=column)))
            return origin[j] + extent * mean, extent * max(deviation, _ROUNDING)

        return cls(*np.reshape(list(each(measured, range(table.shape[1]))), (-1, 2)).T)

    def __len__(self) -> int:
        return len(self.offset)

    def apply(self, table: Floats) -> Floats:
        """(rows, columns) in the user's units to standardised (columns, rows)."""
        return kernels.standardise(table, self.offset, self.scale)

    def undo(self, standardised: Floats) -> Floats:
        """Standardised (columns, rows) to (rows, columns) in the user's units."""
        return standardised.T * self.scale + self.offset
