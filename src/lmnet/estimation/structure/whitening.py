"""Whitening, which lets priors that expect slopes near one see the small differences between
nearly collinear inputs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lmnet.estimation.data import Data
from lmnet.model.arrays import Floats

THIN = 1e-4  # the variance below which a direction of the standardised inputs is nearly empty


@dataclass(frozen=True)
class Whitening:
    """Symmetric matrices, so that each whitened axis stays close to its input."""

    terms: Floats  # (terms, terms)
    axes: Floats  # (1 + axes, 1 + axes)

    @classmethod
    def full(cls, terms: Floats, z: Floats) -> Self:
        """For lagged signals (terms, rows) and (axes, rows), which are collinear by nature. Thin
        directions hold only noise, and are not magnified further."""
        eigen = map(_eigen, (terms[1:], z))
        return cls(*(_matrix(1 / np.maximum(variances, THIN), axes) for variances, axes in eigen))

    @classmethod
    def of_thin_directions(cls, data: Data, is_linear: bool) -> Self:
        """For a table without copies of inputs, where a thin direction is there because it
        matters. It gets a variance of 0.1. Powers and a user's terms stay as they are."""

        def matrix(values: Floats, applies: bool) -> Floats:
            variances, axes = _eigen(values)
            is_thin = applies & (variances < THIN) & (variances > 1e-13)
            return _matrix(0.1 / variances[is_thin], axes[:, is_thin])

        has_rows = len(data) >= 2 * (data.n_terms + len(data.z))
        return cls(matrix(data.terms[1:], has_rows and is_linear), matrix(data.z, has_rows))

    @cached_property
    def _is_identity(self) -> bool:
        return all(np.array_equal(m, np.eye(len(m))) for m in (self.terms, self.axes))

    def apply(self, data: Data) -> Data:
        if self._is_identity:
            return data
        table = np.vstack([self.terms @ data.terms, data.y, self.axes[1:, 1:] @ data.z])
        return replace(data, table=table)


def _eigen(values: Floats) -> tuple[Floats, Floats]:
    return np.linalg.eigh(values @ values.T / values.shape[1])


def _matrix(gains: Floats, directions: Floats) -> Floats:
    """For `[1, values]`: multiplies the variance along each of the directions by its gain."""
    matrix = np.eye(1 + len(directions))
    matrix[1:, 1:] += directions * (np.sqrt(gains) - 1) @ directions.T
    return matrix
