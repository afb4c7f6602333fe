import numpy as np

import lmnet
from kinds import rmse


def test_the_first_split_follows_the_errors():
    """Among many inputs, refinement cannot turn a gate that starts along the wrong one."""
    for seed in range(3):
        X = np.random.default_rng(seed).uniform(-1, 1, (600, 12))
        y = np.cos(3 * X[:, 7]) + 0.2 * np.abs(X[:, 2])
        assert rmse(y, lmnet.LMNRegressor(2, robust=False).fit(X, y).predict(X)) < 0.1
