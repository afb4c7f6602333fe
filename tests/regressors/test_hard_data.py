"""Awkward data just works, and bad data gets an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from kinds import CLASSES, rmse, surface, truth

pytestmark = pytest.mark.parametrize("regressor", CLASSES)
X, y = surface(200)


def test_constant_and_collinear_columns(regressor):
    def widened(X):
        return X.assign(fixed=0.1, zero=0.0, twin=2 * X["speed"] + 1)

    X_new, _ = surface(seed=1)
    model = regressor().fit(widened(X), y)
    assert rmse(truth(X_new), model.predict(widened(X_new))) < 0.2 * y.std()
    assert_allclose(
        model.predict(widened(X).assign(fixed=5.0)), model.predict(widened(X)), atol=1e-6
    )


def test_a_plane_is_recovered(regressor):
    model = regressor().fit(X, X @ [0.01, -3.0, 2.0] + 7)
    assert_allclose(model.gradient(X), np.tile([0.01, -3.0, 2.0], (len(X), 1)), rtol=1e-4)


def test_a_constant_target(regressor):
    assert_allclose(regressor().fit(X, np.full(len(X), 0.3)).predict(X * 2), 0.3)


def test_a_grid_with_repeats(regressor):
    grid = np.repeat(np.array(np.meshgrid(range(12), range(3)), float).reshape(2, -1).T, 5, axis=0)
    target = np.abs(grid[:, 0] - 5) * (1 + grid[:, 1])
    assert rmse(target, regressor().fit(grid, target).predict(grid)) < 0.2 * target.std()


def test_a_skewed_input(regressor):
    x = np.random.default_rng(0).lognormal(0, 2, (500, 1))
    assert regressor().fit(x, np.log(x[:, 0])).score(x, np.log(x[:, 0])) > 0.85


@pytest.mark.parametrize("n_rows", [1, 2, 3, 5])
def test_very_few_rows(regressor, n_rows):
    model = regressor().fit(X[:n_rows], y[:n_rows])
    assert np.abs(model.predict(X[:n_rows]) - y[:n_rows]).max() <= np.ptp(y[:n_rows]) + 1e-9
    assert np.isfinite(model.predict(X)).all()


@given(
    n_rows=st.integers(1, 60),
    levels=st.lists(st.integers(1, 30), min_size=1, max_size=4),
    exponent=st.integers(-100, 100),
)
def test_any_small_table_fits(regressor, n_rows, levels, exponent):
    rng = np.random.default_rng(n_rows)
    table = rng.integers(0, levels, (n_rows, len(levels))) * 10.0**exponent
    target = rng.integers(0, 3, n_rows) + np.sin(table[:, 0] / 10.0**exponent)
    assert rmse(target, regressor().fit(table, target).predict(table)) <= 1.1 * target.std() + 1e-9


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_gaps_name_their_column(regressor, value, word):
    broken = X.copy()
    broken.loc[7, "load"] = value
    with pytest.raises(ValueError, match=f"column 'load' of X holds {word}, first in row 7"):
        regressor().fit(broken, y)
    with pytest.raises(ValueError, match=f"column 'torque' of y holds {word}"):
        regressor().fit(X, y.where(y.index != 3, value))
    with pytest.raises(ValueError, match=f"column 'load' of X holds {word}"):
        regressor().fit(X, y).predict(broken.to_numpy())


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (X.assign(gear="third"), "column 'gear' of X is not numeric"),
        (X.assign(at=pd.Timestamp("2020-01-01")), "column 'at' of X is not numeric"),
        (X.assign(load=pd.array([None] * len(X), dtype="Float64")), "'load' of X holds NaN"),
        (X.assign(load=1e300), "column 'load' of X holds 1e\\+300"),
        (X[["load", "load"]], "several columns named 'load'"),
        (X[:50], "X has 50 rows, but y has 200"),
        (np.zeros((200, 1001)), "limit is 1,000"),
    ],
)
def test_bad_tables(regressor, inputs, message):
    with pytest.raises(ValueError, match=message):
        regressor().fit(inputs, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"degree": 1.5}, "degree should be a whole number"),
        ({"premise": ["sped"]}, "did you mean 'speed'"),
        ({"premise": []}, "at least one input"),
        ({"consequent": [3]}, "no input 3"),
        ({"consequent": [0, "speed"]}, "twice"),
    ],
)
def test_bad_options(regressor, options, message):
    with pytest.raises(ValueError, match=message):
        regressor(**options).fit(X, y)


def test_too_many_terms_are_refused(regressor):
    with pytest.raises(ValueError, match="limit is 2,000"):
        regressor(degree=5).fit(np.eye(200, 50), y)


def test_a_failed_fit_keeps_the_model(regressor):
    model = regressor().fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match="negative in row 0"):
        model.fit(X[["load"]], y, -np.ones(len(X)))
    assert_allclose(model.predict(X), before)


def test_a_rounded_copy_of_an_input_changes_nothing(regressor):
    plain = regressor().fit(X, y)
    model = regressor().fit(X.assign(fixed=1.0, fahrenheit=(1.8 * X["T [K]"] - 459.67).round(2)), y)
    assert_allclose(model.predict(X.assign(fixed=1.0, fahrenheit=0.0)), plain.predict(X), rtol=1e-6)
    assert "Not used" in model.summary()


def test_a_small_difference_that_matters_is_kept(regressor):
    pressures = np.column_stack([X["speed"], X["speed"] - X["load"]])
    assert regressor().fit(pressures, X["load"] ** 2).score(pressures, X["load"] ** 2) > 0.9


def test_large_weights_are_no_licence_to_overfit(regressor):
    heavy = regressor().fit(X, y, np.full(len(X), 2500.0))
    assert heavy.n_models_ == regressor().fit(X, y).n_models_


def test_the_grossest_error_is_a_suspect(regressor):
    worst = regressor().fit(X, y.mask(y.index == 99, 1e5)).suspects_.iloc[0]
    assert (worst["row"], worst["column"], worst["measured"]) == (99, "torque", 1e5)


def test_other_names_and_units_are_refused(regressor):
    measured = X.copy()
    measured.attrs["units"] = {"speed": "rpm"}
    model = regressor().fit(measured, y)
    with pytest.raises(ValueError, match="column 'torque' is not in y"):
        model.partial_fit(X, y.rename("pressure"))
    measured.attrs["units"] = {"speed": "rad/s"}
    with pytest.raises(ValueError, match="'speed' is in rad/s, but the model has it in rpm"):
        model.predict(measured)
