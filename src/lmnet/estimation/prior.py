"""The prior: what is believed of the parameters before the measurements are seen."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lmnet.model.arrays import Flags, Floats

_HELD = 1e100  # a precision under which no step moves a parameter


@dataclass(frozen=True)
class Prior:
    """Independent Gaussians, one for each parameter. All arrays are (parameters,).

    A parameter outside the mask `is_free` keeps the value that it has.
    """

    mean: Floats
    precision: Floats
    is_free: Flags

    @classmethod
    def about_zero(cls, precision: Floats) -> Self:
        return cls(np.zeros(len(precision)), precision, np.ones(len(precision), dtype=bool))

    def __len__(self) -> int:
        return len(self.mean)

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """The penalty `sum precision * (parameters - mean)² / 2`, and its gradient."""
        deviation = parameters - self.mean
        gradient = self.precision * deviation
        return float(gradient @ deviation) / 2, gradient

    @property
    def curvature(self) -> Floats:
        """The penalty's second derivatives; as good as infinite for a parameter that is held."""
        return np.where(self.is_free, self.precision, _HELD)

    def holding_last(self, count: int) -> Self:
        """The same prior, with the last `count` parameters held too."""
        return replace(self, is_free=self.is_free & (np.arange(len(self)) < len(self) - count))

    def followed_by(self, other: "Prior") -> "Prior":
        """The prior of two vectors, laid end to end."""
        return Prior(
            np.append(self.mean, other.mean),
            np.append(self.precision, other.precision),
            np.append(self.is_free, other.is_free),
        )
