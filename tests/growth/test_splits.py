import numpy as np

import lmnet
from lmnet.growth.refined import splits


def test_a_new_gate_starts_along_the_input_in_which_the_errors_bend(monkeypatch):
    found, search = [], splits._best_split
    monkeypatch.setattr(splits, "_best_split", lambda *a: found.append(search(*a)) or found[-1])
    X = np.random.default_rng(0).uniform(-1, 1, (600, 12))
    lmnet.LMNRegressor(2).fit(X, np.abs(X[:, 7]))
    normal = np.abs(found[0].gate[1:])
    assert normal[7] > 0.9 * np.linalg.norm(normal)
