"""Points between and just outside the rows, at which a growing network must not swing.

Priors on parameters do not stop large contrasts that cancel on the training rows and nowhere else.
So each network is also tied, weakly, to what its smaller forerunners predicted at the probes.
"""

import numpy as np

from lmnet.fitting.data import Data
from lmnet.model.arrays import Floats

_COUNT = 300, 3000  # half as many as there are rows, within these bounds
_REACH = 0.5  # a probe is a row plus up to this share of the difference between two others
_SLACK = 10.0  # a probe's standard deviation, in multiples of the last network's RMSE
_MEMORY = 0.6  # the share of a probe's target that it keeps from round to round


class Probes:
    def __init__(self, data: Data, rng: np.random.Generator) -> None:
        count = int(np.clip(len(data) // 2, *_COUNT))
        row, one, other = (data.take(rng.integers(len(data), size=count)).table for _ in range(3))
        table = row + _REACH * rng.random(count) * (one - other)
        self.data = Data(table, np.ones(count), data.n_terms, data.n_outputs)
        self.weights: Floats | None = None

    def follow(self, residual: Floats, mse: Floats) -> None:
        """Move the targets towards a network, given its residual here and its error on new rows."""
        self.data.y[:] -= residual * (1 if self.weights is None else 1 - _MEMORY)
        self.weights = np.outer(1 / (_SLACK**2 * mse), self.data.weights)

    def joined(self, data: Data, weights: Floats) -> tuple[Data, Floats]:
        """Some rows and their weights (outputs, rows), with the probes after them."""
        if self.weights is None:
            return data, weights
        table = np.hstack([data.table, self.data.table])
        both = Data(table, np.append(data.weights, self.data.weights), data.n_terms, data.n_outputs)
        return both, np.hstack([weights, self.weights])
