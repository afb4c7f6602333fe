"""Standardisation, which makes every fit independent of the user's units."""

import numpy as np

from lmnet.model import kernels
from lmnet.model.arrays import Floats, Frozen, require

# A column whose spread is below this share of its size differs only by rounding.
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
    def of(cls, table: Floats, weights: Floats) -> "Scaling":
        """The weighted mean and standard deviation of a (rows, columns) table."""
        share, origin = weights / weights.sum(), table[weights.argmax()]
        offset, scale = np.empty((2, table.shape[1]))
        for j in range(table.shape[1]):
            # Measured from a row, a constant is exactly zero; in its own size, nothing overflows.
            column = table[:, j] - origin[j]
            spread, size = np.abs(column).max(), abs(origin[j])
            if spread <= _ROUNDING * size or spread < 1e-290:
                offset[j], scale[j] = origin[j], max(size, 1.0)
                continue
            column /= spread
            mean = share @ column
            offset[j] = origin[j] + spread * mean
            scale[j] = spread * max(np.sqrt(share @ (column - mean) ** 2), _ROUNDING)
        return cls(offset, scale)

    def __len__(self) -> int:
        return len(self.offset)

    def apply(self, table: Floats) -> Floats:
        """(rows, columns) in the user's units to standardised (columns, rows)."""
        return kernels.standardise(table, self.offset, self.scale)

    def undo(self, standardised: Floats) -> Floats:
        """Standardised (columns, rows) to (rows, columns) in the user's units."""
        return standardised.T * self.scale + self.offset
