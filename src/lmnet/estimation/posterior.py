"""The posterior: what the measurements have fixed of the parameters, and what they leave open."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lmnet.estimation.curvature import Curvature, Factor
from lmnet.estimation.prior import Prior
from lmnet.model.arrays import Floats


@dataclass(frozen=True)
class Posterior:
    """Laplace's approximation: a Gaussian about the fitted parameters, whose precision is the
    objective's curvature plus the prior's. `factor` is the Cholesky factor of that precision."""

    mean: Floats
    prior: Prior
    factor: Factor

    @classmethod
    def of(cls, parameters: Floats, prior: Prior, curvature: Curvature) -> Self:
        return cls(parameters, prior, curvature.factor(prior.curvature))

    @property
    def variances(self) -> Floats:
        """(parameters,)."""
        return self.factor.variances

    @cached_property
    def determined(self) -> Floats:
        """(parameters,): how far the data, not the prior, fix each parameter, from 0 to 1."""
        return np.clip(1 - self.prior.curvature * self.variances, 1e-6, 1.0)

    @property
    def n_effective(self) -> float:
        """The effective number of parameters."""
        return float(self.determined.sum())
