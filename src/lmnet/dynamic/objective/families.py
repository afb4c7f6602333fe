"""The networks that a simulation error can be minimised over, with their parameters and priors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np
from msgspec import structs

from lmnet.estimation.contrasts import Contrasts
from lmnet.estimation.data import Data
from lmnet.estimation.prior import Prior
from lmnet.model.arrays import Floats
from lmnet.model.blending import dense
from lmnet.model.features.features import Features, Signals
from lmnet.model.member import Member
from lmnet.model.network import BareNetwork
from lmnet.model.partitions.gates import GateTree


class Direct(NamedTuple):
    """The standardised outputs' derivatives by the parameters, with the inputs held fixed."""

    by_model: Floats  # (rows, an output's own parameters)
    by_argument: Floats  # (rows, outputs, gates)
    axes: Floats  # (rows, gates, 1 + axes)


class Family(Protocol):
    """`inputs` are the network's, as (rows, inputs) in the user's units."""

    @property
    def precision(self) -> Floats: ...
    def network(self, parameters: Floats) -> BareNetwork: ...
    def direct(self, parameters: Floats, inputs: Floats) -> Direct: ...
    def slopes(self, network: BareNetwork, inputs: Floats, count: int) -> Floats:
        """The network's gradient by its first `count` inputs, as (outputs, rows, count)."""

    def pull_back(self, parameters: Floats, inputs: Floats, by_outputs: Floats) -> Floats:
        """The gradient by the parameters, from that by the standardised outputs (outputs, rows)."""

    def updated(self, parameters: Floats, determined: Floats) -> Self:
        """With the prior that the evidence favours."""


@dataclass(frozen=True)
class Trees:
    """Sigmoid trees with linear models. Inputs are whitened, since lags are nearly collinear."""

    features: Features
    outputs: Signals
    term_whitener: Floats  # (whitened terms, terms)
    gate_whitener: Floats  # (1 + axes, 1 + axes)
    layout: Contrasts
    prior: Prior
    fixed: Floats  # (outputs, terms): what every local model has, beside its parameters

    @property
    def precision(self) -> Floats:
        return self.prior.precision

    def network(self, parameters: Floats) -> BareNetwork:
        partition, coefficients = self.layout.network(parameters)
        n_models, (n_outputs, n_terms) = len(coefficients), self.fixed.shape
        # Centres and moments are filled in once the fit is over.
        member = Member(
            1.0,
            partition.with_gates(partition.gates @ self.gate_whitener),
            coefficients @ self.term_whitener + self.fixed,
            np.zeros((n_models, len(self.features.inputs))),
            np.zeros((n_models, n_terms + n_outputs, n_terms + n_outputs)),
        )
        return BareNetwork(self.features, self.outputs, (member,), None)

    def slopes(self, network: BareNetwork, inputs: Floats, count: int) -> Floats:
        """The same as `gradient`, with all outputs in one pass through the tree."""
        (member,), features = network.members, self.features
        partition = member.partition
        assert isinstance(partition, GateTree)
        n_models, n_outputs, n_terms = member.coefficients.shape
        z, terms = features.evaluate(inputs)
        validity, psi = partition.flow(z)
        local = (member.coefficients.reshape(-1, n_terms) @ terms).reshape(n_models, n_outputs, -1)
        local *= validity[:, None]
        by_argument = partition.by_argument(local.reshape(n_models, -1), np.tile(psi, n_outputs))
        chain = np.eye(len(features.inputs), count) / features.inputs.scaling.scale[:count]
        slopes = validity.T @ (member.coefficients[..., 1:] @ chain[features.consequent]).transpose(
            1, 0, 2
        )
        slopes += (by_argument.T @ (partition.gates[:, 1:] @ chain[features.premise])).reshape(
            slopes.shape
        )
        slopes *= self.outputs.scaling.scale[:, None, None]
        return slopes

    def whitened(self, inputs: Floats) -> Data:
        """With room for targets."""
        z, terms = self.features.evaluate(inputs)
        room = np.zeros((len(self.outputs), len(inputs)))
        table = np.vstack([self.term_whitener @ terms, room, self.gate_whitener[1:, 1:] @ z])
        return Data(table, np.ones(len(inputs)), len(self.term_whitener), len(room))

    def direct(self, parameters: Floats, inputs: Floats) -> Direct:
        layout, data = self.layout, self.whitened(inputs)
        partition, coefficients = layout.network(parameters)
        validity, psi = partition.flow(data.z)
        by_model = (layout.lineage @ validity).T[:, :, None] * (
            data.terms.T[:, None] - layout.term_anchors
        )
        by_argument = [
            partition.by_argument(validity * (own @ data.terms), psi)
            for own in coefficients.transpose(1, 0, 2)
        ]
        axes = data.affine_z.T[:, None] - layout.gate_anchors
        return Direct(
            *map(
                np.ascontiguousarray,
                (by_model.reshape(len(data), -1), np.transpose(by_argument, (2, 0, 1)), axes),
            )
        )

    def pull_back(self, parameters: Floats, inputs: Floats, by_outputs: Floats) -> Floats:
        data = self.whitened(inputs)
        partition, coefficients = self.layout.network(parameters)
        validity, psi = partition.flow(data.z)
        pulled = (by_outputs[:, None] * data.terms).reshape(-1, len(data))
        by_leaves = (validity @ pulled.T).reshape(coefficients.shape).transpose(1, 0, 2)
        shares = validity * (coefficients.reshape(len(validity), -1) @ pulled)
        return self.layout.pull_back(
            by_leaves, partition.by_argument(shares, psi) @ data.affine_z.T
        )

    def updated(self, parameters: Floats, determined: Floats) -> Self:
        return replace(self, prior=self.prior.updated(self.layout, parameters, determined))


