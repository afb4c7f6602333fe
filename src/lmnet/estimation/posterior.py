"""The Laplace approximation about a refined network: what the data fix, and how well it will do."""

from dataclasses import dataclass, replace

import numpy as np

from lmnet.estimation.contrasts import Contrasts
from lmnet.estimation.curvature import Factor
from lmnet.estimation.prior import Prior
from lmnet.model.arrays import Floats
from lmnet.trust.band import unfitted

LEAST_NOISE = 1e-12
_NOISE_SPAN = 1e-4  # the least ratio between two outputs' variances
# No row raises the leave-one-out error by more than this many times that of a fairly bad row, or
# one or two rows of high leverage would decide the size.
_WORST_ROW = 10.0
_OPTIMISM = 1.6  # found by comparing leave-one-out errors with those on held-out rows
_LEAST_UNSPENT = 0.1  # a network that spends more of the rows than that cannot be judged
_EVIDENCE_SHARE = 0.3  # of the score; the evidence prefers smaller networks, and is less noisy
# Below this share of the variance, what is left is rarely noise, and leave-one-out errors hang on
# a few rows. So a closer fit earns this share of its logarithm.
_CLEAN, _CLOSENESS = 1e-5, 0.5


@dataclass(frozen=True)
class Estimate:
    """A network's parameters, with the prior and the noise under which they were found."""

    layout: Contrasts
    parameters: Floats
    prior: Prior
    noise: Floats  # (outputs,): variances
    damping: float = 0.0

    @classmethod
    def initial(cls, n_outputs: int, n_terms: int, n_axes: int) -> "Estimate":
        shape = n_outputs, n_terms, n_axes
        return cls(
            Contrasts.root(*shape),
            np.zeros(n_outputs * n_terms),
            Prior.initial(*shape),
            np.ones(n_outputs),
        )

    def determined(self, posterior: Factor) -> Floats:
        """How far the data, not the prior, fix each parameter: from 0 to 1."""
        return np.clip(1 - self.prior.precision * posterior.variances, 1e-6, 1.0)

    def _unspent(self, posterior: Factor, n_rows: float) -> float:
        return 1 - self.determined(posterior).sum() / (len(self.noise) * n_rows)

    def updated(self, posterior: Factor, mse: Floats, n_rows: float) -> "Estimate":
        """With the prior and the noise that the evidence favours."""
        prior = self.prior.updated(self.layout, self.parameters, self.determined(posterior))
        unspent = max(self._unspent(posterior, n_rows), 1e-3)
        return replace(self, prior=prior, noise=floored(mse / unspent))

    def score(self, posterior: Factor, mse: Floats, expected: Floats, n_rows: float) -> float:
        """About the logarithm of the error on new rows: `expected`, blended with the evidence."""
        if self.layout.tree.n_leaves > 1 and self._unspent(posterior, n_rows) < _LEAST_UNSPENT:
            return np.inf
        precision = self.prior.precision
        occam = (
            precision @ self.parameters**2 + posterior.log_determinant() - np.log(precision).sum()
        )
        surprise = np.mean(mse / self.noise + np.log(self.noise)) + occam / (len(mse) * n_rows)
        closeness = _CLOSENESS * np.log(np.minimum(floored(mse) / _CLEAN, 1)).mean()
        return (
            (1 - _EVIDENCE_SHARE) * np.log(expected).mean() + _EVIDENCE_SHARE * surprise + closeness
        )


def floored(variances: Floats) -> Floats:
    """An output that is fitted exactly would otherwise pin the gates, and starve the others."""
    return np.maximum(variances, max(LEAST_NOISE, _NOISE_SPAN * variances.max()))


def realistic(leverage: Floats) -> Floats:
    """A linearised leverage misses how the gates were chosen with that row in view."""
    return 1 - np.maximum(1 - leverage, 0) ** _OPTIMISM


def inflation(squares: Floats, leverage: Floats, weights: Floats) -> Floats:
    """(outputs,): the ratio of the leave-one-out to the training error, from some rows' squares."""
    left_out = unfitted(np.sqrt(squares), leverage) ** 2
    limit = squares + _WORST_ROW * np.quantile(left_out, 0.9, axis=1, keepdims=True)
    return (np.minimum(left_out, limit) @ weights + 1e-300) / (squares @ weights + 1e-300)
