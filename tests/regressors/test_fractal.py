import numpy as np
import pytest
from numpy.testing import assert_allclose

from kinds import rmse, surface
from lmnet import FractalRegressor


def wave(x):
    return np.sin(10 * np.pi * np.sin(np.pi * x[:, 0] ** 3) * (x[:, 0] + 0.5))


X = np.random.default_rng(0).uniform(-0.5, 0.5, (1000, 1))
X_NEW = np.linspace(X.min(), X.max(), 5000)[:, None]
LINE = np.linspace(0, 1, 601)[:, None]


def test_the_papers_example():
    model = FractalRegressor(tolerance=0.1, min_size=0.026).fit(X, wave(X))
    errors = np.abs(model.predict(X_NEW) - wave(X_NEW))
    lower, upper = model.predict_band(X_NEW)
    assert errors.max() < 0.11
    assert errors.mean() < 0.01
    assert model.n_models_ <= 30
    assert np.mean((lower <= wave(X_NEW)) & (wave(X_NEW) <= upper)) > 0.98
    assert np.abs(model.predict(X) - wave(X)).max() <= 0.1
    assert model.stopped_ == "every unit is within the tolerance"


@pytest.mark.parametrize("select", ["worst", "siblings", "all", "random"])
@pytest.mark.parametrize(
    "options", [{}, {"estimation": "hybrid"}, {"hard_limits": True}, {"n_children": 3}]
)
def test_each_way_meets_the_tolerance(select, options):
    model = FractalRegressor(0.1, select=select, **options).fit(X, wave(X))
    assert np.abs(model.predict(X) - wave(X)).max() <= 0.1
    if select == "worst":
        assert set(np.diff(model.history_["n_models"])) == {model.n_children - 1}
    elif select != "random":
        assert np.diff(model.history_["n_models"]).max() > model.n_children - 1


@pytest.mark.parametrize("p", [2, 3, 5])
def test_children_are_cos2_bumps_a_radius_apart(p):
    model = FractalRegressor(n_models=p, n_children=p).fit(LINE, LINE[:, 0] ** 2)
    distances = (LINE - np.arange(1, p + 1) / (p + 1)) * (p + 1)
    bumps = np.where(np.abs(distances) < 1, np.cos(np.pi / 2 * distances) ** 2, 0) + 1e-300
    assert_allclose(
        model.validity(LINE)[1:-1], (bumps / bumps.sum(axis=1, keepdims=True))[1:-1], atol=1e-9
    )


def test_a_step_stops_at_min_size():
    model = FractalRegressor(0.01, min_size=0.1).fit(LINE, np.sign(LINE[:, 0] - 0.43))
    assert (model.validity(LINE) > 0).mean(axis=0).min() > 0.1 - 2 / 600
    assert "at min_size" in model.stopped_


def test_noise_is_not_chased():
    y = np.sin(6 * X[:, 0]) + np.random.default_rng(1).normal(0, 0.2, len(X))
    model = FractalRegressor(0.001, min_size=1e-4).fit(X, y)
    assert model.n_models_ < 12
    assert rmse(np.sin(6 * X_NEW[:, 0]), model.predict(X_NEW)) < 0.06
    assert "noise" in model.stopped_


def test_units_that_lack_data_are_named():
    sparse = np.vstack([X[X[:, 0] < 0.2], [[0.3], [0.38], [0.42], [0.46], [0.5]]])
    model = FractalRegressor(0.001).fit(sparse, wave(sparse))
    assert model.rules()["centre[x0]"][model.lacks_data_].max() > 0.3
    assert "lacks data" in str(model.rules())


@pytest.mark.parametrize("axis", ["gain", "weights"])
def test_splits_find_the_input_that_matters(axis):
    inputs = np.random.default_rng(0).random((1000, 3))
    model = FractalRegressor(0.01, axis=axis).fit(inputs, np.exp(3 * inputs[:, 1]))
    assert model.relevance_["premise"]["x1"] > 0.95


def test_all_axes_at_once():
    assert FractalRegressor(axis="all").fit(*surface()).history_["n_models"][1] == 8


def test_hard_limits_hold_far_outside():
    model = FractalRegressor(0.1, hard_limits=True).fit(X, wave(X))
    assert np.abs(model.predict(100 * X_NEW)).max() <= np.abs(wave(X)).max() + 1e-12


def test_a_tolerance_for_each_output():
    Y = np.column_stack([wave(X), 1000 * X[:, 0] ** 4])
    model = FractalRegressor([0.3, 0.05]).fit(X, Y)
    assert (np.abs(model.predict(X) - Y).max(axis=0) <= [0.3, 0.05]).all()
    lower, upper = model.predict_band(X)
    assert ((lower - 1e-9 <= Y) & (upper + 1e-9 >= Y)).all()
    with pytest.raises(ValueError, match="3 entries, but there are 2"):
        FractalRegressor([1, 2, 3]).fit(X, Y)


def test_recall_visits_only_the_active_units():
    partition = FractalRegressor(n_models=60).fit(X, wave(X)).network_.members[0].partition
    validity = partition.validity(np.linspace(-2, 2, 100)[None])
    assert validity.nnz == np.count_nonzero(validity.toarray()) < 0.2 * 60 * 100
