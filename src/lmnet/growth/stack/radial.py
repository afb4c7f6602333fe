"""Radial units for one output, with their errors on held-out rows."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from lmnet.estimation.objective.static import SAMPLE_ROWS
from lmnet.estimation.radial.evidence import Covariance, Observations
from lmnet.estimation.radial.regression import RadialBasis, RadialPosterior
from lmnet.model.arrays import Floats
from lmnet.model.radial import Radial
from lmnet.selection.scores import left_out
from lmnet.selection.splitter import Folds

_BAND_UNITS = 200  # at most, in the posterior's variance, whose table grows as their square


class RadialFit(NamedTuple):
    units: Radial
    far_errors: Floats  # (rows,): each with its fold held out
    far_variances: Floats  # (rows,): the posterior's, likewise
    near_errors: Floats  # (the first rows,): each with only itself held out

    def optimism(self, n_measurements: int) -> float:
        """The factor by which the far errors fall short, since the widths were learned with those
        rows in view. It follows from Akaike's criterion."""
        n_learned = self.units.widths.size + len(self.units.shares) + 1
        return float(np.exp(min(n_learned / n_measurements, 1.0)))


def fit_radial(seen: Observations, folds: Folds, output: int) -> RadialFit:
    covariance = Covariance.of(seen)
    basis = RadialBasis.of(covariance, seen.z)
    posterior, means, variances = _cross_fitted(basis, seen, folds)
    coarse = posterior
    if len(basis.centres) > _BAND_UNITS:
        coarse, _, variances = _cross_fitted(basis.first(_BAND_UNITS), seen, folds)
    weights = solve_triangular(basis.lower.T, posterior.mean)
    layout = basis.centres, covariance.widths, covariance.shares
    units = Radial(output, covariance.profile, *layout, weights, covariance.variance, coarse.root())
    first = seen.take(slice(SAMPLE_ROWS))
    fitted, leverage = posterior.fitted(first.z)
    near = left_out(first.y - fitted, leverage)
    return RadialFit(units, seen.y - means, variances, near)


def _cross_fitted(
    basis: RadialBasis, seen: Observations, folds: Folds
) -> tuple[RadialPosterior, Floats, Floats]:
    """The posterior given all rows; and each row's mean and variance given the other folds."""
    parts = folds.parts
    sums = [basis.sums(seen.take(rows)) for rows in parts]
    means, variances = np.empty((2, len(seen.y)))
    for k, rows in enumerate(parts):
        others = np.sum(sums[:k] + sums[k + 1 :], axis=0)
        means[rows], variances[rows] = RadialPosterior.of(basis, others).predict(seen.z[rows])
    return RadialPosterior.of(basis, np.sum(sums, axis=0)), means, variances
