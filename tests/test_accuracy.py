"""The two defaults on seeded problems. A test fails if an error or a coverage gets clearly worse.

An error is a geometric mean over a few draws. When a change lowers one, lower its entry here.
"""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import gmean

import lmnet
from kinds import rmse
from plants import hammerstein, linear, noisy, nrmse, steps, two_by_two

SLACK = 1.35


def friedman(X):
    return 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + X[:, 3:5] @ [10, 5]


def ridge(X):
    return np.abs(X[:, :3].sum(axis=1) - 1.5)


def bump(X):
    return np.exp(-8 * np.square(X - 0.5).sum(axis=1))


# The function, inputs, rows, noise, and the RMSE against the function that was measured.
STATIC = {
    "smooth": (friedman, 5, 400, 0.1, 0.031),
    "few noisy rows": (friedman, 5, 80, 1.0, 0.94),
    "useless inputs": (ridge, 12, 200, 0.1, 0.051),
    "nearly exact": (bump, 2, 200, 0.001, 0.00056),
    "a plane in noise": (lambda X: X[:, 0] - X[:, 1], 8, 50, 0.3, 0.117),
}


def tank(u):
    levels = [1.0]
    for inflow in u[:-1]:
        levels.append(levels[-1] + 0.2 * (1 + 0.8 * inflow - np.sqrt(levels[-1])))
    return np.array(levels)


def drift(n, seed):
    return lfilter([0.03], [1, -0.98], np.random.default_rng(seed).normal(size=n))


# The plant, inputs, the size of a drift on its output, and the free-run NRMSE that was measured.
DYNAMIC = {
    "hammerstein": (hammerstein, 1, 0, 0.0063),
    "tank": (tank, 1, 0, 0.0148),
    "two by two": (two_by_two, 2, 0, 0.0054),
    "linear, with dead time and a drift": (lambda u: linear(u, 5), 1, 1, 0.106),
}


@pytest.mark.parametrize("name", STATIC)
def test_the_static_default(name):
    (function, n_inputs, n_rows, noise, recorded), errors, covered = STATIC[name], [], []
    for draw in range(3):
        rng = np.random.default_rng(draw)
        X, unseen = rng.random((n_rows, n_inputs)), rng.random((2000, n_inputs))
        y, measured = (function(A) + rng.normal(0, noise, len(A)) for A in (X, unseen))
        model = lmnet.LMNRegressor(n_jobs=1).fit(X, y)
        lower, upper = model.predict_interval(unseen, 0.9)
        errors.append(rmse(function(unseen), model.predict(unseen)))
        covered.append(np.mean((lower <= measured) & (measured <= upper)))
    assert gmean(errors) < SLACK * recorded
    assert 0.83 < np.mean(covered) < 0.98


@pytest.mark.filterwarnings("ignore::lmnet.RangeWarning")
@pytest.mark.parametrize("name", DYNAMIC)
def test_the_dynamic_default(name):
    (plant, n_inputs, drifts, recorded), errors, covered = DYNAMIC[name], [], []
    for draw in range(2):
        u, unseen = steps(400, draw, n_inputs), steps(600, 10 + draw, n_inputs)
        y, measured = (
            (noisy(plant(inputs), 0.03, seed).T + drifts * drift(len(inputs), 20 + seed)).T
            for inputs, seed in ((u, draw), (unseen, 10 + draw))
        )
        model, y0 = lmnet.identify(u, y, max_models=3, n_jobs=1, verbose=False), plant(unseen)[:20]
        lower, upper = model.simulate_interval(unseen, y0, level=0.9)
        errors.append(nrmse(plant(unseen), model.simulate(unseen, y0)))
        covered.append(np.mean((lower <= measured) & (measured <= upper)))
    assert gmean(errors) < SLACK * recorded
    assert 0.75 < np.mean(covered) < 0.98
