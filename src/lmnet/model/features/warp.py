"""A smooth, log-like change of scale for inputs whose values crowd at one end."""

import numpy as np

from lmnet.model.arrays import Floats, Frozen, Ints, require
from lmnet.model.features.scaling import Scaling


class Warp(Frozen, frozen=True):
    """Replaces some standardised inputs u by `asinh((u - origin) / width)`, standardised again.

    Unlike a logarithm, that is defined for every u.
    """

    columns: Ints
    origin: Floats
    width: Floats
    scaling: Scaling

    def __post_init__(self) -> None:
        self._freeze("columns", len(self.scaling), dtype=np.int64)
        self._freeze("origin", len(self.scaling))
        self._freeze("width", len(self.scaling))
        require((self.width > 1e-100).all(), "'width' should be positive")

    def apply(self, u: Floats) -> None:
        """Warp the inputs (inputs, rows) in place."""
        warped = np.arcsinh((u[self.columns].T - self.origin) / self.width)
        u[self.columns] = self.scaling.apply(warped)

    def slope(self, u: Floats) -> Floats:
        """The derivatives (columns, rows) of the warped inputs, at u before warping."""
        return (1 / (np.hypot(u[self.columns].T - self.origin, self.width) * self.scaling.scale)).T