@dataclass(frozen=True)
class Changes:
    """Changes to the local models of a fitted network of any kind. Its partition stays.

    A unit change moves a local model's output by about one standard deviation on its own rows.
    """

    start: BareNetwork
    strength: float

    @cached_property
    def _whiteners(self) -> Floats:
        n_terms = self.start.features.basis.n_terms
        grams = np.concatenate(
            [member.moments[:, :n_terms, :n_terms] for member in self.start.members]
        )
        average = grams.sum(axis=0) / grams[:, 0, 0].sum()
        return np.linalg.inv(
            np.linalg.cholesky((grams + average) / (grams[:, :1, :1] + 1) + 1e-8 * np.eye(n_terms))
        )

    @property
    def precision(self) -> Floats:
        return np.full(len(self.start.outputs) * self._whiteners[:, 0].size, self.strength)

    def network(self, parameters: Floats) -> BareNetwork:
        own = parameters.reshape(len(self.start.outputs), *self._whiteners.shape[:2]).transpose(
            1, 0, 2
        )
        ends = np.cumsum([member.partition.n_models for member in self.start.members])
        changes = np.split(own @ self._whiteners, ends[:-1])
        members = (
            structs.replace(m, coefficients=m.coefficients + c)
            for m, c in zip(self.start.members, changes, strict=True)
        )
        return structs.replace(self.start, members=tuple(members))

    def slopes(self, network: BareNetwork, inputs: Floats, count: int) -> Floats:
        return network.gradient(inputs)[..., :count].transpose(1, 0, 2)

    def direct(self, parameters: Floats, inputs: Floats) -> Direct:
        z, terms = self.start.features.evaluate(inputs)
        by_model = dense(self.start.shares(z))[:, None] * (self._whiteners @ terms)
        n_rows = len(inputs)
        return Direct(
            by_model.reshape(-1, n_rows).T.copy(),
            np.empty((n_rows, 0, 0)),
            np.empty((n_rows, 0, 0)),
        )

    def pull_back(self, parameters: Floats, inputs: Floats, by_outputs: Floats) -> Floats:
        z, terms = self.start.features.evaluate(inputs)
        validity = self.start.shares(z)
        return np.array(
            [self._whiteners @ (validity @ (terms * own).T)[..., None] for own in by_outputs]
        ).ravel()

    def updated(self, parameters: Floats, determined: Floats) -> Self:
        wanted = (determined.sum() + 1) / (parameters @ parameters + 1 / self.strength)
        return replace(
            self, strength=float(np.clip(wanted, self.strength / 10, self.strength * 10))
        )
