"""Where a fitted network most needs data.

A rule weighs candidate points, and is told which one was taken, so that a batch spreads out.
"""

from typing import Protocol

import numpy as np
import scipy.linalg
from scipy.spatial import KDTree

from lmnet.estimation.curvature import column_squares
from lmnet.estimation.structure.predictive import TreePosterior
from lmnet.growth.fractal import LACKS_DATA, OPEN
from lmnet.model.arrays import Floats, chunks
from lmnet.model.network import BareNetwork, Network

_MISSED = 7.5  # times the median error, which for normal noise is five standard deviations
_CONTENT = 0.1  # the need of a fractal unit that asks for nothing, so that it is checked too


class Rule(Protocol):
    def weights(self) -> Floats:
        """(candidates,). A candidate's score is this times its distance from all other points."""

    def take(self, candidate: int) -> None: ...


class Spread:
    """The largest hole anywhere."""

    def weights(self) -> Floats:
        return np.ones(1)

    def take(self, candidate: int) -> None:
        pass


class Variance:
    """The posterior variance at the candidates, as it will be once the `awaited` points, which the
    posterior has not seen, are measured. `emphasis` holds a factor for each candidate, and
    `missed` a further variance."""

    def __init__(
        self,
        posterior: TreePosterior,
        awaited: Floats,
        candidates: Floats,
        emphasis: Floats | float = 1.0,
        missed: Floats | float = 0.0,
    ) -> None:
        self.noise, self.roots = posterior.noise, posterior.roots(candidates)
        self.emphasis, self.missed = emphasis, missed
        size = len(self.roots[0])
        precisions = np.tile(np.eye(size), (len(self.noise), 1, 1))
        for rows in chunks(len(awaited), size):
            precisions += [root @ root.T for root in posterior.roots(awaited[rows])]
        for output, precision in enumerate(precisions if len(awaited) else []):
            lower = np.linalg.cholesky(precision + 1e-13 * np.diag(precision.diagonal()))
            root = self.roots[output]
            self.roots[output] = scipy.linalg.solve_triangular(lower, root, lower=True)

    def weights(self) -> Floats:
        return self.emphasis * (self.noise @ list(map(column_squares, self.roots)) + self.missed)

    def take(self, candidate: int) -> None:
        for root in self.roots:
            column = root[:, candidate].copy()
            size = np.sqrt(1 + column @ column)
            root -= np.outer(column / (size * (size + 1)), column @ root)


class Regions:
    """Serves the neediest local model first. A batch is shared out in proportion to the needs."""

    def __init__(self, needs: Floats, fields: Floats) -> None:
        """`fields` (models, candidates) weighs each model's candidates."""
        self.needs, self.fields = needs * fields.any(axis=1), fields
        self.served = np.ones(len(needs))

    def weights(self) -> Floats:
        return self.fields[np.argmax(self.needs / self.served)] if self.needs.any() else np.ones(1)

    def take(self, candidate: int) -> None:
        self.served[np.argmax(self.needs / self.served)] += 1


def worst_models(network: BareNetwork, X: Floats, Y: Floats, candidates: Floats) -> Regions:
    """The largest hole in the local model with the largest error."""
    squares = np.square((Y - network.predict(X)) / network.outputs.scaling.scale).sum(axis=1)
    owners = network.validity(candidates).argmax(axis=1)
    membership = np.equal.outer(np.arange(network.n_models), owners).astype(float)
    return Regions(squares @ network.validity(X), membership)


def uncertain_places(
    network: Network,
    posterior: TreePosterior,
    measured: tuple[Floats, Floats],
    awaited: Floats,
    candidates: Floats,
) -> Variance:
    """The variance, weighed by the band, which is wide where the network has fitted badly.

    The posterior knows nothing of a feature that the network has missed. So beside a measurement
    that lies far outside the usual errors, its error counts as variance too.
    """
    (X, Y), scale = measured, network.outputs.scaling.scale
    squares = np.square((Y - network.predict(X)) / scale)
    missed = np.maximum(squares - _MISSED**2 * np.median(squares, axis=0), 0.0).sum(axis=1)
    rows, points = (network.features.standardise(table).T for table in (X, candidates))
    band = np.linalg.norm(network.std(candidates) / scale, axis=1)
    return Variance(posterior, awaited, candidates, band, missed[KDTree(rows).query(points)[1]])


def wanting_units(
    network: BareNetwork, statuses: list[str], candidates: Floats, rng: np.random.Generator
) -> Regions:
    """The fields of a fractal net's units that miss the tolerance or lack data (Murray-Smith)."""
    needs = np.where(np.isin(statuses, (LACKS_DATA, OPEN)), 1.0, _CONTENT)
    return Regions(needs * rng.uniform(0.5, 1, len(needs)), network.validity(candidates).T)
