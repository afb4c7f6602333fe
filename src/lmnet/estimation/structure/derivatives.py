"""A sigmoid tree's outputs and their derivatives by its parameters.

The code keeps to the array API standard, so the same lines run on a GPU.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lmnet.estimation.structure.contrasts import Contrasts
from lmnet.estimation.structure.devices import HOST, Host
from lmnet.model.arrays import Floats

_VANISHING = 1e-9  # smaller factors become zero, before float32 products turn subnormal


class DeviceTree:
    """The tree that some parameters stand for, with its arrays on a device."""

    def __init__(self, layout: Contrasts, parameters: Floats, device: Host = HOST) -> None:
        self.layout, self.device = layout, device
        self.partition, coefficients = layout.network(parameters)
        self.walker = device.walker(self.partition)
        self.coefficients = device.put(coefficients)  # (models, outputs, terms)

    def outputs(self, terms: Any, z: Any) -> Any:
        """(outputs, rows), for terms (terms, rows) and the premise z under a row of ones."""
        xp, (n_models, n_outputs, n_terms) = self.device.xp, self.coefficients.shape
        blended = xp.reshape(self.coefficients, (n_models, -1)).T @ self.walker.flow(z[1:, :])[0]
        return xp.sum(xp.reshape(blended, (n_outputs, n_terms, -1)) * terms, axis=1)

    def local_outputs(self, terms: Any) -> Any:
        """(models, outputs, rows): what each local model answers by itself."""
        xp, (n_models, n_outputs, n_terms) = self.device.xp, self.coefficients.shape
        flat = xp.reshape(self.coefficients, (-1, n_terms)) @ terms
        return xp.reshape(flat, (n_models, n_outputs, -1))

    def by_argument(self, shares: Any, psi: Any) -> Any:
        """(splits, outputs, rows): the derivatives of `sum_i shares_i` by each gate's argument.

        `shares` (models, outputs, rows) holds validities times any local values, and is used up.
        """
        xp, (n_models, n_outputs, n_rows) = self.device.xp, shares.shape
        psi = psi if n_outputs == 1 else xp.concat([psi] * n_outputs, axis=1)
        flat = self.walker.by_argument(xp.reshape(shares, (n_models, -1)), psi)
        return xp.reshape(flat, (n_models - 1, n_outputs, n_rows))

    def derivatives(self, terms: Any, z: Any) -> "TreeDerivatives":
        validity, psi = self.walker.flow(z[1:, :])
        shares = self.local_outputs(terms)
        shares *= validity[:, None, :]
        outputs = self.device.xp.sum(shares, axis=0)
        by_argument = self.by_argument(shares, psi)
        return TreeDerivatives(self, terms, z, validity, psi, outputs, by_argument)


@dataclass(frozen=True)
class TreeDerivatives:
    """The factors of the Jacobian at some rows. It follows the protocol `Derivatives`."""

    tree: DeviceTree
    terms: Any  # (terms, rows)
    z: Any  # (1 + axes, rows)
    validity: Any  # (models, rows)
    psi: Any  # (splits, rows): the gates' values
    outputs: Any  # (outputs, rows)
    by_argument: Any  # (splits, outputs, rows)

    def by_models(self, scale: Any = 1.0, dtype: str = "float64") -> Any:
        """`scale` (rows,) multiplies each row's derivatives."""
        anchors = self.tree.layout.term_anchors
        return self._outer(self._by_contrast * scale, self.terms, anchors, dtype)

    def by_gates(self, output: int, scale: Any = 1.0, dtype: str = "float64") -> Any:
        factors = self.by_argument[:, output, :] * scale
        return self._outer(factors, self.z, self.tree.layout.gate_anchors, dtype)

    def sums(self, by_outputs: Any) -> tuple[Any, Any]:
        """The gradient by the leaves (models, outputs * terms) and by the plain gates."""
        device, xp = self.tree.device, self.tree.device.xp
        n_splits, n_outputs, n_rows = self.by_argument.shape
        by_terms = xp.reshape(by_outputs[:, None, :] * self.terms, (-1, n_rows))
        by_axes = xp.reshape(self.z[:, None, :] * by_outputs, (-1, n_outputs * n_rows))
        by_argument = xp.reshape(self.by_argument, (n_splits, n_outputs * n_rows))
        return device.inner(self.validity, by_terms), device.inner(by_argument, by_axes)

    def pull_back(self, by_outputs: Floats) -> Floats:
        return self.tree.layout.pull_back(*self.sums(by_outputs))

    @cached_property
    def _by_contrast(self) -> Any:
        return self.tree.device.put(self.tree.layout.lineage) @ self.validity

    def _outer(self, factors: Any, columns: Any, anchors: Floats, dtype: str) -> Any:
        """`factors[k] * (columns[j] - anchors[k, j])` in each row, with k and j flattened."""
        device, xp = self.tree.device, self.tree.device.xp
        kind = getattr(xp, dtype)
        factors = xp.where(xp.abs(factors) > _VANISHING, factors, xp.zeros_like(factors))
        table = xp.astype(columns, kind) - xp.astype(device.put(anchors), kind)[..., None]
        table *= xp.astype(factors, kind)[:, None, :]
        return xp.reshape(table, (anchors.size, columns.shape[1]))
