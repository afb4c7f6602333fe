"""Inputs that add nothing to the others."""

import numpy as np

from lmnet.estimation.data import Rows
from lmnet.model.arrays import Floats, Ints, chunks
from lmnet.model.features.features import Signals
from lmnet.runtime.threads import total

_COPY = 1e-4  # an input is a copy if earlier ones leave less than this share of its variance,
_SIGNIFICANT = 15.0  # unless what they leave explains a target, with this squared t statistic
_ROUNDING = 1e-13


def informative(columns: Ints, rows: Rows, inputs: Signals, outputs: Signals) -> Ints:
    """The columns without constants and copies, such as a temperature in a second unit.

    The rounding of a copy would otherwise get a huge coefficient. A small difference that does
    matter, such as that between two pressures, keeps both.
    """

    def summed(part: slice) -> tuple[Floats, Floats]:
        table = np.vstack(
            [inputs.scaling.apply(rows.X[part])[columns], outputs.scaling.apply(rows.Y[part])]
        )
        return np.dot(table, table.T), table.sum(axis=1)

    gram, sums = total(summed, list(chunks(len(rows.X), (len(columns) + len(outputs)) // 3 + 1)))
    n_rows = len(rows.X)
    left: Floats = gram / n_rows - np.outer(sums, sums) / n_rows**2
    varies = left.diagonal()[: len(columns)] > 1e-20
    if n_rows < 2 * len(columns) + 10:  # among so few rows, copies cannot be told from chance
        return columns[varies]
    kept, variances = np.zeros(len(columns), dtype=bool), left.diagonal().copy()
    for j in np.flatnonzero(varies).tolist():
        if left[j, j] > _COPY * variances[j]:
            kept[j], left = True, _swept(left, j)
    for j in np.flatnonzero(varies & ~kept).tolist():
        if left[j, j] > _ROUNDING * variances[j]:
            before, after = (m.diagonal()[len(columns) :] for m in (left, _swept(left, j)))
            if ((before - after) * n_rows > _SIGNIFICANT * (after + _ROUNDING)).any():
                kept[j], left = True, _swept(left, j)
    return columns[kept]


def _swept(covariance: Floats, j: int) -> Floats:
    """The covariance that is left once variable j is known."""
    return covariance - np.outer(covariance[j], covariance[j] / covariance[j, j])
