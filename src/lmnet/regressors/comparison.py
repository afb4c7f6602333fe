"""Several ways of fitting, side by side on the same held-out rows."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lmnet.arguments import tables
from lmnet.arguments.measurements import Measurements
from lmnet.model.arrays import require
from lmnet.model.lowering.graphs import count_numbers
from lmnet.regressors.base import NetworkRegressor
from lmnet.trust.assessment import fitted_without, folds_of


def compare(
    models: Mapping[str, Any], X: Any, y: Any, *, groups: Any = None, random_state: Any = 0
) -> pd.DataFrame:
    """Each model's error on the same hold-outs, with its size and time.

    Parameters
    ----------
    models : dict of regressors by name
        Any of scikit-learn's will do too. Copies are fitted, and these stay as they are.
    X, y, groups
        As in `fit`.

    Returns
    -------
    DataFrame
        A row for each model, or for each model and output. `rmse` and its `standard_error` are in
        the output's unit. `n_models`, the count of `numbers` in the exported tables, and the
        `seconds` of one fit are means over the hold-outs.
    """
    require(isinstance(models, Mapping) and models, "models should be a dict of regressors by name")
    x_table, y_table = tables.read_inputs(X), tables.read_targets(y)
    given = Measurements.of(x_table, y_table, None, random_state, groups)
    rows, folds = given.rows, folds_of(given)
    require(folds.n_groups > 1, "holding rows out takes at least 2 distinct points")
    table, weights = {}, rows.weights[: len(folds.group)]
    for name, model in models.items():
        require(hasattr(model, "fit"), f"models['{name}'] should be a regressor, but is {model!r}")
        squares, sizes = np.zeros((len(weights), rows.Y.shape[1])), []
        for held in folds.parts:
            start = time.perf_counter()
            fitted = fitted_without(model, given, held)
            sizes.append([*_size(fitted), time.perf_counter() - start])
            predicted = fitted.predict(given.framed(rows.take(held))[0])
            squares[held] = np.square(np.reshape(predicted, (len(held), -1)) - rows.Y[held])
        for output, column in zip(given.y.names, squares.T, strict=True):
            mse = np.average(column, weights=weights)
            # The rows of a group are not independent, so each group counts as one.
            by_group = np.bincount(folds.group, weights * (column - mse))
            scatter = np.linalg.norm(by_group) / weights.sum()
            rmse = np.sqrt(mse)
            table[name, output] = rmse, scatter / (2 * rmse + 1e-300), *np.mean(sizes, axis=0)
    index = pd.MultiIndex.from_tuples(table, names=["model", "output"])
    columns = ["rmse", "standard_error", "n_models", "numbers", "seconds"]
    frame = pd.DataFrame(list(table.values()), index, columns)
    frame = frame.droplevel("output") if len(given.y.names) == 1 else frame
    frame.attrs["held_out"] = folds.describe()
    return frame


def _size(model: Any) -> tuple[float, float]:
    if not isinstance(model, NetworkRegressor):
        return np.nan, np.nan
    return model.n_models_, count_numbers(model.network_) or np.nan
