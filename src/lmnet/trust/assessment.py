"""The error of a way of fitting, measured on rows that it did not see."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from sklearn.base import clone

from lmnet.estimation.data import Rows
from lmnet.estimation.linear.least_squares import LeastSquares, moments
from lmnet.model.arrays import Floats, Ints, require
from lmnet.model.features.scaling import Scaling
from lmnet.trust.record import Assessment

_FOLDS = 5
_ENOUGH_ROWS = 300  # an RMSE over this many rows is good to about 5%, so no more folds are fitted
_JITTER = 0.01  # standard deviations of an input
_NEAR_ROWS = 5000  # among more, close rows are no longer a sign of replicates
MIN_POINTS = 5


def assess(estimator: Any, rows: Rows, names: Sequence[str] | None) -> Assessment:
    """Hold out a fifth of the shuffled rows at a time. Repeats of a point stay together."""
    _, first, point = np.unique(_points(rows), return_index=True, return_inverse=True)
    require(
        len(first) >= MIN_POINTS,
        f"holding rows out takes {MIN_POINTS} distinct points, but there are {len(first)}",
    )
    fold = first.argsort().argsort()[point.ravel()] % _FOLDS
    squares, covered, weight = np.zeros((2, rows.Y.shape[1])), np.zeros(rows.Y.shape[1]), 0.0
    n_folds = min(int(np.searchsorted(np.bincount(fold).cumsum(), _ENOUGH_ROWS)) + 1, _FOLDS)
    template = clone(estimator).set_params(verbose=False)
    if template.time_limit:
        template.time_limit /= n_folds
    for k in range(n_folds):
        train, test = rows.take(np.flatnonzero(fold != k)), rows.take(np.flatnonzero(fold == k))
        X = pd.DataFrame(train.X, columns=list(names)) if names else train.X
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            copy = clone(template).fit(X, train.Y, train.weights)
        predictions = np.array([copy.predict(test.X), linear_prediction(train, test.X)])
        squares += test.weights @ np.square(predictions - test.Y)
        lower, upper = copy.predict_interval(test.X, level=0.9)
        covered += test.weights @ ((lower <= test.Y) & (upper >= test.Y))
        weight += test.weights.sum()
    rmse, linear_rmse = np.sqrt(squares / weight).tolist()
    deviations = rows.Y - np.average(rows.Y, axis=0, weights=rows.weights)
    spread = np.sqrt(np.average(np.square(deviations), axis=0, weights=rows.weights))
    return Assessment(
        int(np.count_nonzero(fold < n_folds)),
        tuple(rmse),
        tuple(linear_rmse),
        tuple(spread.tolist()),
        tuple((covered / weight).tolist()),
    )


def _points(rows: Rows) -> Ints:
    """A label for each row that its replicates share. Set points jitter, so they may differ."""
    distinct, exact = np.unique(rows.X, axis=0, return_inverse=True)
    if not MIN_POINTS <= len(distinct) <= _NEAR_ROWS:
        return exact.ravel()
    u = Scaling.of(distinct, np.ones(len(distinct))).apply(distinct).T
    distances, near = KDTree(u).query(u, 5, distance_upper_bound=_JITTER * np.sqrt(u.shape[1]))
    own, _ = is_near = np.nonzero(np.isfinite(distances))
    _, label = connected_components(coo_array((np.ones(len(own)), (own, near[is_near]))))
    is_dense = np.bincount(label).max() > len(distinct) / (2 * _FOLDS)
    return (exact if is_dense else label[exact]).ravel()


def linear_prediction(train: Rows, X: Floats) -> Floats:
    inputs, outputs = Scaling.of(train.X, train.weights), Scaling.of(train.Y, train.weights)
    columns = np.vstack([np.ones(len(train.X)), inputs.apply(train.X), outputs.apply(train.Y)])
    coefficients = LeastSquares(1 + len(inputs), 0.0).solve(
        moments(columns, train.weights[None])[0]
    )
    return outputs.undo(coefficients[:, :1] + coefficients[:, 1:] @ inputs.apply(X))
