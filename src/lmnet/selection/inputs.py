"""Inputs that add nothing to the others."""

import numpy as np

from lmnet.estimation.data import Rows
from lmnet.model.arrays import Floats, Ints, chunks
from lmnet.model.features.features import Signals
from lmnet.runtime.threads import total

_COPY = 1e-4  # at most, the share of a copy's variance that the earlier inputs leave
_DIGITS = 1e-9  # this share is always taken for rounding
_ROWS = 5000  # in which a column's resolution is looked for


def informative(columns: Ints, rows: Rows, inputs: Signals) -> Ints:
    """The columns without constants and copies, such as a temperature in a second unit.

    The rounding of a copy would otherwise get a huge coefficient. A small difference that is more
    than rounding, such as that between two pressures, keeps both.
    """

    def summed(part: slice) -> tuple[Floats, Floats]:
        table = inputs.scaling.apply(rows.X[part])[columns]
        return np.dot(table, table.T), table.sum(axis=1)

    gram, sums = total(summed, list(chunks(len(rows.X), len(columns) // 3 + 1)))
    n_rows = len(rows.X)
    left: Floats = gram / n_rows - np.outer(sums, sums) / n_rows**2
    varies = left.diagonal() > 1e-20
    if n_rows < 2 * len(columns) + 10:  # among so few rows, copies cannot be told from chance
        return columns[varies]
    kept, covariance = list[int](), left.copy()
    for j in np.flatnonzero(varies).tolist():
        if left[j, j] < _COPY * covariance[j, j]:
            slopes = np.linalg.lstsq(covariance[np.ix_(kept, kept)], covariance[kept, j])[0]
            factors = np.append(slopes, 1.0)
            steps = _resolutions(inputs.scaling.apply(rows.X[:_ROWS])[columns[[*kept, j]]])
            # Rounding to a step has the variance step² / 12. Three times that is still a copy.
            if left[j, j] < np.square(factors * steps).sum() / 4 + _DIGITS * covariance[j, j]:
                continue
        kept.append(j)
        left = left - np.outer(left[j], left[j] / left[j, j])
    return columns[kept]


def _resolutions(table: Floats) -> Floats:
    """The least step between the values in each row."""
    steps = np.diff(np.sort(table, axis=1), axis=1)
    return steps.min(axis=1, where=steps > 1e-12, initial=1.0)
