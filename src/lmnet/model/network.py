"""A fitted local model network: `y = sum_i Phi_i(z) * f_i(x)`."""

from functools import cached_property

import numpy as np

from lmnet.model.arrays import Flags, Floats, Frozen, chunks, require
from lmnet.model.band import Band
from lmnet.model.domain import Domain
from lmnet.model.features import Features, Signals
from lmnet.model.gates import GateTree
from lmnet.model.gaussians import Gaussians

Partition = GateTree | Gaussians


def mix(coefficients: Floats, validity: Floats) -> Floats:
    """Coefficients (models, outputs, terms) blended at each row: (outputs, terms, rows)."""
    n_models, n_outputs, n_terms = coefficients.shape
    return (coefficients.reshape(n_models, -1).T @ validity).reshape(n_outputs, n_terms, -1)


def blend(coefficients: Floats, validity: Floats, terms: Floats) -> Floats:
    """The standardised outputs (outputs, rows)."""
    return np.einsum("otn,tn->on", mix(coefficients, validity), terms)


class Member(Frozen, frozen=True):
    """One partition with its local models. A committee has several."""

    weight: float
    partition: Partition
    coefficients: Floats  # (models, outputs, terms), standardised
    centres: Floats  # (models, inputs): validity-weighted means of the training inputs
    # (models, terms + outputs, terms + outputs): validity-weighted sums of products
    moments: Floats

    def __post_init__(self) -> None:
        self._freeze("coefficients", self.partition.n_models, None, None)
        n_models, n_outputs, n_terms = self.coefficients.shape
        self._freeze("centres", n_models, None)
        self._freeze("moments", n_models, n_terms + n_outputs, n_terms + n_outputs)

    @property
    def mass(self) -> Floats:
        """The training rows that each local model holds: the sum of its validity."""
        return self.moments[:, 0, 0]


class BareNetwork(Frozen, frozen=True):
    """The function that a network computes.

    The methods take finite float64 inputs (rows, inputs), and answer in the user's units.
    """

    features: Features
    outputs: Signals
    members: tuple[Member, ...]

    def __post_init__(self) -> None:
        weights = [member.weight for member in self.members]
        require(
            abs(sum(weights) - 1) < 1e-9 and min(weights) > 0,
            "the members' weights should be positive and sum to one",
        )
        for member in self.members:
            require(
                member.partition.n_axes == len(self.features.premise)
                and member.centres.shape[1] == len(self.inputs)
                and member.coefficients.shape[1:]
                == (len(self.outputs), self.features.basis.n_terms),
                "a member's shapes should match the network's inputs, terms and outputs",
            )

    @property
    def inputs(self) -> Signals:
        return self.features.inputs

    @cached_property
    def n_models(self) -> int:
        return sum(member.partition.n_models for member in self.members)

    @cached_property
    def _height(self) -> int:
        """The tallest work array of a member, which sets how many rows make a chunk."""
        widest = max(member.partition.n_models for member in self.members)
        return max(widest, len(self.inputs), self.members[0].coefficients[0].size)

    def predict(self, X: Floats) -> Floats:
        """(rows, outputs)."""
        result = np.empty((len(X), len(self.outputs)))
        for rows in chunks(len(X), self._height):
            z, terms = self.features.evaluate(X[rows])
            result[rows] = self.outputs.scaling.undo(self.respond(z, terms))
        return result

    def respond(self, z: Floats, terms: Floats) -> Floats:
        """The standardised outputs (outputs, rows) for evaluated features."""
        first, *others = (
            m.weight * blend(m.coefficients, m.partition.validity(z), terms) for m in self.members
        )
        return sum(others, first)

    def shares(self, z: Floats) -> Floats:
        """The validities (models, rows) of all members, each times its member's weight."""
        return np.vstack([m.weight * m.partition.validity(z) for m in self.members])

    def validity(self, X: Floats) -> Floats:
        """(rows, models): the members side by side, weighted so that each row sums to one."""
        result = np.empty((len(X), self.n_models))
        for rows in chunks(len(X), self._height):
            z, _ = self.features.evaluate(X[rows])
            result[rows] = self.shares(z).T
        return result

    def gradient(self, X: Floats) -> Floats:
        """(rows, outputs, inputs), with the derivatives of the validities included."""
        result = np.empty((len(X), len(self.outputs), len(self.inputs)))
        for rows in chunks(len(X), self._height):
            z, terms = self.features.evaluate(X[rows])
            by_premise = np.zeros((len(self.outputs), *z.shape))
            mixed = np.zeros((len(self.outputs), *terms.shape))
            for m in self.members:
                mixed += m.weight * mix(m.coefficients, m.partition.validity(z))
                for o, total in enumerate(by_premise):
                    total += m.weight * m.partition.blend_slope(z, m.coefficients[:, o] @ terms)
            result[rows] = self.features.slope(X[rows], by_premise, mixed).transpose(2, 0, 1)
        result *= self.outputs.scaling.scale[:, None]
        return result

    def activations(self) -> Floats:
        """Each local model's validity at its own centre, within its member."""
        return np.concatenate(
            [
                m.partition.validity(self.features.evaluate(m.centres)[0]).diagonal()
                for m in self.members
            ]
        )


class Network(BareNetwork, frozen=True):
    """Everything that is needed to use and to trust a model, and nothing that only training needs."""

    domain: Domain
    band: Band

    def __post_init__(self) -> None:
        super().__post_init__()
        n_inputs, n_terms = len(self.inputs), self.features.basis.n_terms
        require(
            len(self.domain.low) == n_inputs
            and self.band.leverages.shape == (self.n_models, n_terms, n_terms)
            and self.band.trend.shape == (len(self.outputs), 1 + 2 * n_inputs),
            "the shapes of domain and band should match the network's",
        )

    def std(self, X: Floats) -> Floats:
        """(rows, outputs): the standard deviation of a new measurement about the prediction."""
        result = np.empty((len(X), len(self.outputs)))
        for rows in chunks(len(X), max(self.n_models, self.features.basis.n_terms**2)):
            u, (z, terms) = self.features.standardise(X[rows]), self.features.evaluate(X[rows])
            result[rows] = np.sqrt(self.band.variance(u, terms, self.shares(z), self.domain)).T
        return result * self.outputs.scaling.scale

    def in_domain(self, X: Floats) -> Flags:
        """(rows,)."""
        result = np.empty(len(X), dtype=bool)
        for rows in chunks(len(X), len(self.domain.radii)):
            result[rows] = self.domain.contains(self.features.standardise(X[rows]))
        return result
