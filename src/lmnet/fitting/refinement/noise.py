"""Weights that let quiet regions count for more than noisy ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from lmnet.fitting.data import Data
from lmnet.model.arrays import Floats, chunks
from lmnet.model.gates import GateTree

_POOLED_ROWS = 10.0  # each leaf's noise estimate borrows this many rows from the common one
# Much of a residual is misfit that growth should attend to, so weights go only part of the way
# to the inverse variances.
_EQUALISING = 0.7


def local_weights(partition: GateTree, data: Data, squares: Floats) -> Floats:
    """Weights (outputs, rows) from the leaves' mean squared residuals, with a geometric mean of 1."""
    parts = list(chunks(len(data), partition.n_models))
    sums = np.zeros((partition.n_models, 1 + len(squares)))
    for rows in parts:
        counted = np.vstack([data.weights[rows], squares[:, rows] * data.weights[rows]])
        sums += partition.validity(data.z[:, rows]) @ counted.T
    pooled = sums + _POOLED_ROWS * sums.sum(axis=0) / sums[:, 0].sum()
    variances = (pooled[:, 1:] / pooled[:, :1]).T + 1e-30
    logs = np.log(np.hstack([variances @ partition.validity(data.z[:, rows]) for rows in parts]))
    return np.exp(-_EQUALISING * (logs - logs.mean(axis=1, keepdims=True)))


