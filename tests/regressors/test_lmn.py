import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression

import lmnet
from kinds import differences, rmse, surface, truth
from lmnet import LMNRegressor
from lmnet.runtime.progress import INTERRUPTION
from rule_reader import predict_from_rules

X_TEST, Y_TEST = make_friedman1(2000, 25, random_state=9)


def friedman(n_rows, noise, n_inputs=5):
    return make_friedman1(n_rows, n_inputs, noise=noise, random_state=0)


def error(model):
    return rmse(Y_TEST, model.predict(X_TEST[:, : model.n_features_in_]))


def test_friedman():
    assert error(LMNRegressor().fit(*friedman(2000, 0.1))) < 0.035


@pytest.mark.parametrize(("n_inputs", "slope"), [(1, 1), (5, 1), (15, 1), (5, 0)])
def test_thirty_rows_are_no_worse_than_a_linear_model(n_inputs, slope):
    ratios = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(1000, n_inputs))
        y = slope * X @ rng.normal(size=n_inputs) + 0.5 * rng.normal(size=1000)
        own, linear = (
            m.fit(X[:30], y[:30]).predict(X) for m in (LMNRegressor(), LinearRegression())
        )
        ratios.append(rmse(y, own) / rmse(y, linear))
    assert np.median(ratios) < 1.05
    assert max(ratios) < 1.4


@pytest.mark.parametrize("size", [10, 1e6])
def test_gross_errors_in_the_target(size):
    X, y = friedman(1000, 0.3)
    y[:10] += size
    model = LMNRegressor().fit(X, y)
    assert error(model) < 0.12
    assert set(model.suspects_["row"][:10]) == set(range(10))


def test_gross_errors_in_an_input():
    X, y = friedman(1000, 0.3)
    X[:3, 0] = 1000
    model = LMNRegressor().fit(X, y)
    assert error(model) < 0.12
    assert model.relevance_["total"].max() < 0.4
    assert model.suspects_[["row", "column"]][:3].sort_values("row").to_numpy().tolist() == [
        [k, "x0"] for k in range(3)
    ]


@pytest.mark.parametrize("n_rows", [8, 10, 12])
def test_a_clean_curve_of_a_few_points(n_rows):
    x = np.linspace(0, 1, n_rows)[:, None]
    assert (
        np.abs(LMNRegressor().fit(x, np.sin(3 * x[:, 0])).predict(x) - np.sin(3 * x[:, 0])).max()
        < 0.05
    )


def test_a_narrow_peak_is_not_an_outlier():
    X = np.random.default_rng(0).random((2000, 2))
    y = np.exp(-200 * np.square(X - 0.6).sum(axis=1))
    assert LMNRegressor(max_models=20).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.99


def test_irrelevant_inputs():
    model = LMNRegressor().fit(*friedman(1000, 0.3, n_inputs=25))
    assert error(model) < 0.16
    assert model.relevance_["total"][5:].sum() < 0.05


def test_a_skewed_input_is_warped_only_where_that_helps():
    X, _ = surface(600)
    X["load"] = np.random.default_rng(0).lognormal(0, 2, 600)
    noise = np.random.default_rng(1).normal(0, 0.1, 600)
    assert "warp" not in LMNRegressor().fit(X, 3 * X["load"] + noise).summary()

    y = np.log(X["load"]) + np.sin(X["speed"] / 500)
    model = LMNRegressor().fit(X[:400], (y + noise)[:400])
    assert rmse(y[400:], model.predict(X[400:])) < 0.1
    assert "warp(load) = asinh(" in str(model.rules())
    assert_allclose(predict_from_rules(model.rules(), X), model.predict(X), atol=1e-8)
    far = X[X["load"] > 1]
    assert_allclose(model.gradient(far), differences(model.predict, far), rtol=1e-4, atol=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_no_wild_swings(seed):
    rng = np.random.default_rng(seed)
    x = rng.random((25, 1))
    y = np.sin(5 * x[:, 0]) + rng.normal(0, 0.03, 25)
    around = np.linspace(-0.1, 1.1, 500)[:, None]
    assert np.abs(LMNRegressor().fit(x, y).predict(around)).max() < 1.7


def test_a_committee_is_better_and_does_not_depend_on_threads():
    X, y = friedman(150, 0.5)
    serial, threaded = (LMNRegressor(n_members=4, n_jobs=n).fit(X, y) for n in (1, 2))
    assert_array_equal(serial.predict(X), threaded.predict(X))
    assert len(serial.network_.members) == 4
    singles = [error(LMNRegressor(n_members=1, random_state=seed).fit(X, y)) for seed in range(4)]
    assert error(serial) < np.mean(singles)


def test_locality_makes_the_coefficients_slopes():
    X, y = surface(800, noise=1.0)
    free, local = LMNRegressor().fit(X, y), LMNRegressor(locality=0.3).fit(X, y)
    assert "not local slopes" in free.summary()
    assert "not local slopes" in str(free.rules())
    assert "not local slopes" not in local.summary()
    rules = local.rules()
    assert rules["activation"].median() > 0.9
    assert np.median(np.abs(rules["coef[load]"] / rules["slope[load]"] - 1)) < 0.15
    assert_allclose(
        rules.filter(like="slope["), local.gradient(rules.filter(like="centre[").to_numpy())
    )
    assert rmse(truth(X), local.predict(X)) < 1.0


def test_limits_bound_the_fit():
    X, y = friedman(2000, 0.01)
    assert LMNRegressor(max_models=5).fit(X, y).n_models_ <= 5
    assert LMNRegressor(7).fit(X, y).n_models_ == 7
    hurried = LMNRegressor(time_limit=1e-9, n_members=3, degree=1).fit(X, y)
    assert "time_limit" in hurried.stopped_
    assert_allclose(hurried.predict(X), LinearRegression().fit(X, y).predict(X), atol=0.05)


@pytest.mark.parametrize("regressor", [LMNRegressor, lmnet.HilomotRegressor])
def test_an_interruption_keeps_the_best_so_far(regressor):
    event = threading.Event()
    event.set()
    token = INTERRUPTION.set(event)
    try:
        model = regressor().fit(*surface())
    finally:
        INTERRUPTION.reset(token)
    assert (model.n_models_, model.stopped_) == (1, "it was interrupted")


@pytest.mark.parametrize("noise", [0.0, 0.05])
@pytest.mark.parametrize(
    ("n_inputs", "n_rows", "wave"),
    [
        (1, 100, lambda X: np.sin(40 * X[:, 0])),
        (2, 300, lambda X: np.sin(12 * X[:, 0]) * np.sin(11 * X[:, 1])),
    ],
)
def test_a_ripple_is_not_taken_for_noise(n_inputs, n_rows, wave, noise):
    rng = np.random.default_rng(0)
    X, unseen = rng.random((n_rows, n_inputs)), rng.uniform(0.05, 0.95, (500, n_inputs))
    model = LMNRegressor(max_models=40).fit(X, wave(X) + rng.normal(0, noise, n_rows))
    assert np.std(model.predict(unseen) - wave(unseen)) < 0.08


def test_an_output_that_is_fitted_exactly_does_not_starve_another():
    def both(X):
        return np.column_stack([np.tanh(8 * X[:, 0] - 4) + X[:, 1], X[:, 0] ** 2])

    X, unseen = lmnet.space_filling([(0, 1)] * 2, 60), np.random.default_rng(0).random((500, 2))
    assert np.abs(LMNRegressor().fit(X, both(X)).predict(unseen) - both(unseen)).max() < 0.003
