"""The error of a static network, with its gradient and curvature, summed over chunks of rows.

The work on a chunk keeps to the array API standard, so the same lines run on a GPU.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from lmnet.estimation.contrasts import Contrasts, anchored
from lmnet.estimation.curvature import Curvature, Factor
from lmnet.estimation.data import Data
from lmnet.estimation.devices import HOST, Host
from lmnet.estimation.linear.least_squares import moments
from lmnet.model.arrays import Floats
from lmnet.runtime.threads import added, blocks, each, in_order, total

_JACOBIAN_ROWS = 1024  # enough for matrix products to run at full speed
# JᵀJ only steers the steps, so float32 will do while the noise is above this share of the variance.
_SINGLE_PRECISION_NOISE = 1e-3
_VANISHING = 1e-9  # smaller factors become zero, before float32 products turn subnormal


class _Chunk(NamedTuple):
    terms: Any
    z: Any  # under a row of ones
    y: Any
    weights: Any


class Placed(NamedTuple):
    """A network on a device."""

    walker: Any
    coefficients: list[Any]  # (models, terms) for each output

    @classmethod
    def of(cls, layout: Contrasts, parameters: Floats, device: Host = HOST) -> "Placed":
        partition, own = layout.network(parameters)
        return cls(device.walker(partition), list(map(device.put, own.transpose(1, 0, 2))))


@dataclass(frozen=True)
class StaticMisfit:
    """`sum w [(y - blend)² + locality * sum_i Phi_i (y - f_i)²] / 2`; w is (outputs, rows)."""

    layout: Contrasts
    data: Data
    weights: Floats
    locality: float
    device: Host = HOST

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """The cost and its gradient."""
        cost, *slopes = self.sums(Placed.of(self.layout, parameters, self.device))
        return float(cost), self.layout.pull_back(*map(self.device.get, slopes))

    def sums(self, network: Placed) -> tuple[Any, Any, Any]:
        """The cost, and its gradient by the leaves (outputs, models, terms) and by the gates."""
        slopes = partial(self._slopes, network)
        return total(lambda block: reduce(added, map(slopes, block)), self._blocks)

    def residual(self, network: Placed) -> Floats:
        """(outputs, rows)."""
        (walker, coefficients), xp = network, self.device.xp

        def left(chunk: _Chunk) -> Floats:
            validity, _ = walker.flow(chunk.z[1:, :])
            blends = [xp.sum((own.T @ validity) * chunk.terms, axis=0) for own in coefficients]
            return self.device.get(chunk.y - xp.stack(blends))

        return np.hstack(
            [
                part
                for parts in each(lambda block: list(map(left, block)), self._blocks)
                for part in parts
            ]
        )

    def curvature(self, parameters: Floats, noise: float) -> Curvature:
        """JᵀJ. `noise` is the least noise variance of an output, and sets the precision needed."""
        own, dtype, jacobians = (
            self.layout.term_anchors.size,
            _precision_for(noise),
            self._jacobians(parameters, noise),
        )

        shared, n_outputs = self.layout.gate_anchors.size, self.data.n_outputs
        models, couplings = np.zeros((n_outputs, own, own)), np.zeros((n_outputs, shared, own))
        corner = np.zeros((shared, shared))

        def products(rows: slice) -> list[Floats]:
            return [self.device.get(jacobian @ jacobian.T) for jacobian in jacobians(rows)]

        for parts in in_order(products, self._spans()):
            for o, product in enumerate(parts):
                models[o] += product[:own, :own]
                couplings[o] += product[own:, :own]
                corner += product[own:, own:]
        if self.locality:
            self._add_locality(parameters, models, corner)
        return Curvature(models, couplings, corner, 10 * float(np.finfo(dtype).eps))

    def leverage(self, parameters: Floats, posterior: Factor, noise: float) -> Floats:
        """(outputs, rows): how much of its own target each row's prediction holds."""
        own, jacobians = self.layout.term_anchors.size, self._jacobians(parameters, noise)
        _ = posterior.inverse  # once, not on each thread

        def spreads(rows: slice) -> Floats:
            parts = map(self.device.get, jacobians(rows))
            return np.array(
                [posterior.spread(o, part[:own], part[own:]) for o, part in enumerate(parts)], float
            )

        # A row's target enters the locality term too.
        return (1 + self.locality) * np.hstack(each(spreads, self._spans()))

    @cached_property
    def _whole(self) -> _Chunk:
        data = self.data
        return _Chunk(*map(self.device.put, (data.terms, data.affine_z, data.y, self.weights)))

    @cached_property
    def _blocks(self) -> list[list[_Chunk]]:
        """The chunks, in a list for each thread. A GPU needs no threads."""
        height, result = self.layout.tree.n_leaves + self.data.n_terms, []
        for block in blocks(len(self.data)) if self.device is HOST else [slice(0, len(self.data))]:
            rows = _Chunk(*(part[:, block] for part in self._whole))
            spans = self.device.chunks(block.stop - block.start, height)
            result.append([_Chunk(*(part[:, span] for part in rows)) for span in spans])
        return result

    def _spans(self) -> list[slice]:
        """The rows of one Jacobian at a time."""
        n_rows, size = len(self.data), self.layout.term_anchors.size + self.layout.gate_anchors.size
        if self.device is not HOST:
            return self.device.chunks(n_rows, size)
        count = -(-n_rows // max(_JACOBIAN_ROWS, size))  # so that the product outweighs its copies
        count += count % 2 * (count > 1)
        return [slice(n_rows * k // count, n_rows * (k + 1) // count) for k in range(count)]

    def _slopes(self, network: Placed, chunk: _Chunk) -> tuple[Any, Any, Any]:
        (walker, coefficients), (terms, z, _, _), xp = network, chunk, self.device.xp
        validity, psi = walker.flow(z[1:, :])
        cost, by_leaves, by_gates, inner = 0.0, [], 0.0, self.device.inner
        for o, own in enumerate(coefficients):
            y, w, local, by_leaf = chunk.y[o, :], chunk.weights[o, :], own @ terms, 0.0
            if self.locality:
                misses = local - y
                pulls = misses * validity
                misses *= pulls
                cost += self.locality / 2 * (xp.sum(misses, axis=0) @ w)
                by_leaf = inner(pulls, terms * (self.locality * w))
                by_gates += inner(walker.by_argument(misses, psi), z * (self.locality / 2 * w))
            local *= validity
            miss = xp.sum(local, axis=0) - y
            pull = w * miss
            cost += pull @ miss / 2
            by_leaves.append(by_leaf + inner(validity, terms * pull))
            by_gates += inner(walker.by_argument(local, psi), z * pull)
        return cost, xp.stack(by_leaves), by_gates

    def _jacobians(self, parameters: Floats, noise: float) -> Callable[[slice], Iterator[Any]]:
        """For some rows, each output's weighted derivatives (own + shared parameters, rows)."""
        (walker, coefficients), xp, layout, whole = (
            Placed.of(self.layout, parameters, self.device),
            self.device.xp,
            self.layout,
            self._whole,
        )
        lineage, term_anchors, gate_anchors = map(
            self.device.put, (layout.lineage, layout.term_anchors, layout.gate_anchors)
        )
        dtype = getattr(xp, _precision_for(noise))

        def outer(factors: Any, columns: Any, anchors: Any) -> Any:
            """`factors[k] * (columns[j] - anchors[k, j])` in each row; k, j flattened."""
            table = xp.astype(columns, dtype) - xp.astype(anchors, dtype)[..., None]
            table *= xp.astype(
                xp.where(xp.abs(factors) > _VANISHING, factors, xp.zeros_like(factors)), dtype
            )[:, None, :]
            return xp.reshape(table, (table.shape[0] * table.shape[1], table.shape[2]))

        def jacobians(rows: slice) -> Iterator[Any]:
            terms, z, _, weights = (part[:, rows] for part in whole)
            validity, psi = walker.flow(z[1:, :])
            by_contrast = lineage @ validity
            for o, own in enumerate(coefficients):
                root, by_argument = (
                    xp.sqrt(weights[o, :]),
                    walker.by_argument(validity * (own @ terms), psi),
                )
                yield xp.concat(
                    [
                        outer(by_contrast * root, terms, term_anchors),
                        outer(by_argument * root, z, gate_anchors),
                    ]
                )

        return jacobians

    def _add_locality(self, parameters: Floats, models: Floats, corner: Floats) -> None:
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
            models[o] += block.transpose(0, 3, 1, 2).reshape(models[o].shape)
            losses = validity * np.square(data.y[o] - coefficients[:, o] @ data.terms) * (w / 4)
            steering += ((sides > 0) @ losses) * np.square(1 - psi) + (
                (sides < 0) @ losses
            ) * np.square(psi)
        if len(psi):
            anchors = layout.gate_anchors[:, None]
            corner += scipy.linalg.block_diag(
                *anchored(anchored(moments(data.affine_z, steering), anchors).mT, anchors)
            )


def residual_of(layout: Contrasts, parameters: Floats, data: Data, device: Host = HOST) -> Floats:
    """(outputs, rows)."""
    return StaticMisfit(layout, data, data.y, 0.0, device).residual(
        Placed.of(layout, parameters, device)
    )


def _precision_for(noise: float) -> str:
    return "float32" if noise > _SINGLE_PRECISION_NOISE else "float64"
