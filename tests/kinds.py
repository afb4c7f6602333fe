"""The kinds of model that the shared laws run over, and the data that they run on."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import lmnet

CLASSES = [
    lmnet.LMNRegressor,
    lmnet.HilomotRegressor,
    lmnet.LolimotRegressor,
    lmnet.ClusterRegressor,
    lmnet.FractalRegressor,
    lmnet.LatticeRegressor,
]

KINDS = {
    "refined": partial(lmnet.LMNRegressor, max_models=6),
    "committee": partial(lmnet.LMNRegressor, n_models=3, n_members=3, locality=0.1),
    "stack": partial(lmnet.LMNRegressor, n_members=2, degree=1),
    "hilomot": partial(lmnet.HilomotRegressor, n_models=6),
    "hilomot-axes-global": partial(
        lmnet.HilomotRegressor, n_models=6, oblique=False, estimation="global"
    ),
    "hilomot-quadratic": partial(lmnet.HilomotRegressor, n_models=3, degree=2, premise=[1, 0]),
    "hilomot-hybrid": partial(lmnet.HilomotRegressor, n_models=6, estimation="hybrid"),
    "gustafson-kessel": partial(lmnet.ClusterRegressor, n_models=8),
    "gath-geva": partial(lmnet.ClusterRegressor, n_models=8, clustering="gath-geva"),
    "k-means": partial(
        lmnet.ClusterRegressor, n_models=12, clustering="k-means", estimation="global"
    ),
    "fractal": partial(lmnet.FractalRegressor, max_models=12),
    "fractal-local": partial(
        lmnet.FractalRegressor, max_models=25, estimation="local", n_children=3, select="all"
    ),
    "fractal-limited": partial(lmnet.FractalRegressor, max_models=12, hard_limits=True, axis="all"),
    "lattice": partial(lmnet.LatticeRegressor, resolution=5, premise=[0, 1]),
    "lattice-offset": partial(
        lmnet.LatticeRegressor, resolution=4, layout="offset", estimation="global"
    ),
    "lolimot": partial(lmnet.LolimotRegressor, n_models=6),
    "lolimot-constant": partial(lmnet.LolimotRegressor, n_models=30, degree=0, estimation="global"),
}

# Each file in `lmnet/model/shapes`, with its textbook formula: a gate's share at its argument, and
# the logarithm of a unit's activation at a distance in sigmas.
GATES = {
    "sigmoid": expit,
    "ramp": lambda a: np.sin(np.pi / 2 * np.clip(a + 0.5, 0, 1)) ** 2,
}
UNITS = {
    "gaussian": lambda r: -(r**2) / 2,
}


def truth(X):
    speed, load, heat = (np.asarray(X) / [3000, 1, 50] - [0, 0, 6]).T
    return 40 * np.sin(3 * speed) * load + 10 * speed**2 + 3 * heat + 100


def surface(n_rows=400, noise=0.2, seed=0):
    """A smooth function of three inputs in unlike units."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        rng.random((n_rows, 3)) * [3000, 1, 50] + [0, 0, 300], columns=["speed", "load", "T [K]"]
    )
    return X, pd.Series(truth(X) + noise * rng.standard_normal(n_rows), name="torque")


def two_outputs(n_rows=400, seed=0):
    X, y = surface(n_rows, seed=seed)
    return X, pd.DataFrame({"torque": y, "flow": 1e-4 * (X["load"] ** 2 + X["speed"] / 3000)})


def rmse(measured, predicted):
    return np.sqrt(np.mean(np.square(np.asarray(measured) - predicted)))


def differences(function, X):
    """Central differences (rows, ..., inputs) of a function of X."""
    X = np.asarray(X)
    steps = np.diag(1e-6 * X.std(axis=0))
    return np.stack([(function(X + h) - function(X - h)) / (2 * h.sum()) for h in steps], axis=-1)
