"""The error of a way of fitting, measured on rows that it did not see."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from lmnet.estimation.data import Rows
from lmnet.estimation.linear.least_squares import LeastSquares, moments
from lmnet.model.arrays import Floats, require
from lmnet.model.features.scaling import Scaling
from lmnet.selection.splitter import N_FOLDS, by_repeats
from lmnet.trust.record import Assessment

_ENOUGH_ROWS = 300  # an RMSE over this many rows is good to about 5%, so no more folds are fitted


def assess(estimator: Any, rows: Rows, names: Sequence[str] | None) -> Assessment:
    """Hold out a fifth of the shuffled rows at a time. Repeats of a point stay together."""
    folds = by_repeats(rows.X)
    require(
        folds.n_groups >= N_FOLDS,
        f"holding rows out takes {N_FOLDS} distinct points, but there are {folds.n_groups}",
    )
    held_out = [folds.held_out(fold) for fold in range(N_FOLDS)]
    held_out = held_out[: np.searchsorted(np.sum(held_out, axis=1).cumsum(), _ENOUGH_ROWS) + 1]
    squares, covered, weight = np.zeros((2, rows.Y.shape[1])), np.zeros(rows.Y.shape[1]), 0.0
    template = clone(estimator).set_params(verbose=False)
    if template.time_limit:
        template.time_limit /= len(held_out)
    for is_held in held_out:
        train, test = rows.take(np.flatnonzero(~is_held)), rows.take(np.flatnonzero(is_held))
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
        int(np.sum(held_out)),
        tuple(rmse),
        tuple(linear_rmse),
        tuple(spread.tolist()),
        tuple((covered / weight).tolist()),
    )


def linear_prediction(train: Rows, X: Floats) -> Floats:
    inputs, outputs = Scaling.of(train.X, train.weights), Scaling.of(train.Y, train.weights)
    columns = np.vstack([np.ones(len(train.X)), inputs.apply(train.X), outputs.apply(train.Y)])
    coefficients = LeastSquares(1 + len(inputs), 0.0).solve(
        moments(columns, train.weights[None])[0]
    )
    return outputs.undo(coefficients[:, :1] + coefficients[:, 1:] @ inputs.apply(X))
