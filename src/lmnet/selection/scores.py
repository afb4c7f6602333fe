"""Scores: estimates of a static network's error on new rows, from its training rows alone."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from lmnet.estimation.data import Data, Problem, Rows
from lmnet.estimation.linear.least_squares import local_moments, with_borrowed
from lmnet.estimation.linear.local_models import Estimator
from lmnet.estimation.objective.static import StaticObjective, floored
from lmnet.model.arrays import Floats, Ints
from lmnet.model.member import Partition

# A mean squared error below this share of the variance is rounding, and nothing is left to gain.
EXACT = 1e-18
MAX_LEVERAGE = 0.99
# A linearised leverage h misses that the gates were chosen with the row in view, so `1 - h` is
# raised to this power.
_OPTIMISM = 1.6
# No row raises a held-out error by more than this many times that of a fairly bad row, or one or
# two rows of high leverage would decide.
_WORST_ROW = 10.0
# An RMSE close to the rows that is over this many times below that on held-out groups shows
# learning by heart.
BY_HEART = 4.0
_LEAST_UNSPENT = 0.1  # a network that leaves a smaller share of the rows unspent cannot be judged
# Below this share of the variance, what is left is rarely noise, and leave-one-out errors hang on
# a few rows. So a closer fit earns this share of its logarithm.
_CLEAN, _CLOSENESS = 1e-5, 0.5


@dataclass(frozen=True)
class Step:
    """A static network at one size of its growth, in standardised units."""

    partition: Partition
    coefficients: Floats  # (models, outputs, terms)
    mse: Floats  # (outputs,), on the training rows
    n_effective: float  # parameters, for each output
    score: float
    limits: Floats | None = field(default=None, kw_only=True)  # as in `Member`

    @property
    def n_models(self) -> int:
        return self.partition.n_models

    @classmethod
    def by_aicc(
        cls,
        partition: Partition,
        coefficients: Floats,
        residual: Floats,
        weights: Floats,
        n_effective: float,
    ) -> "Step":
        """Scored by Akaike's criterion, corrected for small samples and summed over the outputs."""
        n, k = weights.sum(), n_effective + 1  # the noise variance counts too
        mse = np.square(residual) @ weights / n
        penalty = 2 * k * n / (n - k - 1) if n > k + 1 else np.inf
        aicc = (n * np.log(np.maximum(mse, EXACT)) + penalty).sum()
        return Step(partition, coefficients, mse, n_effective, aicc)


def estimated_step(estimator: Estimator, partition: Partition, problem: Problem) -> Step:
    """A partition with its local models estimated from scratch, scored by AICc."""
    member, n_joint = estimator(partition, problem)

    def on_chunk(_: Rows, data: Data) -> tuple[list[Floats], Floats | float]:
        validity = partition.validity(data.z)
        squared: Floats | float = 0.0
        if n_joint is None:
            squared = local_moments(data.columns, validity * validity, data.weights)
        return [data.y - member.respond(validity, data.terms)], squared

    residuals, squared = problem.total(on_chunk, partition.n_active)
    n_effective = partition.n_searched / len(problem.outputs) + (n_joint or 0.0)
    if n_joint is None:
        total = with_borrowed(member.moments, partition.tree, estimator.least_squares)
        n_effective += estimator.least_squares.n_effective(total, squared).sum()
    weights = problem.rows.weights
    step = Step.by_aicc(partition, member.coefficients, np.hstack(residuals), weights, n_effective)
    return replace(step, limits=member.limits)


class HeldOut(NamedTuple):
    """A way of fitting, tried on rows that it did not see. Everything is standardised."""

    rows: Ints
    errors: Floats  # (outputs, rows)
    variances: Floats  # (outputs, rows): of the radial units' posterior, or zero


def capped(squares: Floats, floor: Floats | float = 0.0) -> Floats:
    """Squared errors (..., rows), of which none lies very far above its `floor`."""
    return np.minimum(squares, floor + _WORST_ROW * np.quantile(squares, 0.9, axis=-1)[..., None])


def left_out(residuals: Floats, leverage: Floats) -> Floats:
    """What the residuals would have been, had each row been left out of the fit."""
    return residuals / (1 - np.minimum(leverage, MAX_LEVERAGE))


def realistic(leverage: Floats) -> Floats:
    """A refined tree's leverages, from the linearised ones."""
    return 1 - np.maximum(1 - leverage, 0) ** _OPTIMISM


def leave_one_out(objective: StaticObjective, n_effective: float, leverage: Floats) -> float:
    """The logarithm of a refined tree's mean squared error on new rows, as its first rows'
    `leverage` (outputs, rows) predicts it."""
    if objective.structure.n_models > 1 and objective.unspent(n_effective) < _LEAST_UNSPENT:
        return np.inf
    first = slice(leverage.shape[1])
    squares = objective.credence[:, first] * objective.errors[:, first] ** 2
    unseen = capped(left_out(np.sqrt(squares), leverage) ** 2, squares)
    unseen, seen = np.array([unseen, squares]) @ objective.sample.data.weights[first] + 1e-300
    closeness = _CLOSENESS * np.log(np.minimum(floored(objective.mse) / _CLEAN, 1))
    return np.mean(np.log(floored(objective.mse * unseen / seen)) + closeness)
