"""Bands, domain, relevance and suspect rows, which every regressor gets from one mechanism."""

import numpy as np
import pytest

import lmnet
from kinds import CLASSES, surface

each_class = pytest.mark.parametrize("regressor", CLASSES)
LINEAR = lmnet.HilomotRegressor(1)


def widths(model, X, level=0.9):
    lower, upper = model.predict_interval(np.array(X, dtype=float), level)
    return upper - lower


@each_class
@pytest.mark.parametrize("bend", [0, 1])
def test_bands_follow_the_noise(regressor, bend):
    rng = np.random.default_rng(0)
    X = rng.random((6000, 2))
    y = X[:, 1] + bend * np.sin(5 * X[:, 0]) + rng.normal(0, 0.05 + 0.3 * X[:, 0])
    model = regressor().fit(X[:1500], y[:1500])
    lower, upper = model.predict_interval(X[1500:])
    inside, is_noisy = (lower < y[1500:]) & (y[1500:] < upper), X[1500:, 0] > 0.5
    assert 0.86 < inside[is_noisy].mean() < 0.94
    assert 0.85 < inside[~is_noisy].mean() < 0.96
    quiet, noisy = widths(model, [[0.1, 0.5], [0.9, 0.5]])
    assert noisy > 2.5 * quiet


@each_class
def test_a_hole_is_noticed_and_widens_the_band(regressor):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (3000, 2))
    radius = np.linalg.norm(X, axis=1)
    train, test = X[radius > 0.5][:1000], X[radius > 0.5][1000:]
    model = regressor().fit(train, np.sin(2 * train[:, 0]) + rng.normal(0, 0.05, 1000))
    assert model.in_domain(test).mean() > 0.95
    assert model.in_domain(X[radius < 0.35]).mean() < 0.05
    assert widths(model, [[0, 0]])[0] > 1.2 * np.median(widths(model, test))


@pytest.mark.parametrize(("n_inputs", "n_hollow"), [(1, 1), (3, 3), (4, 4), (3, 2), (8, 2)])
def test_holes_in_more_inputs(n_inputs, n_hollow):
    X = np.random.default_rng(0).uniform(-1, 1, (20_000, n_inputs))
    radius = np.linalg.norm(X[:, :n_hollow], axis=1)
    train, test = np.split(X[radius > 0.7], [3000])
    model = LINEAR.fit(train, train.sum(axis=1))
    assert model.in_domain(train).mean() > 0.995
    assert model.in_domain(test).mean() > 0.95
    assert model.in_domain(X[radius < 0.35]).mean() < 0.05


def test_the_domain_follows_correlations_and_constants():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(500, 1)) + rng.normal(0, 0.02, (500, 2)), np.ones(500)])
    assert LINEAR.fit(X, X[:, 0]).in_domain(
        np.array([[1.0, 1, 1], [1, 0.5, 1], [1, 1, 2]])
    ).tolist() == [True, False, False]


def test_three_rows_do_not_claim_a_narrow_band():
    covered = []
    for seed in range(200):
        x, y = np.random.default_rng(seed).normal(size=(2, 50))
        lower, upper = LINEAR.fit(x[:3, None], y[:3]).predict_interval(x[3:, None], 0.95)
        covered.append(np.mean((lower < y[3:]) & (y[3:] < upper)))
    assert np.mean(covered) > 0.93


def test_higher_levels_are_wider():
    model = LINEAR.fit(*surface(40))
    found = [widths(model, surface(1)[0], level)[0] for level in (0.01, 0.5, 0.9, 0.99, 0.9999)]
    assert (np.diff(found) > 0).all()
    with pytest.raises(ValueError, match="level should be a number above 0 and below 1"):
        model.predict_interval(surface(1)[0], 90)


def test_relevance_tells_premise_from_consequent():
    X = np.random.default_rng(0).uniform(-1, 1, (1000, 3))
    relevance = lmnet.HilomotRegressor(2).fit(X, np.sign(X[:, 0]) * X[:, 1]).relevance_
    assert relevance["premise"].idxmax() == "x0"
    assert relevance["consequent"].idxmax() == "x1"
    assert relevance.loc["x2"].max() < 0.05
    assert relevance.sum().to_numpy() == pytest.approx(1)


@each_class
def test_suspect_rows(regressor):
    X, y = surface(1000, noise=1.0)
    X.index += 100
    assert len(regressor().fit(X, y).suspects_) <= 3
    y[[5, 300]] += [25, -25]
    model = regressor().fit(X, y)
    worst = model.suspects_[:2].sort_values("row")
    assert worst[["row", "label"]].to_numpy().tolist() == [[5, 105], [300, 400]]
    assert (np.sign([25, -25]) * (worst["measured"] - worst["expected"]) > 15).all()
    assert "row 105: torque is" in model.summary()


def test_suspects_past_the_calibration_sample():
    X = np.random.default_rng(0).random((30_000, 1))
    y = X[:, 0] + np.random.default_rng(1).normal(0, 0.01, 30_000)
    y[::3000] += 0.1
    assert sorted(LINEAR.fit(X, y).suspects_["row"]) == list(range(0, 30_000, 3000))


def test_the_gaps_of_a_replicated_grid_are_no_holes():
    grid = np.array(np.meshgrid(*[np.linspace(0, 1, 7)] * 3)).reshape(3, -1).T.repeat(5, axis=0)
    model = LINEAR.fit(grid, np.random.default_rng(0).normal(grid.sum(axis=1)))
    assert model.in_domain(np.random.default_rng(1).random((1000, 3))).mean() > 0.95


def test_jittered_replicates_are_held_out_together():
    rng = np.random.default_rng(0)
    X = rng.normal(rng.random((30, 2)).repeat(10, axis=0), 1e-3)
    y = rng.normal(size=30).repeat(10)
    assert lmnet.HilomotRegressor(25).fit(X, y).assess(X, y).rmse[0] > 0.8 * y.std()


def test_one_typing_error_does_not_decide_the_held_out_error():
    X, y = surface(200)
    typed = y.where(y.index != 7, 10 * y)
    clean, found = (lmnet.LMNRegressor(3).fit(X, own).assess(X, own) for own in (y, typed))
    assert (clean.n_gross, found.n_gross) == (0, 1)
    assert found.rmse[0] < 1.5 * clean.rmse[0]
