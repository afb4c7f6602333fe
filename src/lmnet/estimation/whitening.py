"""Making a small difference between inputs visible to priors that expect slopes near one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lmnet.estimation.data import Data
from lmnet.growth.loop import AnyStep
from lmnet.model.arrays import Floats
from lmnet.model.partitions.gates import GateTree

# Copies of an input are dropped before this. So a direction with less variance than the first
# figure is there because it matters, and it is stretched to the second.
_THIN, _STRETCHED = 1e-4, 0.1
_EMPTY = 1e-13


@dataclass(frozen=True)
class Stretch:
    terms: Floats  # (terms, terms)
    axes: Floats  # (1 + axes, 1 + axes)

    @classmethod
    def of(cls, data: Data, is_linear: bool) -> "Stretch":
        """Powers and a user's terms are collinear by nature, and stay as they are."""
        if len(data) < 2 * (data.n_terms + len(data.z)):
            return cls(np.eye(data.n_terms), np.eye(1 + len(data.z)))
        return cls(_matrix(data.terms[1:]) if is_linear else np.eye(data.n_terms), _matrix(data.z))

    @cached_property
    def _is_identity(self) -> bool:
        return all(np.array_equal(own, np.eye(len(own))) for own in (self.terms, self.axes))

    def apply(self, data: Data) -> Data:
        if self._is_identity:
            return data
        return replace(
            data, table=np.vstack([self.terms @ data.terms, data.y, self.axes[1:, 1:] @ data.z])
        )

    def undo(self, step: AnyStep) -> AnyStep:
        """A step on stretched data, for plain data."""
        assert isinstance(step.partition, GateTree)
        partition = step.partition.with_gates(step.partition.gates @ self.axes)
        return replace(step, partition=partition, coefficients=step.coefficients @ self.terms)

    def gates(self, partition: GateTree) -> GateTree:
        """A partition of plain data, for stretched data."""
        return partition.with_gates(np.linalg.solve(self.axes, partition.gates.T).T)


def _matrix(values: Floats) -> Floats:
    variances, directions = np.linalg.eigh(values @ values.T / values.shape[1])
    is_thin = (variances < _THIN) & (variances > _EMPTY)
    thin, result = directions[:, is_thin], np.eye(1 + len(values))
    result[1:, 1:] += thin * (np.sqrt(_STRETCHED / variances[is_thin]) - 1) @ thin.T
    return result
