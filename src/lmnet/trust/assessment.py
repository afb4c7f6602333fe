"""The error of a way of fitting, measured on rows that it did not see."""

import math
import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from lmnet.arguments.measurements import Measurements
from lmnet.estimation.data import Rows
from lmnet.estimation.linear.least_squares import LeastSquares, moments
from lmnet.model.arrays import Flags, Floats, Ints, require
from lmnet.model.features.scaling import Scaling
from lmnet.selection.splitter import N_FOLDS, SPLIT_ROWS, Folds, by_distance, by_groups
from lmnet.trust.record import Assessment

_ENOUGH_GROUPS = 300  # an RMSE over this many is good to about 5%, so no more folds are fitted


def assess(estimator: Any, given: Measurements, is_sound: Flags) -> Assessment:
    """Hold out one fold at a time. Only the rows that are sound count in the errors."""
    rows, folds = given.rows, folds_of(given)
    least = N_FOLDS if given.groups is None else 2
    message = f"holding rows out takes {least} distinct points, but there are {folds.n_groups}"
    require(folds.n_groups >= least, message)
    parts = folds.parts[: math.ceil(N_FOLDS * _ENOUGH_GROUPS / folds.n_groups)]
    template = clone(estimator).set_params(verbose=False)
    if template.time_limit:
        template.time_limit /= len(parts)
    sums, n_rows = np.zeros((4, rows.Y.shape[1])), 0
    for held in parts:
        network = fitted_without(template, given, held).network_
        test = rows.take(held[is_sound[held]])
        if len(test.X) == 0:
            continue
        linear = linear_prediction(rows.take(np.setdiff1d(np.flatnonzero(is_sound), held)), test.X)
        errors = np.array([network.predict(test.X), linear]) - test.Y
        is_covered = np.abs(errors[0]) <= network.std(test.X) * network.band.multiples(0.9)
        sums += test.weights @ np.array([*np.square(errors), is_covered, np.ones_like(test.Y)])
        n_rows += len(test.X)
    mse, linear_mse, coverage = sums[:3] / sums[3]
    sound = rows.take(np.flatnonzero(is_sound))
    deviations = sound.Y - np.average(sound.Y, axis=0, weights=sound.weights)
    variance = np.average(np.square(deviations), axis=0, weights=sound.weights)
    rmse, linear_rmse, std = map(tuple, np.sqrt([mse, linear_mse, variance]).tolist())
    n_gross = int((~is_sound).sum())
    return Assessment(n_rows, rmse, linear_rmse, std, tuple(coverage.tolist()), n_gross)


def folds_of(given: Measurements) -> Folds:
    """For the first rows: by the user's groups, or else by distance."""
    if given.groups is not None:
        return by_groups(given.groups[:SPLIT_ROWS])
    X, _, weights = given.rows.take(slice(SPLIT_ROWS))
    return by_distance(Scaling.of(X, weights).apply(X).T)


def fitted_without(estimator: Any, given: Measurements, held: Ints) -> Any:
    """A copy of any regressor, fitted to all but some rows."""
    kept = np.delete(np.arange(len(given.rows.X)), held)
    rows, options = given.rows.take(kept), dict[str, Any]()
    if has_fit_parameter(estimator, "sample_weight"):
        options["sample_weight"] = rows.weights
    if given.groups is not None and has_fit_parameter(estimator, "groups"):
        options["groups"] = given.groups[kept] if len(np.unique(given.groups[kept])) > 1 else None
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return clone(estimator).fit(*given.framed(rows), **options)


def linear_prediction(train: Rows, X: Floats) -> Floats:
    """The outputs (rows, outputs) at X of one linear model."""
    inputs, outputs = Scaling.of(train.X, train.weights), Scaling.of(train.Y, train.weights)
    columns = np.vstack([np.ones(len(train.X)), inputs.apply(train.X), outputs.apply(train.Y)])
    sums = moments(columns, train.weights[None])[0]
    coefficients = LeastSquares(1 + len(inputs), 0.0).solve(sums)
    return outputs.undo(coefficients[:, :1] + coefficients[:, 1:] @ inputs.apply(X))
