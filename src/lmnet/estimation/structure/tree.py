"""The structure that both default models grow: a sigmoid tree whose gates are parameters too."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lmnet.estimation.data import Data, Rows
from lmnet.estimation.hyperparameters import Hyperparameters
from lmnet.estimation.prior import Prior
from lmnet.estimation.structure.contrasts import Contrasts
from lmnet.estimation.structure.derivatives import DeviceTree, TreeDerivatives
from lmnet.estimation.structure.whitening import Whitening
from lmnet.model.arrays import Floats, Ints
from lmnet.model.features.features import Features, Signals
from lmnet.model.member import Member
from lmnet.model.network import BareNetwork
from lmnet.model.partitions.gates import GateTree


@dataclass(frozen=True)
class TreeStructure:
    """The parameters are laid out as `layout` says, and act on whitened terms and premises.

    `known` (outputs, terms) holds the coefficients that all local models are known to have, such
    as an integrator's 1, and NaN for the others.
    """

    features: Features
    outputs: Signals
    whitening: Whitening
    layout: Contrasts
    hyperparameters: Hyperparameters
    known: Floats

    @classmethod
    def root(
        cls,
        features: Features,
        outputs: Signals,
        whitening: Whitening,
        contrast: Floats | float = 0.5,
    ) -> Self:
        """With one local model. `contrast` is the size that each output's contrasts start from."""
        shape = len(outputs), features.basis.n_terms, len(features.premise)
        hyperparameters = Hyperparameters.initial(*shape, contrast)
        known = np.full(shape[:2], np.nan)
        return cls(features, outputs, whitening, Contrasts.root(*shape), hyperparameters, known)

    @property
    def n_models(self) -> int:
        return self.layout.tree.n_leaves

    @cached_property
    def prior(self) -> Prior:
        prior = Prior.about_zero(self.hyperparameters.precision)
        self.layout.unpack(prior.mean)[0][:, 0] = np.nan_to_num(self.known)
        self.layout.unpack(prior.is_free)[0][:] = np.isnan(self.known)[:, None]
        return prior

    def updated(self, parameters: Floats, determined: Floats) -> Self:
        deviations = parameters - self.prior.mean
        hyperparameters = self.hyperparameters.updated(self.layout, deviations, determined)
        return replace(self, hyperparameters=hyperparameters)

    def split(self, nodes: Ints, term_anchors: Floats, gate_anchors: Floats) -> Self:
        """With some leaves split about their anchors, as in `Contrasts`."""
        layout = self.layout.split(nodes, term_anchors, gate_anchors)
        hyperparameters = self.hyperparameters.extended(len(nodes))
        return replace(self, layout=layout, hyperparameters=hyperparameters)

    def unwhitened(self, parameters: Floats) -> tuple[GateTree, Floats]:
        """The partition and the coefficients (models, outputs, terms), for plain features."""
        partition, coefficients = self.layout.network(parameters)
        gates = partition.gates @ self.whitening.axes
        return partition.with_gates(gates), coefficients @ self.whitening.terms

    def with_gates(self, parameters: Floats, partition: GateTree) -> Floats:
        """The parameters with the same local models, and the gates of an unwhitened partition."""
        gates = np.linalg.solve(self.whitening.axes, partition.gates.T).T
        return self.layout.with_gates(parameters, gates)

    def network(self, parameters: Floats) -> BareNetwork:
        """Its centres and moments are zero, since they take a pass over the rows."""
        partition, coefficients = self.unwhitened(parameters)
        n_models, size = len(coefficients), sum(coefficients.shape[1:])
        centres = np.zeros((n_models, len(self.features.inputs)))
        member = Member(1.0, partition, coefficients, centres, np.zeros((n_models, size, size)))
        return BareNetwork(self.features, self.outputs, (member,), None)

    def data(self, rows: Rows) -> Data:
        """Rows as the parameters see them."""
        return self.whitening.apply(Data.of(rows, self.features, self.outputs))

    def derivatives(
        self, parameters: Floats, X: Floats, n_inputs: int = 0
    ) -> tuple[TreeDerivatives, Floats]:
        """As `Structure` says. The slopes are for linear local models without a warp."""
        features, whitening = self.features, self.whitening
        z, terms = features.evaluate(X)
        tree = DeviceTree(self.layout, parameters)
        found = tree.derivatives(whitening.terms @ terms, whitening.axes @ np.vstack([terms[0], z]))
        if n_inputs == 0:
            return found, np.empty((len(self.outputs), len(X), 0))
        scale = features.inputs.scaling.scale[:n_inputs]
        by_inputs = np.eye(len(features.inputs), n_inputs) / scale
        local = tree.coefficients @ (whitening.terms[:, 1:] @ by_inputs[features.consequent])
        gates = tree.partition.gates @ (whitening.axes[:, 1:] @ by_inputs[features.premise])
        slopes = found.validity.T @ local.transpose(1, 0, 2)
        through_gates = found.by_argument.reshape(len(gates), len(slopes) * len(X)).T @ gates
        slopes += through_gates.reshape(slopes.shape)
        slopes *= self.outputs.scaling.scale[:, None, None]
        return found, slopes
