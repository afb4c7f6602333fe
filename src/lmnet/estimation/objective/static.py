"""The objective of a static model: independent normal errors, with one variance an output."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from lmnet.estimation.curvature import Curvature
from lmnet.estimation.data import Data
from lmnet.estimation.objective.base import Residuals
from lmnet.estimation.objective.squares import Squares
from lmnet.estimation.posterior import Posterior
from lmnet.estimation.prior import Prior
from lmnet.estimation.robust import OutlierScreen
from lmnet.estimation.structure.devices import Host
from lmnet.estimation.structure.tree import TreeStructure
from lmnet.model.arrays import Floats, Ints

LEAST_NOISE = 1e-12  # of an output's variance
# An output that is fitted exactly would pin the gates, and starve the others. So no output's
# noise variance counts as less than this share of another's.
_NOISE_SPAN = 1e-4
# JᵀJ only steers the steps. So it is formed on a sample of rows, and in float32 while the noise
# is above this share of the variance. Gradients use all rows, in float64.
_SINGLE_PRECISION_NOISE = 1e-3
_ROWS_PER_PARAMETER = 4
SAMPLE_ROWS = 3000  # at least
_BOLDNESS = 0.003  # the share of the roughness that counts as noise


@dataclass(frozen=True)
class Sample:
    """The rows that an objective holds, and what does not change while they are fitted."""

    data: Data  # whitened, in random order
    locality: float  # the weight of the local models' own errors
    is_robust: bool  # whether gross errors lose their weight
    device: Host
    seed: int

    @cached_property
    def screen(self) -> OutlierScreen:
        return OutlierScreen(self.data)

    def draw(self, count: int, n_certain: int) -> tuple[Ints, Floats]:
        """About `count` rows, the first `n_certain` included, and the chance that each had."""
        importance, tickets = self._importance
        chance = np.minimum(count * importance, 1.0)
        chance[:n_certain] = 1.0
        rows = np.flatnonzero(tickets < chance)
        return rows, chance[rows]

    @cached_property
    def _importance(self) -> tuple[Floats, Floats]:
        """Rows far from the others shape JᵀJ most. Also gives a random number for each row."""
        points = np.clip(self.data.affine_z, -10, 10)
        gram = points @ points.T / len(self.data) + 1e-6 * np.eye(len(points))
        squares = np.einsum("tn,tn->n", points, np.linalg.inv(gram) @ points)
        cubes = np.sqrt(squares) * squares * self.data.weights
        return cubes / cubes.sum(), np.random.default_rng(self.seed).random(len(cubes))


@dataclass(frozen=True)
class StaticObjective:
    """`sum weight * credence * error² / (2 noise)`, plus the locality term of `Squares`."""

    structure: TreeStructure
    sample: Sample
    noise: Floats  # (outputs,): variances
    errors: Floats  # (outputs, rows), as last measured
    credence: Floats  # (outputs, rows): 1, but less for a gross error
    # (outputs,): a bound on the noise. Until the errors are down to it, the noise counts as far
    # less, so that the evidence does not give up on a ripple.
    roughness: Floats | float = np.inf

    @classmethod
    def of(cls, structure: TreeStructure, sample: Sample) -> Self:
        """Before any fit, everything is noise."""
        y = sample.data.y
        return cls(structure, sample, np.ones(len(y)), y, np.ones_like(y))

    @property
    def prior(self) -> Prior:
        return self.structure.prior

    @cached_property
    def n_rows(self) -> float:
        return float(self.sample.data.weights.sum())

    @property
    def usual_cost(self) -> float:
        return self.n_rows * len(self.noise) / 2

    @cached_property
    def mse(self) -> Floats:
        """(outputs,), without the gross errors."""
        return self.credence * self.errors**2 @ self.sample.data.weights / self.n_rows

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        return self._squares(parameters)

    def curvature(self, parameters: Floats, n_certain: int = 0) -> Curvature:
        """Formed on a sample of the rows, which holds the first `n_certain`."""
        squares, layout = self._squares, self.structure.layout
        size = layout.term_anchors.size + layout.gate_anchors.size
        if (count := max(_ROWS_PER_PARAMETER * size, SAMPLE_ROWS)) < len(squares.data):
            rows, chance = self.sample.draw(count, n_certain)
            weights = squares.weights[:, rows] / chance
            squares = replace(squares, data=squares.data.take(rows), weights=weights)
        return squares.curvature(parameters)

    def posterior(self, parameters: Floats) -> tuple[Posterior, Floats]:
        """Also gives the leverages (outputs, rows) of the first `SAMPLE_ROWS` rows."""
        squares, rows = self._squares, np.arange(min(len(self.sample.data), SAMPLE_ROWS))
        posterior = Posterior.of(parameters, self.prior, self.curvature(parameters, len(rows)))
        first = replace(squares, data=squares.data.take(rows), weights=squares.weights[:, rows])
        return posterior, first.leverage(posterior)

    def with_structure(self, structure: Any) -> Self:
        return replace(self, structure=structure)

    def measured(self, parameters: Floats, n_effective: float) -> Self:
        errors = self._squares.residuals(self._squares.tree(parameters))
        credence = self.sample.screen.credence(errors) if self.sample.is_robust else self.credence
        measured = replace(self, errors=errors, credence=credence)
        noise = measured.mse / max(self.unspent(n_effective), 1e-3)
        noise = np.where(measured.mse > self.roughness, _BOLDNESS * self.roughness, noise)
        return replace(measured, noise=floored(noise))

    def unspent(self, n_effective: float) -> float:
        """The share of the measurements that so many parameters leave to show the noise."""
        return 1 - n_effective / (len(self.noise) * self.n_rows)

    def residuals(self, parameters: Floats) -> Residuals:
        data, precision = self.sample.data, self.structure.hyperparameters.contrasts.columns
        return Residuals(data, self.errors, self._squares.weights, precision, data.z.T[:0])

    @cached_property
    def _squares(self) -> Squares:
        data, sample = self.sample.data, self.sample
        weights = self.credence * data.weights / self.noise[:, None]
        dtype = "float32" if self.noise.min() > _SINGLE_PRECISION_NOISE else "float64"
        return Squares(self.structure.layout, data, weights, sample.locality, sample.device, dtype)


def floored(variances: Floats) -> Floats:
    """Noise variances (outputs,) that are neither zero nor vastly apart."""
    return np.maximum(variances, max(LEAST_NOISE, _NOISE_SPAN * variances.max()))
