"""The regressors that lmnet is measured against. Each function fits one and returns it."""

import numpy as np
import pandas as pd
from cubist import Cubist
from lightgbm import LGBMRegressor, early_stopping
from sklearn.compose import TransformedTargetRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler


def gaussian_process(X, y):
    """Matérn 5/2 with a length scale an input; tuned on 800 rows, conditioned on up to 8,000."""
    scaler = StandardScaler().fit(X)
    Z = scaler.transform(X)
    kernel = ConstantKernel() * Matern(np.ones(X.shape[1]), nu=2.5) + WhiteKernel(0.01, (1e-10, 10))
    process = GaussianProcessRegressor(kernel, normalize_y=True).fit(Z[:800], y[:800])
    if len(X) > 800:
        process = GaussianProcessRegressor(process.kernel_, optimizer=None, normalize_y=True)
        process.fit(Z[:8000], y[:8000])
    return make_pipeline(scaler, process)


def mlp(X, y):
    network = MLPRegressor(
        hidden_layer_sizes=(64, 64),
        early_stopping=True,
        n_iter_no_change=30,
        max_iter=2000,
        random_state=0,
    )
    model = TransformedTargetRegressor(
        make_pipeline(StandardScaler(), network), transformer=StandardScaler()
    )
    return model.fit(X, y)


def lightgbm(X, y):
    """The number of trees is chosen on 15% of the rows, and then all rows are fitted."""
    options = {"learning_rate": 0.05, "n_jobs": 1, "verbose": -1}
    cut = int(0.85 * len(X))
    trial = LGBMRegressor(n_estimators=3000, **options).fit(
        X[:cut],
        y[:cut],
        eval_set=[(X[cut:], y[cut:])],
        callbacks=[early_stopping(100, verbose=False)],
    )
    return LGBMRegressor(n_estimators=trial.best_iteration_, **options).fit(X, y)


def _named(X):
    return pd.DataFrame(X).add_prefix("x")


def cubist(X, y):
    return make_pipeline(FunctionTransformer(_named), Cubist(random_state=0)).fit(X, y)


PEERS = {"gp": gaussian_process, "mlp": mlp, "lgbm": lightgbm, "cubist": cubist}
