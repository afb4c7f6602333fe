"""The Gauss-Newton matrix JᵀJ, and its factorisation.

The local models of different outputs meet only through the gates that they share. So the matrix
is an arrow: one block for each output, one for the shared parameters, and their couplings. Its
cost grows with the number of outputs, not with its cube. A dense matrix is an arrow with no blocks.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.linalg import blas, lapack

from lmnet.model.arrays import Floats
from lmnet.runtime.threads import each, total

_SMALL = 96  # LAPACK inverts a triangle of this size well; larger ones are faster by halves


@dataclass(frozen=True)
class Curvature:
    """Parameters are ordered block by block, and the shared ones come last."""

    blocks: Floats  # (blocks, size, size)
    couplings: Floats  # (blocks, shared, size)
    shared: Floats  # (shared, shared)
    rounding: float  # the relative error of the entries

    def diagonal(self) -> Floats:
        return np.append(self.blocks.diagonal(axis1=1, axis2=2), self.shared.diagonal())

    def scaled(self, factor: float) -> "Curvature":
        parts = self.blocks * factor, self.couplings * factor, self.shared * factor
        return Curvature(*parts, self.rounding)

    def factor(self, diagonal: Floats) -> "Factor":
        """The Cholesky factor of this matrix plus a positive diagonal."""
        jitter = self.rounding
        while True:
            try:
                return self._factor(diagonal, jitter)
            except np.linalg.LinAlgError:  # rounding has made the matrix indefinite
                if jitter > 1:
                    raise
                jitter *= 30

    def _factor(self, diagonal: Floats, jitter: float) -> "Factor":
        def plus(matrix: Floats, extra: Floats) -> Floats:
            result = matrix.copy()
            result.flat[:: len(result) + 1] += jitter * matrix.diagonal() + extra
            return result

        ends = self.blocks.shape[1] * np.arange(1, len(self.blocks) + 1)
        *blocks, last = np.split(diagonal, ends)
        lowers = [_cholesky(plus(*pair)) for pair in zip(self.blocks, blocks, strict=True)]
        rest, arms = plus(self.shared, last), []
        for lower, coupling in zip(lowers, self.couplings, strict=True):
            arm = _by_halves(partial(_divided, lower), coupling) if len(rest) else coupling
            rest -= total(lambda columns: columns.T @ columns, _halves(arm.T))
            arms.append(arm)
        return Factor(lowers, arms, _cholesky(rest))


@dataclass(frozen=True)
class Factor:
    """A lower triangular arrow L. With the prior added, `(L Lᵀ)⁻¹` is the posterior covariance."""

    lowers: list[Floats]
    arms: list[Floats]
    corner: Floats

    def solve(self, vector: Floats) -> Floats:
        ends = np.cumsum([len(lower) for lower in self.lowers], dtype=int)
        *blocks, last = np.split(vector, ends)
        blocks = [_substitute(*pair) for pair in zip(self.lowers, blocks, strict=True)]
        last = last - sum(arm @ part for arm, part in zip(self.arms, blocks, strict=True))
        last = _substitute(self.corner, _substitute(self.corner, last), transposed=True)
        blocks = [
            _substitute(lower, part - last @ arm, transposed=True)
            for lower, arm, part in zip(self.lowers, self.arms, blocks, strict=True)
        ]
        return np.concatenate([*blocks, last])

    @cached_property
    def inverse(self) -> "Factor":
        """L⁻¹, which is an arrow too."""
        mapped = each if len(self.corner) > _SMALL else map
        *lowers, corner = mapped(_inverted, [*self.lowers, self.corner])
        pairs = zip(self.arms, lowers, strict=True)
        arms: list[Floats] = [-_product(corner, _product(arm, lower)) for arm, lower in pairs]
        return Factor(lowers, arms, corner)

    @cached_property
    def variances(self) -> Floats:
        """The diagonal of the covariance."""
        inverse = self.inverse
        pairs = zip(inverse.lowers, inverse.arms, strict=True)
        blocks = [column_squares(lower) + column_squares(arm) for lower, arm in pairs]
        return np.concatenate([*blocks, column_squares(inverse.corner)])

    def whitened(self, block: int, in_block: Floats, shared: Floats) -> tuple[Floats, Floats]:
        """`L⁻¹ j` for columns j that touch one block and the shared part, in the same two parts.
        Its squared length is `jᵀ covariance j`."""
        inverse = self.inverse
        parts = inverse.lowers[block], inverse.arms[block], inverse.corner
        lower, arm, corner = (part.astype(in_block.dtype, copy=False) for part in parts)
        return lower @ in_block, arm @ in_block + corner @ shared


def _halves(matrix: Floats) -> list[Floats]:
    """A large one is cut in two, whether there are threads for them or not."""
    return [matrix] if len(matrix) < 4 * _SMALL else np.array_split(matrix, 2)


def _by_halves(function: Callable[[Floats], Floats], matrix: Floats) -> Floats:
    parts = each(function, _halves(matrix))
    return np.vstack(parts) if len(parts) > 1 else parts[0]


def _product(first: Floats, second: Floats) -> Floats:
    return _by_halves(lambda rows: rows @ second, first)


def _divided(lower: Floats, rows: Floats) -> Floats:
    """`rows @ inv(lower).T`, mostly by products, since SciPy's solver holds up other threads."""
    if len(lower) <= 2 * _SMALL:
        return blas.dtrsm(1.0, lower, rows.T, lower=1).T
    half = len(lower) // 2
    left = _divided(lower[:half, :half], rows[:, :half])
    rest = rows[:, half:] - left @ lower[half:, :half].T
    return np.hstack([left, _divided(lower[half:, half:], rest)])


def column_squares(matrix: Floats) -> Floats:
    """The squared length of each column."""
    return np.einsum("ij,ij->j", matrix, matrix)


def _cholesky(matrix: Floats) -> Floats:
    """In Fortran order, which BLAS then takes without a copy."""
    lower, failed = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return lower


def _substitute(lower: Floats, vector: Floats, transposed: bool = False) -> Floats:
    return blas.dtrsv(lower, vector, lower=1, trans=transposed) if len(vector) else vector


def _inverted(lower: Floats) -> Floats:
    if len(lower) <= _SMALL:
        return lapack.dtrtri(lower, lower=1)[0] if len(lower) else lower
    half, result = len(lower) // 2, np.zeros_like(lower)
    result[:half, :half] = top = _inverted(lower[:half, :half])
    result[half:, half:] = bottom = _inverted(lower[half:, half:])
    result[half:, :half] = -bottom @ (lower[half:, :half] @ top)
    return result
