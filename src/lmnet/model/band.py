"""How far a new measurement is expected to lie from the prediction."""

import numpy as np
from scipy.special import stdtrit

from lmnet.model.arrays import Floats, Frozen, require
from lmnet.model.blending import Validity, mix
from lmnet.model.domain import Domain


def leverage_at(leverages: Floats, validity: Validity, terms: Floats) -> Floats:
    """`sum_i Phi_i x' leverages[i] x` for each row."""
    mixed = mix(leverages, validity)
    return np.maximum(np.einsum("an,an->n", np.einsum("abn,bn->an", mixed, terms), terms), 0.0)


def trend_terms(u: Floats, domain: Domain) -> Floats:
    """`[1, v, v²]`, where v is u held within the domain's box and three standard deviations."""
    v = np.clip(u, np.maximum(domain.low, -3)[:, None], np.minimum(domain.high, 3)[:, None])
    return np.vstack([np.ones(u.shape[1]), v, np.square(v)])


class Band(Frozen, frozen=True):
    """The standardised variance is `noise * (1 + leverage) + drift * max(remoteness - 1, 0)²`.

    The noise is the local models' `variances`, blended, times `exp(trend @ trend_terms)`.
    The leverage grows where a local model's rows are thin, and the last term outside the domain.

    Where radial units give a posterior variance v, all that is multiplied by `1 + rate * v`. Then
    whatever v has beyond the `usual` v of held-out rows is added, since no hold-out has seen that.
    """

    variances: Floats  # (models, outputs)
    leverages: Floats  # (models, terms, terms): the inverse of each model's normal equations
    trend: Floats  # (outputs, 1 + 2 * inputs)
    drift: Floats  # (outputs,)
    # Residuals that were not fitted, in predicted standard deviations: the size of some of them,
    # and the chance that a new one is smaller.
    scores: Floats  # (outputs, levels)
    levels: Floats
    spare_rows: int  # the scores' degrees of freedom
    growth: Floats  # (2, outputs): rate and usual

    def __post_init__(self) -> None:
        self._freeze("variances", None, None)
        n_models, n_outputs = self.variances.shape
        self._freeze("leverages", n_models, None, None)
        self._freeze("trend", n_outputs, None)
        self._freeze("drift", n_outputs)
        self._freeze("growth", 2, n_outputs)
        self._freeze("levels", None)
        self._freeze("scores", n_outputs, len(self.levels))
        are_inside = len(self.levels) and self.levels[0] > 0 and self.levels[-1] < 1
        require(self.spare_rows > 0 and are_inside, "'levels' should lie between 0 and 1")
        tables = self.variances, self.drift, self.growth
        require(all((table >= 0).all() for table in tables), "variances should not be negative")

    def variance(self, u: Floats, terms: Floats, validity: Validity, domain: Domain) -> Floats:
        """The standardised variances (outputs, rows) at u (inputs, rows)."""
        noise = (self.variances.T @ validity) * np.exp(self.trend @ trend_terms(u, domain))
        drift = np.outer(self.drift, np.maximum(domain.remoteness(u) - 1, 0.0) ** 2)
        return noise * (1 + leverage_at(self.leverages, validity, terms)) + drift

    def grown(self, variance: Floats, output: int, posterior: Floats) -> Floats:
        """One output's variances (rows,), once its posterior variances are allowed for."""
        rate, usual = self.growth[:, output]
        return variance[output] * (1 + rate * posterior) + np.maximum(posterior - usual, 0.0)

    def multiples(self, level: float) -> Floats:
        """(outputs,): how many standard deviations hold a new measurement with a given chance.

        Few residuals cannot vouch for a high level. Past the largest, Student's t takes over.
        """
        if level <= self.levels[-1]:
            levels = np.append(0.0, self.levels)
            return np.array([np.interp(level, levels, np.append(0.0, row)) for row in self.scores])
        wanted, known = stdtrit(self.spare_rows, (1 + np.array([level, self.levels[-1]])) / 2)
        return np.maximum(self.scores[:, -1] * (wanted / known), wanted)
