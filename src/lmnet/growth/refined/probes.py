"""Points between and just outside the rows, at which a growing network must not swing.

Priors on parameters do not stop large contrasts that cancel on the training rows and nowhere else.
So each network is also tied, weakly, to what its smaller forerunners predicted at the probes.
Swings are narrow, so many probes are watched, and those that stray most take part in the fit.
"""

import numpy as np

from lmnet.estimation.data import Data
from lmnet.estimation.posterior import Estimate
from lmnet.estimation.static_objective import residual_of
from lmnet.model.arrays import Floats

_ACTIVE = 300, 2000  # half as many as there are rows, within these bounds
_WATCHED = 25  # times as many
_REACH = 0.5  # a probe is a row plus up to this share of the difference between two others
_WILD = 4.0  # a squared deviation, in units of the slack
_SLACK = 10.0  # a probe's standard deviation, in multiples of the last network's RMSE
# The worst probes are often those where the forerunners were wrong. So they get this much more
# slack, in standard deviations of the target, and stop only swings of that size.
_SWING = 1.5
_COPIED_ROWS = 100_000  # with fewer, a copy costs less than a second misfit
_MEMORY = 0.6  # the share of a probe's target that it keeps from round to round


class Probes:
    """Rows are drawn by their `importance`, since swings happen near the remote ones."""

    def __init__(self, data: Data, importance: Floats, rng: np.random.Generator) -> None:
        self.count = int(np.clip(len(data) // 2, *_ACTIVE))
        size = _WATCHED * self.count
        row = data.take(rng.choice(len(data), size, p=(importance + 1 / len(data)) / 2)).table
        one, other = (data.take(rng.integers(len(data), size=size)).table for _ in range(2))
        table = row + _REACH * rng.random(size) * (one - other)
        self.watched = Data(table, np.ones(size), data.n_terms, data.n_outputs)
        self.strays = np.zeros(size)  # the worst that each has done lately
        self.chosen = np.arange(0)
        self.active = self.watched.take(self.chosen)
        self.weights: Floats | None = None  # (outputs, 2): of the fixed and of the worst

    def follow(self, estimate: Estimate, mse: Floats) -> None:
        """Move the targets towards a network, given its error on new rows."""
        residual = residual_of(estimate.layout, estimate.parameters, self.watched)
        self.watched.y[:] -= residual * (1 if self.weights is None else 1 - _MEMORY)
        self.weights = 1 / (_SLACK**2 * mse[:, None] + [0, _SWING**2])
        self._select()

    def inspect(self, estimate: Estimate) -> bool:
        """Bring in the probes that stray most. Says whether one that was left out is far off."""
        if self.weights is None:
            return False
        strays = (
            self.weights[:, 1]
            @ residual_of(estimate.layout, estimate.parameters, self.watched) ** 2
        )
        is_wild = np.delete(strays, self.chosen).max() > _WILD
        self.strays = np.maximum(strays, _MEMORY * self.strays)
        self._select()
        return bool(is_wild)

    def joined(self, data: Data, weights: Floats) -> tuple[Data, Floats]:
        """Some rows and their weights (outputs, rows), with the active probes after them."""
        if self.weights is None:
            return data, weights
        table = np.hstack([data.table, self.active.table])
        both = Data(
            table, np.append(data.weights, self.active.weights), data.n_terms, data.n_outputs
        )
        return both, np.hstack([weights, self._active_weights()])

    def beside(self, data: Data, weights: Floats) -> list[tuple[Data, Floats]]:
        """The same in parts, so that many rows are not copied."""
        if len(data) < _COPIED_ROWS or self.weights is None:
            return [self.joined(data, weights)]
        return [(data, weights), (self.active, self._active_weights())]

    def _active_weights(self) -> Floats:
        assert self.weights is not None
        return np.repeat(self.weights, self.count // 2, axis=1)

    def _select(self) -> None:
        """Half are always the same, and half are the worst of the rest."""
        half = self.count // 2
        self.chosen = np.append(
            np.arange(half), half + np.argpartition(-self.strays[half:], half)[:half]
        )
        self.active = self.watched.take(self.chosen)
