"""The robust likelihood: normal near the model, with heavy tails for a measurement that is alone.

Its weight, the *credence*, is 1 up to five standard deviations, and then falls with the fourth
power. The limit rises where a row's neighbours agree with it, since that is a feature or a mode.
"""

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
LEAST_SCALE = 0.06  # of the target's standard deviation; a smaller error does little harm
NO_CREDENCE = 0.01
_FEW_ROWS, _FEW_SHARE = 4, 0.02  # more rows than either that lie far out together are a mode
_RESCALINGS = 3  # each can uncover errors that larger ones hid
_NEIGHBOURS = 10
SEARCHED_ROWS = 20_000
# Gross errors are rare, so the scale comes from a high quantile of the sizes: 1.44 sigma if normal.
_USUAL, _USUAL_SIGMAS = 0.85, 1.44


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
        deviations = self.data.y - np.median(self.data.y, axis=1, keepdims=True)
        return self.credence(deviations) < NO_CREDENCE

    def credence(self, residual: Floats, scales: Floats | None = None) -> Floats:
        """Weights (outputs, rows). Without `scales` of that shape, the residuals give their own."""
        sizes, result = np.abs(residual), np.ones_like(residual)
        has_neighbours = len(self.data) > _NEIGHBOURS
        if scales is None:
            if not has_neighbours:
                return result
            scales = np.quantile(sizes, _USUAL, axis=1, keepdims=True) / _USUAL_SIGMAS
        limits = np.broadcast_to(gross_limits(scales), sizes.shape)
        for size, limit, credence in zip(sizes, limits, result, strict=True):
            rows, around = np.flatnonzero(size > limit), np.zeros(1)
            if has_neighbours and len(rows):
                # The third largest is neither the row itself nor one other outlier.
                around = np.sort(size[self.neighbours(rows)], axis=1)[:, -3]
            allowed = np.maximum(limit[rows], _GROSS / 1.3 * around)
            credence[rows] = credence_within(allowed, size[rows])
        return result


def gross_limits(scales: Floats) -> Floats:
    """The sizes past which errors of these standard deviations lose credence."""
    return _GROSS * np.maximum(scales, LEAST_SCALE)


def credence_within(limits: Floats, sizes: Floats) -> Floats:
    return np.square(np.square(limits / np.maximum(sizes, limits)))


def fences(table: Floats) -> tuple[Floats, Floats]:
    """For each column, the values past which one is a gross error. A rare flag has none."""
    few = min(_FEW_SHARE, _FEW_ROWS / len(table[:SEARCHED_ROWS]))
    low, high = np.quantile(table[:SEARCHED_ROWS], [few, 1 - few], axis=0, method="nearest")
    reach = np.where(high - low > 1e-12 * np.abs(high), _GROSS * (high - low), np.inf)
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
    weights = np.where(is_wild.any(axis=1), 1e-20, weights)
    rows = Rows(np.where(is_wild, np.median(X, axis=0), X), Y, weights)
    wild_inputs = tuple((row, j) for row, j in np.argwhere(is_wild).tolist())
    return dataclasses.replace(problem, rows=rows, wild_inputs=wild_inputs)


def rescaled(problem: Problem) -> Problem:
    """The problem with inputs and outputs standardised as if its gross errors were not there."""
    X, Y, weights = problem.rows.take(slice(SEARCHED_ROWS))
    low, high = fences(X)
    if ((low > X) | (high < X)).any():
        fenced = Scaling.of(np.clip(problem.rows.X, low, high), problem.rows.weights)
        inputs = replace(problem.features.inputs, scaling=fenced)
        problem = dataclasses.replace(problem, features=replace(problem.features, inputs=inputs))
    for _ in range(_RESCALINGS):
        gross = OutlierScreen(problem.sample(SEARCHED_ROWS)).gross_targets()
        if not gross.any():
            break
        scaling = Scaling.of(np.where(gross.T, np.median(Y, axis=0), Y), weights)
        problem = dataclasses.replace(problem, outputs=replace(problem.outputs, scaling=scaling))
    return problem
