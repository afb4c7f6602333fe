"""The default model beside a Gaussian process, on few rows and on rows that are not independent."""

import argparse
import warnings

import numpy as np
from figures import print_table
from peers import gaussian_process
from problems import rmse
from scipy.signal import lfilter
from scipy.stats import gmean, qmc
from threadpoolctl import threadpool_limits

from lmnet import LMNRegressor

# Each takes points (rows, 3) in the unit cube.
FUNCTIONS = {
    "resonance": lambda U: (1 + U[:, 2]) / np.hypot(1 - (0.3 + U[:, 0]) ** 2, 0.4 + U[:, 1]),
    "reaction": lambda U: np.exp(-3 / (1 + U[:, 0])) * np.sqrt(0.1 + U[:, 1]) / (1 + U[:, 2]),
    "waves": lambda U: np.sin(5 * U[:, 0] + 2 * U[:, 1]) * np.cos(2 * U[:, 2]),
    "relief valve": lambda U: np.minimum(U[:, 0] * (1 + U[:, 1]), 0.5 + 0.4 * U[:, 2]),
}


def designs(rng):
    """Points, their errors, and the standard deviation of a new measurement's error."""
    for n_rows, noise in ((30, 0.0), (100, 0.03)):
        points = qmc.LatinHypercube(3, seed=rng).random(n_rows)
        yield f"{n_rows} points, noise {noise:.0%}", points, rng.normal(0, noise, n_rows), noise
    grid = np.reshape(np.meshgrid(*[np.linspace(0, 1, 5)] * 3), (3, -1)).T
    yield "A grid of 5 levels, no noise", grid, np.zeros(125), 0.0
    points = np.repeat(rng.random((50, 3)), 4, axis=0) + rng.normal(0, 1e-3, (200, 3))
    errors = np.repeat(rng.normal(0, 0.1, 50), 4) + rng.normal(0, 0.01, 200)
    yield "50 points read 4 times, shared noise 10%", points, errors, 0.1
    points = np.column_stack(
        [np.tile(np.linspace(0, 1, 15), 16), np.repeat(rng.random((16, 2)), 15, axis=0)]
    )
    yield "16 sweeps, noise 1%", points, rng.normal(0, 0.01, 240), 0.01
    slow = lfilter([1], np.poly([0.9, 0.9]), rng.normal(size=(1000, 4)), axis=0)[400:]
    drift = 0.15 * slow[:, 3] / slow[:, 3].std() + rng.normal(0, 0.01, 600)
    yield "A log of 600 rows, drift 15%", slow[:, :3].argsort(0).argsort(0) / 599, drift, 0.15


def rows(seeds):
    results = {}
    for seed in seeds:
        for number, function in enumerate(FUNCTIONS.values()):
            rng = np.random.default_rng([seed, number])
            new = rng.random((2000, 3))
            scale = function(new).std()
            for name, X, errors, noise in designs(rng):
                y, truth = function(X) / scale + errors, function(new) / scale
                model = LMNRegressor(random_state=seed, n_jobs=1).fit(X, y)
                lower, upper = model.predict_interval(new)
                measured = truth + rng.normal(0, noise, len(new))
                peer = rmse(truth, gaussian_process(X, y).predict(new))
                covered = np.mean((lower <= measured) & (measured <= upper))
                results.setdefault(name, []).append(
                    (rmse(truth, model.predict(new)) / peer, covered)
                )
    for name, values in results.items():
        ratios, covered = np.transpose(values)
        yield name, gmean(ratios), ratios.max(), f"{covered.mean():.0%}", f"{covered.min():.0%}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        header = ["Design", "Error, against the peer's", "Worst", "Inside the 90% band", "Least"]
        print_table(header, rows(parser.parse_args().seeds))
