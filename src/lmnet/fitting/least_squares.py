"""Weighted least squares on moments, which add up over chunks of rows.

The moments of a local model are `sum_n q_n c_n c_n'`, where the column `c_n` holds a row's
terms and then its targets, and `q_n` is its weight times its validity.
"""

from dataclasses import dataclass

import numpy as np

from lmnet.model.arrays import Floats
from lmnet.model.compiler import kernel, reads
from lmnet.model.tree import Tree, children

# Each local model also sees this many rows' worth of its parent's data. That settles whatever
# its own rows leave open, such as the slope along an input that is constant in its region.
BORROWED_ROWS = 0.01
# Added to the diagonal, relative to its size, so that constant and collinear terms are solvable.
_JITTER = 1e-12
_BLOCK = 512  # rows whose columns stay in the first-level cache


@kernel(reads(2), reads(2))
def moments(columns: Floats, weights: Floats) -> Floats:
    """(sets, size, size) for columns (size, rows) and several sets of weights (sets, rows)."""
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


def borrowed(parent: Floats) -> Floats:
    """The moments that a child takes from its parent's."""
    return parent * (BORROWED_ROWS / max(parent[0, 0], BORROWED_ROWS))


def with_borrowed(own: Floats, tree: Tree) -> Floats:
    """The moments of a tree's leaves (models, size, size), plus what each one borrows."""
    nodes = np.empty((len(tree.spans), *own.shape[1:]))
    nodes[tree.leaves] = own
    for k in reversed(range(len(tree.splits))):
        left, right = children(k)
        nodes[tree.splits[k]] = nodes[left] + nodes[right]
    for k, parent in enumerate(tree.splits):
        left, right = children(k)
        nodes[left : right + 1] += borrowed(nodes[parent])
    return nodes[tree.leaves]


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

    def freedom(self, moments: Floats, squared: Floats) -> Floats:
        """Effective parameters `tr((X'QX)^-1 X'Q²X)`; `squared` has the validities squared."""
        n = self.n_terms
        return np.linalg.solve(self.gram(moments), squared[..., :n, :n]).trace(axis1=-2, axis2=-1)
