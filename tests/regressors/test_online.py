import numpy as np
import pytest
from numpy.testing import assert_allclose

import lmnet
from kinds import CLASSES, rmse, surface
from lmnet.estimation.data import Problem, Rows
from lmnet.estimation.linear.least_squares import LeastSquares
from lmnet.estimation.linear.local_models import Estimator

LOCAL = [
    lmnet.HilomotRegressor(6),
    lmnet.LolimotRegressor(6),
    lmnet.ClusterRegressor(6),
    lmnet.FractalRegressor(n_models=6, estimation="local"),
    lmnet.LatticeRegressor(3),
]


def hills(X):
    return np.sin(5 * X[:, 0]) * np.cos(4 * X[:, 1])


@pytest.mark.parametrize("model", LOCAL, ids=lambda model: type(model).__name__)
def test_it_equals_batch_local_estimation(model):
    X, y = (np.asarray(part) for part in surface(1500))
    weights = np.append(np.ones(300), np.random.default_rng(0).integers(1, 4, 1200))
    model.fit(X[:300], y[:300])
    for rows in np.split(np.arange(300, 1500), [1, 2, 500]):
        model.partial_fit(X[rows], y[rows], weights[rows])
    terms, validity = np.column_stack([np.ones(len(X)), X]), model.validity(X)
    roots = np.sqrt(validity.T * weights)
    local = np.array(
        [terms @ np.linalg.lstsq(terms * root[:, None], y * root)[0] for root in roots]
    )
    assert rmse((validity * local.T).sum(axis=1), model.predict(X)) < 2e-3 * y.std()
    network = model.network_
    problem = Problem(Rows(X, y[:, None], weights), network.features, network.outputs)
    batch, _ = Estimator(LeastSquares(4, 0.0), "local")(network.members[0].partition, problem)
    assert_allclose(network.members[0].coefficients, batch.coefficients, atol=1e-9)
    centres = (validity.T * weights) @ X / (validity.T @ weights)[:, None]
    assert_allclose(model.rules().filter(like="centre["), centres)


@pytest.mark.parametrize("regressor", CLASSES)
@pytest.mark.parametrize("forgetting", [1.0, 0.99])
def test_a_corner_follows_and_the_far_side_stays(regressor, forgetting):
    rng = np.random.default_rng(0)
    X, corner = rng.random((4000, 2)), 0.25 * rng.random((10_000, 2))
    model = regressor().fit(X, hills(X) + rng.normal(0, 0.02, 4000))
    far = X[(X > 0.6).any(axis=1) & (X.sum(axis=1) > 1)]
    before = model.predict(far)
    model.partial_fit(corner, hills(corner) + 1, forgetting=forgetting)
    assert np.mean(model.predict(corner) - hills(corner)) > (0.85 if forgetting == 1 else 0.98)
    assert np.abs(model.predict(far) - before).max() < 0.01


@pytest.mark.parametrize("regressor", [lmnet.HilomotRegressor, lmnet.LMNRegressor])
def test_nothing_winds_up_at_a_standstill(regressor):
    rng = np.random.default_rng(0)
    X = rng.random((1000, 2))
    model = regressor(4).fit(X, hills(X))
    still = 0.3 + rng.normal(0, 1e-4, (50_000, 2))
    measured = model.predict(still) + rng.normal(0, 0.01, len(still))
    settled = model.partial_fit(still[:25_000], measured[:25_000], forgetting=0.95).predict(X)
    for rows in np.split(np.arange(25_000, 50_000), 500):
        model.partial_fit(still[rows], measured[rows], forgetting=0.95)
    assert np.abs(model.predict(X) - settled).max() < 0.05
    model.partial_fit(still[:1] + 0.002, measured[:1] + 0.03, forgetting=0.95)
    assert np.abs(model.predict(X) - settled).max() < 0.05


def test_forgetting_tracks_a_drifting_slope():
    rng = np.random.default_rng(0)
    model = lmnet.HilomotRegressor(1)
    for slope in (1.0, 2.0, -3.0):
        x = rng.random((500, 1))
        model.partial_fit(x, slope * x[:, 0], forgetting=0.98)
        assert model.gradient(x[:1])[0, 0] == pytest.approx(slope, abs=0.02)


def test_the_domain_grows_but_the_model_does_not(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.random((500, 3))
    model, sizes = lmnet.HilomotRegressor(4).fit(X, hills(X)), []
    for shift in range(2, 42):
        new = rng.random((100, 3)) + shift * np.array([1, 0, 0])
        assert model.partial_fit(new, hills(new)).in_domain(new).all()
        lmnet.save(model, tmp_path / "model.json")
        sizes.append((tmp_path / "model.json").stat().st_size)
    assert model.in_domain(X).mean() > 0.99
    assert sizes[-1] < 1.02 * sizes[25]


def test_a_bad_batch_changes_nothing():
    X, y = surface()
    model = lmnet.HilomotRegressor(3).fit(X, y)
    network = model.network_
    with pytest.raises(ValueError, match="'torque' of y holds NaN"):
        model.partial_fit(X, y.where(y.index != 5))
    with pytest.raises(ValueError, match="forgetting should be"):
        model.partial_fit(X, y, forgetting=0)
    assert model.network_ is network


@pytest.mark.parametrize("regressor", CLASSES)
def test_learning_row_by_row_from_nothing(regressor, tmp_path):
    X, model = np.random.default_rng(0).random((800, 2)), regressor()
    for n in range(300):
        model.partial_fit(X[n : n + 1], hills(X)[n : n + 1])
        if n == 70:
            lmnet.save(model, tmp_path / "model.json")
            model = lmnet.load(tmp_path / "model.json")
    assert model.score(X[300:], hills(X[300:])) > 0.95
    assert model.in_domain(X[300:]).mean() > 0.95
    assert model.record_.pending == []


def test_an_update_to_a_small_refined_model_is_local_and_robust():
    rng = np.random.default_rng(0)
    X, corner = rng.random((100, 2)), 0.2 * rng.random((10_000, 2))
    model = lmnet.LMNRegressor().fit(X, hills(X))
    before = model.predict(1 - corner)
    assert (
        np.abs(model.partial_fit(corner, hills(corner) + 1).predict(1 - corner) - before).max()
        < 0.01
    )
    assert np.abs(model.partial_fit([[0.9, 0.9]], 999.0).predict(1 - corner) - before).max() < 0.5


@pytest.mark.parametrize("regressor", CLASSES)
def test_bands_follow_the_updates(regressor):
    rng = np.random.default_rng(0)
    X = rng.random((6000, 2))
    y = hills(X) + rng.normal(0, np.where(np.arange(6000) < 1000, 0.02, 0.2))
    model = regressor().fit(X[:1000], y[:1000]).partial_fit(X[1000:5000], y[1000:5000])
    lower, upper = model.predict_interval(X[5000:])
    assert np.mean((lower < y[5000:]) & (y[5000:] < upper)) > 0.7
