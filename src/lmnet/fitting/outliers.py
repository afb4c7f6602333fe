"""Telling gross errors from features of the function."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from lmnet.fitting.data import Data
from lmnet.model.arrays import Floats

_GROSS = 5.0  # standard deviations of the residuals, overall and among the row's neighbours
_LEAST_GROSS = 0.1  # of the target's standard deviation; a smaller error does little harm
_REMOTE = 15.0  # standard deviations of an input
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
