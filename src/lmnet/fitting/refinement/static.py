"""The error of a static network, with its gradient and curvature, summed over chunks of rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from lmnet.fitting.data import Data
from lmnet.fitting.least_squares import moments
from lmnet.fitting.refinement.contrasts import Contrasts, anchored
from lmnet.fitting.refinement.curvature import Curvature, Factor
from lmnet.model.arrays import Floats, chunks
from lmnet.model.blending import blend

_JACOBIAN_ROWS = 1024  # enough for matrix products to run at full speed
# JᵀJ only steers the steps, so float32 will do while the noise is above this share of the variance.
_SINGLE_PRECISION_NOISE = 1e-3
_VANISHING = 1e-9  # smaller factors become zero, before float32 products turn subnormal


@dataclass(frozen=True)
class StaticMisfit:
    """`sum w [(y - blend)² + locality * sum_i Phi_i (y - f_i)²] / 2`; w is (outputs, rows)."""

    layout: Contrasts
    data: Data
    weights: Floats
    locality: float

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """The cost and its gradient."""
        partition, coefficients = self.layout.network(parameters)
        cost = 0.0
        by_leaves = np.zeros((self.data.n_outputs, partition.n_models, self.data.n_terms))
        by_gates = np.zeros(partition.gates.shape)
        for rows in chunks(len(self.data), partition.n_models + self.data.n_terms):
            terms, z = self.data.terms[:, rows], self.data.affine_z[:, rows]
            validity, psi = partition.flow(z[1:])
            for o, (y, w) in enumerate(
                zip(self.data.y[:, rows], self.weights[:, rows], strict=True)
            ):
                local = coefficients[:, o] @ terms
                if self.locality:
                    misses = local - y
                    pulls = misses * validity
                    misses *= pulls
                    cost += self.locality * misses.sum(axis=0) @ w / 2
                    by_leaves[o] += pulls @ (terms * (self.locality * w)).T
                    by_gates += partition.by_argument(misses, psi) @ (z * (self.locality / 2 * w)).T
                local *= validity
                miss = local.sum(axis=0) - y
                pull = w * miss
                cost += pull @ miss / 2
                by_leaves[o] += validity @ (terms * pull).T
                by_gates += partition.by_argument(local, psi) @ (z * pull).T
        return cost, self.layout.pull_back(by_leaves, by_gates)

    def curvature(self, parameters: Floats, noise: float) -> Curvature:
        """JᵀJ. `noise` is the least noise variance of an output, and sets the precision needed."""
        own, shared = self.layout.term_anchors.size, self.layout.gate_anchors.size
        blocks = np.zeros((self.data.n_outputs, own, own))
        couplings, corner = np.zeros((self.data.n_outputs, shared, own)), np.zeros((shared, shared))
        dtype = _precision_for(noise)
        for o, jacobian in self._jacobians(parameters, dtype):
            product = jacobian @ jacobian.T
            blocks[o] += product[:own, :own]
            couplings[o] += product[own:, :own]
            corner += product[own:, own:]
        if self.locality:
            self._add_locality(parameters, blocks, corner)
        return Curvature(blocks, couplings, corner, 10 * float(np.finfo(dtype).eps))

    def leverage(self, parameters: Floats, posterior: Factor, noise: float) -> Floats:
        """(outputs, rows): how much of its own target each row's prediction holds."""
        own = self.layout.term_anchors.size
        parts: list[list[Floats]] = [[] for _ in self.weights]
        for o, jacobian in self._jacobians(parameters, _precision_for(noise)):
            parts[o].append(posterior.spread(o, jacobian[:own], jacobian[own:]))
        # A row's target enters the locality term too.
        return (1 + self.locality) * np.array(
            [np.concatenate(part) for part in parts], dtype=np.float64
        )

    def _jacobians(self, parameters: Floats, dtype: type) -> Iterator[tuple[int, Floats]]:
        """For each chunk and output, the weighted derivatives (own + shared parameters, rows)."""
        layout = self.layout
        partition, coefficients = layout.network(parameters)
        own = layout.term_anchors.size
        for start in range(0, len(self.data), _JACOBIAN_ROWS):
            rows = slice(start, start + _JACOBIAN_ROWS)
            terms, z = self.data.terms[:, rows], self.data.affine_z[:, rows]
            validity, psi = partition.flow(z[1:])
            by_contrast = layout.lineage @ validity
            jacobian: Floats = np.empty((own + layout.gate_anchors.size, z.shape[1]), dtype)
            for o, root in enumerate(np.sqrt(self.weights[:, rows])):
                by_argument = partition.by_argument(validity * (coefficients[:, o] @ terms), psi)
                _outer(by_contrast * root, terms, layout.term_anchors, jacobian[:own])
                _outer(by_argument * root, z, layout.gate_anchors, jacobian[own:])
                yield o, jacobian

    def _add_locality(self, parameters: Floats, blocks: Floats, corner: Floats) -> None:
        """The residuals are `sqrt(Phi_i) (y - f_i)`. Products between two gates, or between a
        gate and a local model, are left out; the quasi-Newton steps make up for them."""
        layout, data = self.layout, self.data
        partition, coefficients = layout.network(parameters)
        validity, psi = partition.flow(data.z)
        sides, anchors = layout.tree.sides, layout.term_anchors
        pairs = layout.lineage[:, None] * layout.lineage
        steering = np.zeros(psi.shape)
        for o, w in enumerate(self.locality * self.weights):
            block = anchored(
                np.tensordot(pairs, moments(data.terms, validity * w), 1), anchors[:, None]
            )
            block = anchored(block.mT, anchors[:, None, None])
            blocks[o] += block.transpose(0, 3, 1, 2).reshape(blocks[o].shape)
            losses = validity * np.square(data.y[o] - coefficients[:, o] @ data.terms) * (w / 4)
            steering += ((sides > 0) @ losses) * np.square(1 - psi) + (
                (sides < 0) @ losses
            ) * np.square(psi)
        if len(psi):
            anchors = layout.gate_anchors[:, None]
            corner += scipy.linalg.block_diag(
                *anchored(anchored(moments(data.affine_z, steering), anchors).mT, anchors)
            )


def residual_of(layout: Contrasts, parameters: Floats, data: Data) -> Floats:
    """(outputs, rows)."""
    partition, coefficients = layout.network(parameters)
    result = data.y.copy()
    for rows in chunks(len(data), partition.n_models):
        result[:, rows] -= blend(
            coefficients, partition.validity(data.z[:, rows]), data.terms[:, rows]
        )
    return result


def _precision_for(noise: float) -> type:
    return np.float32 if noise > _SINGLE_PRECISION_NOISE else np.float64


def _outer(factors: Floats, columns: Floats, anchors: Floats, out: Floats) -> None:
    """`out[k, j] = factors[k] * (columns[j] - anchors[k, j])` in each row; k, j flattened."""
    table = out.reshape(*anchors.shape, columns.shape[1])
    np.subtract(columns.astype(out.dtype), anchors.astype(out.dtype)[..., None], out=table)
    table *= np.where(np.abs(factors) > _VANISHING, factors, 0.0).astype(out.dtype)[:, None]
