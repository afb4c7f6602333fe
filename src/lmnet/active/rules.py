"""Where a fitted network most needs data.

A rule weighs candidate points, and is told which one was taken, so that a batch spreads out.
"""

from typing import Protocol

import numpy as np
import scipy.linalg

from lmnet.growth.fractal import LACKS_DATA, OPEN
from lmnet.model.arrays import Floats, chunks
from lmnet.model.blending import dense
from lmnet.model.network import BareNetwork, Network
from lmnet.model.partitions.gates import GateTree

_PRIOR = 0.01  # the precision of a parameter. It only settles what no point does.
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


def sensitivities(network: BareNetwork, X: Floats, output: int) -> Floats:
    """(parameters, rows): an output's derivatives by the first member's local models and gates."""
    (z, terms), member = network.features.evaluate(X), network.members[0]
    partition = member.partition
    validity = dense(partition.validity(z))
    parts: list[Floats] = [(validity[:, None] * terms).reshape(-1, len(X))]
    if isinstance(partition, GateTree) and partition.shape == "sigmoid":
        shares = validity * (member.coefficients[:, output] @ terms)
        by_argument = partition.by_argument(shares, partition.flow(z)[1])
        parts.append((by_argument[:, None] * np.vstack([terms[0], z])).reshape(-1, len(X)))
    return np.vstack(parts)


class Variance:
    """The variance of the linearised network, as it will be once the `known` points are measured.

    `noise` holds the outputs' standardised variances, and `emphasis` a factor for each candidate.
    """

    def __init__(
        self,
        network: BareNetwork,
        noise: Floats,
        known: Floats,
        candidates: Floats,
        emphasis: Floats | float = 1.0,
    ) -> None:
        self.noise, self.emphasis, self.roots = noise, emphasis, []
        for output, own in enumerate(noise):
            wanted = sensitivities(network, candidates, output)
            gram = np.zeros((len(wanted), len(wanted)))
            for rows in chunks(len(known), len(wanted)):
                seen = sensitivities(network, known[rows], output)
                gram += seen @ seen.T
            gram[np.diag_indices_from(gram)] += _PRIOR * own + 1e-13 * gram.diagonal().max()
            self.roots.append(
                scipy.linalg.solve_triangular(np.linalg.cholesky(gram), wanted, lower=True)
            )

    def weights(self) -> Floats:
        return self.emphasis * (
            self.noise @ [np.einsum("pn,pn->n", root, root) for root in self.roots]
        )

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
    return Regions(
        squares @ network.validity(X),
        np.equal.outer(np.arange(network.n_models), owners).astype(float),
    )


def uncertain_places(
    network: Network, X: Floats, Y: Floats, known: Floats, candidates: Floats
) -> Variance:
    """The variance, stressed where the network has fitted badly."""
    scale = network.outputs.scaling.scale
    noise = np.square((Y - network.predict(X)) / scale).mean(axis=0) + 1e-12
    return Variance(
        network, noise, known, candidates, np.linalg.norm(network.std(candidates) / scale, axis=1)
    )


def wanting_units(
    network: BareNetwork, statuses: list[str], candidates: Floats, rng: np.random.Generator
) -> Regions:
    """The fields of a fractal net's units that miss the tolerance or lack data (Murray-Smith)."""
    needs = np.where(np.isin(statuses, (LACKS_DATA, OPEN)), 1.0, _CONTENT)
    return Regions(needs * rng.uniform(0.5, 1, len(needs)), network.validity(candidates).T)
