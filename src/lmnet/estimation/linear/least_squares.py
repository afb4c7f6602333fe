"""Weighted least squares on moments, which add up over chunks of rows.

The moments of a local model are `sum_n q_n c_n c_n'`, where the column `c_n` holds a row's
terms and then its targets, and `q_n` is its weight times its validity.
"""

from dataclasses import dataclass

import numpy as np

from lmnet.model.arrays import Floats
from lmnet.model.blending import Validity
from lmnet.model.compiler import kernel, reads
from lmnet.model.partitions.tree import Tree, children

# Each local model also sees this many rows' worth of its parent's data. That settles whatever
# its own rows leave open, such as the slope along an input that is constant in its region.
BORROWED_ROWS = 0.01
# Without parents the whole network lends: little for a model's level, and more for its slopes.
_FLAT_LEVEL_ROWS = 0.003
_FLAT_SLOPE_ROWS = 0.2
# Added to the diagonal, relative to its size, so that constant and collinear terms are solvable.
_JITTER = 1e-12
_BLOCK = 512  # rows whose columns stay in the first-level cache


def moments(columns: Floats, weights: Floats) -> Floats:
    """The moments (sets, size, size) of columns (size, rows) under weights (sets, rows)."""
    return _moments(np.ascontiguousarray(columns), np.ascontiguousarray(weights))


@kernel(reads(2), reads(2))
def _moments(columns: Floats, weights: Floats) -> Floats:
    size, n_rows = columns.shape
    result = np.zeros((len(weights), size, size))
    weighted = np.empty(_BLOCK)
    for start in range(0, n_rows, _BLOCK):
        end = min(start + _BLOCK, n_rows)
        for k in range(len(weights)):
            q = weights[k, start:end]
            for a in range(size):
                first = columns[a, start:end]
                for n in range(end - start):
                    weighted[n] = q[n] * first[n]
                for b in range(0, a + 1, 2):  # two products a pass, to load less
                    other = min(b + 1, a)
                    second, third = columns[b, start:end], columns[other, start:end]
                    one = two = 0.0
                    for n in range(end - start):
                        one += weighted[n] * second[n]
                        two += weighted[n] * third[n]
                    result[k, a, b] += one
                    if other != b:
                        result[k, a, other] += two
    for k in range(len(weights)):
        for a in range(size):
            for b in range(a):
                result[k, b, a] = result[k, a, b]
    return result


def local_moments(columns: Floats, validity: Validity, weights: Floats) -> Floats:
    """The local models' moments (models, size, size), for dense or sparse validities."""
    if isinstance(validity, np.ndarray):
        return moments(columns, validity * weights)
    products = (columns.T * weights[:, None])[:, :, None] * columns.T[:, None]
    return (validity @ products.reshape(len(weights), -1)).reshape(-1, *products.shape[1:])


def borrowed(parent: Floats) -> Floats:
    """The moments that a child takes from its parent's."""
    return parent * (BORROWED_ROWS / max(parent[0, 0], BORROWED_ROWS))


def with_borrowed(local: Floats, tree: Tree | None, least_squares: "LeastSquares") -> Floats:
    """The moments of local models (models, size, size), plus what each one borrows."""
    if tree is None:
        return local + _from_the_whole(local, least_squares)
    nodes = np.empty((len(tree.spans), *local.shape[1:]))
    nodes[tree.leaves] = local
    for k in reversed(range(len(tree.splits))):
        left, right = children(k)
        nodes[tree.splits[k]] = nodes[left] + nodes[right]
    for k, parent in enumerate(tree.splits):
        left, right = children(k)
        nodes[left : right + 1] += borrowed(nodes[parent])
    return nodes[tree.leaves]


def _from_the_whole(local: Floats, least_squares: "LeastSquares") -> Floats:
    """The moments that local models without a tree borrow from the one model of all rows.

    The borrowed rows lie on that model, but about the borrower's own centre and no wider than
    local models are: rows from far away would outweigh its own in the slopes.
    """
    n, whole = least_squares.n_terms, local.sum(axis=0)
    mass = np.maximum(local[:, :1, 0], 1e-300)
    means = np.where(mass > 1e-200, local[:, 0, :n] / mass, whole[0, :n] / whole[0, 0])
    at_means = means[:, :, None] * means[:, None]
    within = (whole[:n, :n] - np.tensordot(mass[:, 0], at_means, 1)) / whole[0, 0]
    within += 1e-6 * whole[:n, :n] / whole[0, 0]
    rows = _FLAT_LEVEL_ROWS * at_means + _FLAT_SLOPE_ROWS * within
    onto_columns = np.vstack([np.eye(n), least_squares.solve(whole)])
    return onto_columns @ rows @ onto_columns.T if len(local) > 1 else np.zeros_like(local)


@dataclass(frozen=True)
class LeastSquares:
    """Solves moments (..., size, size). `ridge` penalises every coefficient but the constant."""

    n_terms: int
    ridge: float

    def gram(self, moments: Floats) -> Floats:
        """The regularised matrix of the normal equations, (..., terms, terms)."""
        n = self.n_terms
        gram = moments[..., :n, :n].copy()
        diagonal = gram.reshape(*gram.shape[:-2], n * n)[..., :: n + 1]
        diagonal += _JITTER * (diagonal + diagonal[..., :1]) + 1e-100
        diagonal[..., 1:] += self.ridge
        return gram

    def solve(self, moments: Floats) -> Floats:
        """Coefficients (..., outputs, terms)."""
        n = self.n_terms
        return np.linalg.solve(self.gram(moments), moments[..., :n, n:]).mT

    def n_effective(self, moments: Floats, squared: Floats) -> Floats:
        """Effective parameters `tr((X'QX)^-1 X'Q²X)`; `squared` has the validities squared."""
        n = self.n_terms
        return np.linalg.solve(self.gram(moments), squared[..., :n, :n]).trace(axis1=-2, axis2=-1)
