"""A fitted local model network: `y = sum_i Phi_i(z) * f_i(x)`."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from lmnet.model.arrays import Flags, Floats, Frozen, chunks, require
from lmnet.model.band import Band
from lmnet.model.blending import Validity, dense
from lmnet.model.domain import Domain
from lmnet.model.features.features import Features, Signals
from lmnet.model.member import Member
from lmnet.model.radial import Radial


class BareNetwork(Frozen, frozen=True):
    """The function that a network computes.

    The methods take finite float64 inputs (rows, inputs), and answer in the user's units.
    """

    features: Features
    outputs: Signals
    members: tuple[Member, ...]
    # Where the members' local models cannot learn one by one, online updates go to this network,
    # which is added to them. It is zero until then.
    correction: Member | None
    radial: tuple[Radial, ...] = ()

    def __post_init__(self) -> None:
        weights = [member.weight for member in self.members]
        is_mean = abs(sum(weights) - 1) < 1e-9 and min(weights) > 0
        require(is_mean, "the members' weights should be positive and sum to one")
        n_axes, shape = len(self.features.premise), (len(self.outputs), self.features.basis.n_terms)
        for member in filter(None, (*self.members, self.correction)):
            require(
                member.partition.n_axes == n_axes
                and member.centres.shape[1] == len(self.inputs)
                and member.coefficients.shape[1:] == shape,
                "a member's shapes should match the network's inputs, terms and outputs",
            )
        for units in self.radial:
            matches = 0 <= units.output < len(self.outputs) and units.centres.shape[1] == n_axes
            require(matches, "radial units should match the network's inputs and outputs")

    @property
    def inputs(self) -> Signals:
        return self.features.inputs

    @cached_property
    def n_models(self) -> int:
        return sum(member.partition.n_models for member in self.members)

    @cached_property
    def parts(self) -> tuple[Member, ...]:
        """Everything whose weighted outputs add up to the prediction."""
        if self.correction and self.correction.coefficients.any():
            return (*self.members, self.correction)
        return self.members

    @cached_property
    def added_units(self) -> tuple[Radial, ...]:
        """The radial units that count in the prediction. Others only shape the band."""
        return tuple(units for units in self.radial if units.weights.any())

    @cached_property
    def _height(self) -> int:
        """The tallest work array of a member, which sets how many rows make a chunk."""
        widest = max(member.partition.n_active for member in self.members)
        n_units = (len(units.centres) for units in self.added_units)
        return max(widest, len(self.inputs), self.members[0].coefficients[0].size, *n_units)

    def predict(self, X: Floats) -> Floats:
        """The outputs (rows, outputs)."""
        result = np.empty((len(X), len(self.outputs)))
        for rows in chunks(len(X), self._height):
            result[rows] = self.outputs.scaling.undo(self.respond(*self.features.evaluate(X[rows])))
        return result

    def respond(self, z: Floats, terms: Floats) -> Floats:
        """The standardised outputs (outputs, rows) for evaluated features."""
        first, *others = (m.weight * m.respond(m.partition.validity(z), terms) for m in self.parts)
        result = sum(others, first)
        for units in self.added_units:
            result[units.output] += units.respond(z)
        return result

    def shares(self, z: Floats) -> Validity:
        """The validities (models, rows) of all members, each times its member's weight."""
        if len(self.members) == 1:
            return self.members[0].partition.validity(z)
        return np.vstack([m.weight * dense(m.partition.validity(z)) for m in self.members])

    def validity(self, X: Floats) -> Floats:
        """(rows, models): the members side by side, weighted so that each row sums to one."""
        result = np.empty((len(X), self.n_models))
        for rows in chunks(len(X), self.n_models):
            result[rows] = dense(self.shares(self.features.evaluate(X[rows])[0])).T
        return result

    def gradient(self, X: Floats) -> Floats:
        """The derivatives (rows, outputs, inputs), those of the validities included."""
        result = np.empty((len(X), len(self.outputs), len(self.inputs)))
        for rows in chunks(len(X), self._height):
            z, terms = self.features.evaluate(X[rows])
            by_premise, by_terms = (np.zeros((len(self.outputs), *x.shape)) for x in (z, terms))
            for member in self.parts:
                premise_slopes, term_slopes = member.slopes(z, terms)
                by_premise += member.weight * premise_slopes
                by_terms += member.weight * term_slopes
            for units in self.added_units:
                by_premise[units.output] += units.slope(z)
            result[rows] = self.features.slope(X[rows], by_premise, by_terms).transpose(2, 0, 1)
        result *= self.outputs.scaling.scale[:, None]
        return result

    def activations(self, member: Member) -> Floats:
        """Each of a member's local models' validity at its own centre."""
        return member.partition.validity(self.features.evaluate(member.centres)[0]).diagonal()

    def local_slopes(self, member: Member) -> Floats:
        """(models, outputs, inputs): each local model's gradient by itself, at its centre."""
        by_premise = np.zeros((len(self.outputs), member.partition.n_axes, len(member.centres)))
        by_terms = member.coefficients.transpose(1, 2, 0)
        slopes = self.features.slope(member.centres, by_premise, by_terms)
        return slopes.transpose(2, 0, 1) * self.outputs.scaling.scale[:, None]


class Network(BareNetwork, frozen=True, kw_only=True):
    """All that is needed to use a model and to trust it, and nothing that only training needs."""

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

    @cached_property
    def landmarks(self) -> Floats:
        """(points, inputs): points all over the training data, the most central first."""
        u = np.linalg.lstsq(self.domain.whitener, self.domain.centres.T)[0]
        order = np.lexsort((np.square(u).sum(axis=0), ~self.domain.contains(u)))
        return self.features.restore(u[:, order])

    def std(self, X: Floats) -> Floats:
        """(rows, outputs): the standard deviation of a new measurement about the prediction."""
        result = np.empty((len(X), len(self.outputs)))
        for rows in chunks(len(X), max(self._height, self.features.basis.n_terms**2)):
            u, (z, terms) = self.features.standardise(X[rows]), self.features.evaluate(X[rows])
            variance = self.band.variance(u, terms, self.shares(z), self.domain)
            for units in self.radial:
                of_units = units.posterior_variance(z)
                variance[units.output] = self.band.grown(variance, units.output, of_units)
            result[rows] = np.sqrt(variance).T
        return result * self.outputs.scaling.scale

    def in_domain(self, X: Floats) -> Flags:
        """Which rows (rows,) lie where there was training data."""
        return self._by_domain(self.domain.contains, X)

    def domain_distance(self, X: Floats) -> Floats:
        """The distances (rows,) of `Domain.distance`."""
        return self._by_domain(self.domain.distance, X)

    def _by_domain(self, function: Callable[[Floats], Any], X: Floats) -> Any:
        parts = chunks(max(len(X), 1), len(self.domain.radii))
        return np.concatenate([function(self.features.standardise(X[rows])) for rows in parts])
