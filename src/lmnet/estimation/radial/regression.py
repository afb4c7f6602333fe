"""The weights of radial units on some of the rows: a sparse Gaussian process (Snelson and
Ghahramani, 2006), which is exact where every row that tells something new has a unit."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cho_solve, qr, solve_triangular
from scipy.sparse import csr_array

from lmnet.estimation.radial.evidence import Covariance, Observations
from lmnet.model.arrays import Floats

MAX_UNITS = 600
_CANDIDATE_ROWS = 2000
_ENOUGH = 0.01  # the variance that may stay unexplained at a row, as a share of the noise's


@dataclass(frozen=True)
class RadialBasis:
    """Features whose weights are independent and standard normal a priori: the units, whitened
    by the Cholesky factor `lower` of their correlations."""

    covariance: Covariance
    centres: Floats  # (units, axes)
    lower: Floats  # (units, units)

    @classmethod
    def of(cls, covariance: Covariance, z: Floats) -> Self:
        """Each unit goes on the row that the earlier ones explain least (pivoted Cholesky)."""
        z = z[:_CANDIDATE_ROWS]
        left, columns, chosen = np.ones(len(z)), np.empty((MAX_UNITS, len(z))), list[int]()
        enough = _ENOUGH * np.exp(covariance.log_errors).sum()
        while len(chosen) < MAX_UNITS and (left.max() > enough or not chosen):
            k, row = len(chosen), int(left.argmax())
            column = covariance.between(z[row : row + 1], z)[0] - columns[:k, row] @ columns[:k]
            columns[k] = column / np.sqrt(left[row])
            left -= columns[k] ** 2
            chosen.append(row)
        return cls(covariance, z[chosen], np.tril(columns[: len(chosen), chosen].T))

    def first(self, count: int) -> Self:
        return type(self)(self.covariance, self.centres[:count], self.lower[:count, :count])

    def features(self, z: Floats) -> tuple[Floats, Floats]:
        """(features, rows), and the share (rows,) of the prior variance that they leave out."""
        units = solve_triangular(self.lower, self.covariance.between(self.centres, z), lower=True)
        return units, np.maximum(1 - np.square(units).sum(axis=0), 0.0)

    def sums(self, seen: Observations) -> Floats:
        """The products of `[features, y]`, weighed by the inverse covariance of the errors."""
        features, left_out = self.features(seen.z)
        noise, shared = np.exp(self.covariance.log_errors)
        precisions = 1 / (noise / seen.weights + left_out)
        columns = np.vstack([features, seen.y])
        # Taking a share of each group's mean from its rows whitens the error that they share.
        group = np.unique(seen.groups, return_inverse=True)[1]
        in_group = csr_array((precisions, (np.arange(len(group)), group)))
        totals = in_group.sum(axis=0)
        columns -= ((columns @ in_group) * ((1 - (1 + shared * totals) ** -0.5) / totals))[:, group]
        columns *= np.sqrt(precisions)
        return columns @ columns.T


class RadialPosterior(NamedTuple):
    basis: RadialBasis
    mean: Floats  # (features,)
    lower: Floats  # the Cholesky factor of the precision

    @classmethod
    def of(cls, basis: RadialBasis, sums: Floats) -> "RadialPosterior":
        gram = sums[:-1, :-1]
        lower = np.linalg.cholesky(gram + np.diag(1 + 1e-15 * gram.diagonal()))
        return cls(basis, cho_solve((lower, True), sums[:-1, -1]), lower)

    def root(self) -> Floats:
        """A triangular R for which `1 - |R @ units|²` is the share of the variance that is left."""
        precisions, directions = np.linalg.eigh(self.lower @ self.lower.T)
        explained = np.sqrt(1 - 1 / np.maximum(precisions, 1.0)) * directions
        return qr(solve_triangular(self.basis.lower.T, explained).T, mode="r")[0]

    def predict(self, z: Floats) -> tuple[Floats, Floats]:
        """The function's mean and variance at z (rows, axes)."""
        features, left_out, open_share = self._at(z)
        return self.mean @ features, self.basis.covariance.variance * (left_out + open_share)

    def fitted(self, z: Floats) -> tuple[Floats, Floats]:
        """The mean at measured rows z, and the share of each row's own measurement in it."""
        features, left_out, open_share = self._at(z)
        noise = np.exp(self.basis.covariance.log_errors).sum()
        return self.mean @ features, open_share / (left_out + noise)

    def _at(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """As `RadialBasis.features`; and the share of the variance that the weights leave open."""
        features, left_out = self.basis.features(z)
        whitened = solve_triangular(self.lower, features, lower=True)
        return features, left_out, np.square(whitened).sum(axis=0)
