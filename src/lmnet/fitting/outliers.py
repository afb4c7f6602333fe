"""Telling gross errors from features of the function."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace
from scipy.spatial import KDTree

from lmnet.fitting.data import Data, Problem
from lmnet.model.arrays import Floats
from lmnet.model.scaling import Scaling

_GROSS = 5.0  # standard deviations of the residuals, overall and among the row's neighbours
_LEAST_GROSS = 0.3  # of the target's standard deviation; a smaller error does little harm
_REMOTE = 15.0  # standard deviations of an input
# An input is grossly wrong if it lies this many ranges beyond all but a few rows.
_FENCE, _FEW = 5.0, 0.02
_RESCALINGS = 3  # each can uncover errors that larger ones hid
_NEIGHBOURS = 10
_SEARCHED_ROWS = 20_000
_SIGMA_PER_MEDIAN = 1.4826  # for the absolute value of a normal variable


@dataclass(frozen=True)
class OutlierScreen:
    """A narrow peak also leaves large residuals at first, but its neighbours share them.
    A gross error stands alone."""

    data: Data

    @cached_property
    def _points(self) -> Floats:
        return np.vstack([self.data.z, self.data.terms[1 : 1 + len(self.data.z)]]).T

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._points[:_SEARCHED_ROWS])

    @cached_property
    def nearness(self) -> Floats:
        """Weights (rows,) that keep a row with a gross error in an input from tilting the fit."""
        return (_REMOTE / np.maximum(np.abs(self._points).max(axis=1), _REMOTE)) ** 4

    def trust(self, residual: Floats) -> Floats:
        """Weights (outputs, rows): 1 up to the limit, then falling with the fourth power."""
        result = np.ones_like(residual)
        if len(self.data) <= _NEIGHBOURS:
            return result
        for sizes, trust in zip(np.abs(residual), result, strict=True):
            limit = max(_GROSS * _SIGMA_PER_MEDIAN * np.median(sizes), _LEAST_GROSS)
            rows = np.flatnonzero(sizes > limit)
            if len(rows):
                near = self._tree.query(self._points[rows], _NEIGHBOURS + 1)[1]
                # The third largest is neither the row itself nor one other outlier.
                around = np.sort(sizes[near], axis=1)[:, -3]
                limits = np.maximum(limit, _GROSS / 1.3 * around)
                trust[rows] = np.minimum(limits / sizes[rows], 1.0) ** 4
        return result


def rescaled(problem: Problem) -> Problem:
    """The problem with inputs and outputs standardised as if its gross errors were not there."""
    X, Y, weights = problem.rows.take(slice(_SEARCHED_ROWS))
    low, high = np.quantile(X, [_FEW, 1 - _FEW], axis=0, method="nearest")
    reach = np.where(high - low > 1e-12 * np.abs(high), _FENCE * (high - low), np.inf)
    if ((low - reach > X) | (high + reach < X)).any():
        fenced = Scaling.of(
            np.clip(problem.rows.X, low - reach, high + reach), problem.rows.weights
        )
        features = replace(
            problem.features, inputs=replace(problem.features.inputs, scaling=fenced)
        )
        problem = dataclasses.replace(problem, features=features)
    for _ in range(_RESCALINGS):
        data = problem.sample(_SEARCHED_ROWS)
        gross = OutlierScreen(data).trust(data.y - np.median(data.y, axis=1, keepdims=True)) < 0.01
        if not gross.any():
            break
        scaling = Scaling.of(np.where(gross.T, np.median(Y, axis=0), Y), weights)
        problem = dataclasses.replace(problem, outputs=replace(problem.outputs, scaling=scaling))
    return problem
