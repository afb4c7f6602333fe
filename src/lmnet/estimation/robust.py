"""Telling gross errors from features of the function."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace
from scipy.spatial import KDTree

from lmnet.estimation.data import Data, Problem, Rows, extent
from lmnet.model.arrays import Flags, Floats, Ints
from lmnet.model.features.scaling import Scaling

_GROSS = 5.0  # standard deviations of the residuals, overall and among the row's neighbours
_LEAST_GROSS = 0.3  # of the target's standard deviation; a smaller error does little harm
# An input is grossly wrong if it lies this many ranges beyond all but a few rows.
_FENCE, _FEW = 5.0, 0.02
_RESCALINGS = 3  # each can uncover errors that larger ones hid
_NEIGHBOURS = 10
SEARCHED_ROWS = 20_000
_SIGMA_PER_MEDIAN = 1.4826  # for the absolute value of a normal variable


@dataclass(frozen=True)
class OutlierScreen:
    """A narrow peak also leaves large residuals at first, but its neighbours share them.
    A gross error stands alone."""

    data: Data

    def _points(self, rows: slice | Ints) -> Floats:
        z = self.data.z[:, rows]
        return np.vstack([z, self.data.terms[1 : 1 + len(z), rows]]).T

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._points(slice(SEARCHED_ROWS)))

    def neighbours(self, rows: Ints) -> Ints:
        """(rows, neighbours), each row itself included."""
        return self._tree.query(self._points(rows), _NEIGHBOURS + 1)[1]

    def gross_targets(self) -> Flags:
        """(outputs, rows): the errors that show without any model."""
        return self.credence(self.data.y - np.median(self.data.y, axis=1, keepdims=True)) < 0.01

    def credence(self, residual: Floats) -> Floats:
        """Weights (outputs, rows): 1 up to the limit, then falling with the fourth power."""
        result = np.ones_like(residual)
        if len(self.data) <= _NEIGHBOURS:
            return result
        for sizes, credence in zip(np.abs(residual), result, strict=True):
            limit = max(_GROSS * _SIGMA_PER_MEDIAN * np.median(sizes), _LEAST_GROSS)
            rows = np.flatnonzero(sizes > limit)
            if len(rows):
                # The third largest is neither the row itself nor one other outlier.
                around = np.sort(sizes[self.neighbours(rows)], axis=1)[:, -3]
                limits = np.maximum(limit, _GROSS / 1.3 * around)
                credence[rows] = credence_within(limits, sizes[rows])
        return result


def credence_within(limits: Floats, sizes: Floats) -> Floats:
    return np.square(np.square(limits / np.maximum(sizes, limits)))


def fences(table: Floats) -> tuple[Floats, Floats]:
    """For each column, the values past which one is a gross error. A rare flag has none."""
    low, high = np.quantile(table[:SEARCHED_ROWS], [_FEW, 1 - _FEW], axis=0, method="nearest")
    reach = np.where(high - low > 1e-12 * np.abs(high), _FENCE * (high - low), np.inf)
    return low - reach, high + reach


def without_wild_inputs(problem: Problem) -> Problem:
    """Rows with an input past its fence lose their weight, and that input becomes the median."""
    X, Y, weights = problem.rows
    low, high = fences(problem.features.standardise(X[:SEARCHED_ROWS]).T)
    least, greatest = problem.features.standardise(extent(X)).T
    if (low <= least).all() and (greatest <= high).all():
        return problem
    u = problem.features.standardise(X).T
    is_wild = (u < low) | (u > high)
    rows = Rows(
        np.where(is_wild, np.median(X, axis=0), X), Y, np.where(is_wild.any(axis=1), 1e-20, weights)
    )
    return dataclasses.replace(
        problem, rows=rows, wild_inputs=tuple((row, j) for row, j in np.argwhere(is_wild).tolist())
    )


def rescaled(problem: Problem) -> Problem:
    """The problem with inputs and outputs standardised as if its gross errors were not there."""
    X, Y, weights = problem.rows.take(slice(SEARCHED_ROWS))
    low, high = fences(X)
    if ((low > X) | (high < X)).any():
        fenced = Scaling.of(np.clip(problem.rows.X, low, high), problem.rows.weights)
        features = replace(
            problem.features, inputs=replace(problem.features.inputs, scaling=fenced)
        )
        problem = dataclasses.replace(problem, features=features)
    for _ in range(_RESCALINGS):
        gross = OutlierScreen(problem.sample(SEARCHED_ROWS)).gross_targets()
        if not gross.any():
            break
        scaling = Scaling.of(np.where(gross.T, np.median(Y, axis=0), Y), weights)
        problem = dataclasses.replace(problem, outputs=replace(problem.outputs, scaling=scaling))
    return problem
