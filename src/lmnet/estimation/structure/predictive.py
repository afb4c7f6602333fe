"""What a tree's posterior leaves open of its predictions."""

from dataclasses import dataclass

import numpy as np

from lmnet.estimation.posterior import Posterior
from lmnet.estimation.structure.tree import TreeStructure
from lmnet.model.arrays import Floats


@dataclass(frozen=True)
class TreePosterior:
    """The posterior of a tree's `parameters`, with the `noise` variances (outputs,) that it was
    formed with. The noise is in standardised units."""

    structure: TreeStructure
    parameters: Posterior
    noise: Floats

    def roots(self, X: Floats) -> list[Floats]:
        """For each output a matrix R (parameters, rows). `RᵀR` is the covariance of the linearised
        tree's predictions at X (rows, inputs), in units of that output's noise variance."""
        found = self.structure.derivatives(self.parameters.mean, X)[0]
        by_models, factor = found.by_models(), self.parameters.factor
        return [
            np.vstack(factor.whitened(o, by_models, found.by_gates(o))) / np.sqrt(noise)
            for o, noise in enumerate(self.noise)
        ]
