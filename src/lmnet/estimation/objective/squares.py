"""A tree's weighted squared error on some rows, with its gradient and curvature.

The work on a chunk of rows keeps to the array API standard, so the same lines run on a GPU.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from lmnet.estimation.curvature import Curvature, column_squares
from lmnet.estimation.data import Data
from lmnet.estimation.linear.least_squares import moments
from lmnet.estimation.posterior import Posterior
from lmnet.estimation.structure.contrasts import Contrasts, anchored
from lmnet.estimation.structure.derivatives import DeviceTree
from lmnet.estimation.structure.devices import HOST, Host
from lmnet.model.arrays import Floats
from lmnet.runtime.threads import added, blocks, each, in_order, total

_JACOBIAN_ROWS = 1024  # enough for matrix products to run at full speed


class _Chunk(NamedTuple):
    terms: Any
    z: Any  # under a row of ones
    y: Any
    weights: Any

    def take(self, rows: slice) -> "_Chunk":
        return _Chunk(*(part[:, rows] for part in self))


@dataclass(frozen=True)
class Squares:
    """`sum w [(y - blend)² + locality * sum_i Phi_i (y - f_i)²] / 2`; w is (outputs, rows).

    `dtype` is the precision in which Jacobians are multiplied.
    """

    layout: Contrasts
    data: Data
    weights: Floats
    locality: float = 0.0
    device: Host = HOST
    dtype: str = "float64"

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """The cost and its gradient."""
        cost, *sums = self.sums(self.tree(parameters))
        return float(cost), self.layout.pull_back(*map(self.device.get, sums))

    def tree(self, parameters: Floats) -> DeviceTree:
        return DeviceTree(self.layout, parameters, self.device)

    def sums(self, tree: DeviceTree) -> tuple[Any, Any, Any]:
        """The cost, and its gradient as `TreeDerivatives.sums` gives it."""
        on_chunk = partial(self._sums, tree)
        return total(lambda block: reduce(added, map(on_chunk, block)), self._blocks)

    def residuals(self, tree: DeviceTree) -> Floats:
        """(outputs, rows)."""

        def on_block(block: list[_Chunk]) -> Floats:
            return np.hstack([self.device.get(c.y - tree.outputs(c.terms, c.z)) for c in block])

        return np.hstack(each(on_block, self._blocks))

    def curvature(self, parameters: Floats) -> Curvature:
        """JᵀJ, with a block for each output's local models."""
        tree, n_outputs = self.tree(parameters), self.data.n_outputs
        size, n_shared = self.layout.term_anchors.size, self.layout.gate_anchors.size
        models, couplings = np.zeros((n_outputs, size, size)), np.zeros((n_outputs, n_shared, size))
        gates = np.zeros((n_shared, n_shared))

        def products(rows: slice) -> list[Floats]:
            jacobians = map(self.device.xp.concat, self._jacobians(tree, rows))
            return [self.device.get(jacobian @ jacobian.T) for jacobian in jacobians]

        for of_outputs in in_order(products, self._spans()):
            for o, product in enumerate(of_outputs):
                models[o] += product[:size, :size]
                couplings[o] += product[size:, :size]
                gates += product[size:, size:]
        if self.locality:
            self._add_locality(parameters, models, gates)
        return Curvature(models, couplings, gates, 10 * float(np.finfo(self.dtype).eps))

    def leverage(self, posterior: Posterior) -> Floats:
        """(outputs, rows): the share of a row's target in its prediction, `w jᵀ covariance j`."""
        tree, factor = self.tree(posterior.mean), posterior.factor
        _ = factor.inverse  # once, not on each thread

        def on_rows(rows: slice) -> list[Any]:
            return [
                sum(map(column_squares, factor.whitened(o, *map(self.device.get, jacobian))))
                for o, jacobian in enumerate(self._jacobians(tree, rows))
            ]

        # A row's target enters the locality term too.
        return (1 + self.locality) * np.hstack(each(on_rows, self._spans()), dtype=float)

    @cached_property
    def _whole(self) -> _Chunk:
        data = self.data
        return _Chunk(*map(self.device.put, (data.terms, data.affine_z, data.y, self.weights)))

    @cached_property
    def _blocks(self) -> list[list[_Chunk]]:
        """The chunks, in a list for each thread. A GPU needs no threads."""
        height = self.data.n_outputs * (self.layout.tree.n_leaves + self.data.n_terms)
        spans = blocks(len(self.data)) if self.device is HOST else [slice(0, len(self.data))]
        parts = (self.device.chunks(span.stop - span.start, height) for span in spans)
        wholes = map(self._whole.take, spans)
        return [list(map(whole.take, rows)) for whole, rows in zip(wholes, parts, strict=True)]

    def _spans(self) -> list[slice]:
        """The rows of one Jacobian at a time: an even number of spans, for two threads."""
        n_rows, size = len(self.data), self.layout.term_anchors.size + self.layout.gate_anchors.size
        if self.device is not HOST:
            return self.device.chunks(n_rows, size)
        count = -(-n_rows // max(_JACOBIAN_ROWS, size))  # so that the product outweighs its copies
        count += count % 2 * (count > 1)
        return [slice(n_rows * k // count, n_rows * (k + 1) // count) for k in range(count)]

    def _sums(self, tree: DeviceTree, chunk: _Chunk) -> tuple[Any, Any, Any]:
        xp, (terms, z, y, weights) = self.device.xp, chunk
        derivatives = tree.derivatives(terms, z)
        errors = derivatives.outputs - y
        by_outputs = weights * errors
        of_blend = xp.sum(by_outputs * errors) / 2, *derivatives.sums(by_outputs)
        if not self.locality:
            return of_blend
        losses = tree.local_outputs(terms)
        losses -= y
        by_local = losses * derivatives.validity[:, None, :]
        by_local *= self.locality * weights
        losses *= by_local  # Phi_i times twice the local model's cost
        cost, n_models = xp.sum(losses) / 2, losses.shape[0]
        by_leaves = self.device.inner(xp.reshape(by_local, (-1, y.shape[1])), terms)
        by_argument = xp.sum(tree.by_argument(losses, derivatives.psi), axis=1)
        by_gates = self.device.inner(by_argument, z) / 2
        return added(of_blend, (cost, xp.reshape(by_leaves, (n_models, -1)), by_gates))

    def _jacobians(self, tree: DeviceTree, rows: slice) -> Iterator[list[Any]]:
        """Each output's weighted derivatives (parameters, rows), by its models and by the gates."""
        terms, z, _, weights = self._whole.take(rows)
        derivatives = tree.derivatives(terms, z)
        for o in range(self.data.n_outputs):
            root = self.device.xp.sqrt(weights[o, :])
            by_models = derivatives.by_models(root, self.dtype)
            yield [by_models, derivatives.by_gates(o, root, self.dtype)]

    def _add_locality(self, parameters: Floats, models: Floats, gates: Floats) -> None:
        """The residuals are `sqrt(Phi_i) (y - f_i)`. Products between two gates, or between a
        gate and a local model, are left out; the quasi-Newton steps make up for them."""
        layout, data = self.layout, self.data
        partition, coefficients = layout.network(parameters)
        validity, psi = partition.flow(data.z)
        sides, anchors = layout.tree.sides, layout.term_anchors
        pairs = layout.lineage[:, None] * layout.lineage
        by_argument = np.zeros(psi.shape)
        for o, w in enumerate(self.locality * self.weights):
            block = np.tensordot(pairs, moments(data.terms, validity * w), 1)
            block = anchored(anchored(block, anchors[:, None]).mT, anchors[:, None, None])
            models[o] += block.transpose(0, 3, 1, 2).reshape(models[o].shape)
            losses = validity * np.square(data.y[o] - coefficients[:, o] @ data.terms) * (w / 4)
            by_argument += (sides > 0) @ losses * (1 - psi) ** 2 + (sides < 0) @ losses * psi**2
        if len(psi):
            anchors, sums = layout.gate_anchors[:, None], moments(data.affine_z, by_argument)
            gates += scipy.linalg.block_diag(*anchored(anchored(sums, anchors).mT, anchors))
