"""Active learning against designs that are laid out in advance, and against python-adaptive."""

import argparse
import warnings
from functools import partial

import numpy as np
from figures import print_table, timed
from joblib import Parallel, delayed
from problems import FEATURES, UNIT, friedman_of, rmse, saturated, two_tanks
from scipy.interpolate import griddata
from scipy.stats import gmean, qmc

import lmnet

SEEDS = range(5)


def each_seed(function, *arguments):
    def quietly(seed):
        with warnings.catch_warnings(action="ignore"):
            return function(*arguments, seed)

    return np.array(Parallel(-1)(delayed(quietly)(seed) for seed in SEEDS))


def unseen(bounds):
    return np.random.default_rng(99).uniform(*np.transpose(bounds), (20_000, len(bounds)))


def both_errors(f, bounds, budget, noise, seed):
    """Of the learner, and of the same regressor on a Sobol design."""
    rng, X = np.random.default_rng(seed), unseen(bounds)

    def measure(points):
        return f(points) + noise * rng.standard_normal(len(points))

    learner = lmnet.ActiveLearner(bounds, random_state=seed)
    learner.run(lambda x: measure(x[None]), budget, verbose=False)
    design = qmc.scale(qmc.Sobol(len(bounds), seed=seed).random(budget), *np.transpose(bounds))
    passive = lmnet.LMNRegressor().fit(design, measure(design))
    return [rmse(f(X), model.predict(X)) for model in (learner.model_, passive)]


def adaptive_error(f, bounds, budget):
    """Its default loss, and the linear interpolation that it is made for. It has no seed."""
    import adaptive

    kind = {1: adaptive.Learner1D, 2: adaptive.Learner2D}.get(len(bounds), adaptive.LearnerND)
    learner = kind(lambda x: f(np.reshape(x, (1, -1)))[0], bounds if bounds[1:] else bounds[0])
    adaptive.runner.simple(learner, npoints_goal=budget)
    X, points = unseen(bounds), np.reshape(list(learner.data), (-1, len(bounds)))
    return rmse(f(X), griddata(points, np.array(list(learner.data.values())), X).ravel())


def features():
    ratios = []
    for name, (f, bounds, budget) in FEATURES.items():
        ours, sobol = gmean(each_seed(both_errors, f, bounds, budget, 0))
        theirs = adaptive_error(f, bounds, budget)
        ratios.append([sobol / ours, theirs / ours])
        yield name, budget, ours, *ratios[-1]
    yield "geometric mean", "", "", *gmean(ratios)
    for noise in (0, 0.5):
        ours, sobol = gmean(each_seed(both_errors, friedman_of, [UNIT] * 5, 300, noise))
        yield f"Friedman 1, noise {noise}", 300, ours, sobol / ours, ""


def to_tolerance(seed):
    """The fractal learner's samples and worst error, and what a random design needs to do as
    well."""
    f, bounds, _ = FEATURES["fractal paper"]
    X, regressor = unseen(bounds), lmnet.FractalRegressor(tolerance=0.1)
    learner = lmnet.ActiveLearner(bounds, regressor, random_state=seed)
    learner.run(lambda x: f(x[None]), verbose=False)
    design, count = np.random.default_rng(seed).uniform(*bounds[0], (5000, 1)), 50
    while np.abs(regressor.fit(design[:count], f(design[:count])).predict(X) - f(X)).max() > 0.1:
        count = int(1.12 * count)
    return len(learner.X_), np.abs(learner.model_.predict(X) - f(X)).max(), count


def excitation_errors(plant, seed):
    """Of `identify` on 600 samples: 200 of APRBS and twice 200 designed, or all APRBS."""
    noise = 0.005 * np.random.default_rng(seed).standard_normal(600)

    def measured(u):
        return {"u": u, "y": plant(u[:, 0]) + noise[: len(u)]}

    identify = partial(lmnet.identify, verbose=False, n_jobs=1)
    u = lmnet.aprbs([UNIT], 200, random_state=seed)
    for _ in range(2):
        model = identify(**measured(u))
        u = np.vstack([u, lmnet.next_input(model, [UNIT], 200, **measured(u), random_state=seed)])
    test = np.vstack(
        [
            lmnet.aprbs([UNIT], 1500, hold=(3, 40), random_state=99),
            lmnet.multisine([UNIT], 1000, band=(0, 0.05)),
        ]
    )
    y = plant(test[:, 0])
    return [
        rmse(y[20:], identify(**measured(own)).simulate(test, y[:20])[20:])
        for own in (u, lmnet.aprbs([UNIT], 600, random_state=seed))
    ]


def ask_times():
    from peers import gaussian_process
    from threadpoolctl import threadpool_limits

    X = np.random.default_rng(0).random((500, 4))
    for noise in (0, 0.1):
        y = np.sin(5 * X[:, 0] * X[:, 1]) + np.exp(-20 * np.square(X[:, 2:] - 0.6).sum(axis=1))
        y += noise * np.random.default_rng(1).standard_normal(500)
        with threadpool_limits(1):
            ours = timed(lambda y=y: lmnet.ActiveLearner([UNIT] * 4).tell(X, y).ask(10), 3)[1]
            yield noise, ours, timed(partial(gaussian_process, X, y), 2)[1] / ours


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["static", "dynamic", "time"])
    parts = parser.parse_args().parts
    warnings.simplefilter("ignore")
    if "static" in parts:
        print_table(
            ["Function", "Samples", "RMSE", "Times below Sobol", "Times below adaptive"], features()
        )
        print_table(["Samples", "Worst error", "Random samples for 0.1"], each_seed(to_tolerance))
    if "dynamic" in parts:
        rows = (
            (plant.__name__, *gmean(each_seed(excitation_errors, plant)))
            for plant in (two_tanks, saturated)
        )
        print_table(["Plant", "Designed", "APRBS"], rows)
    if "time" in parts:
        print_table(["Noise", "ask(10), s", "Times faster than the Gaussian process"], ask_times())
