"""The fractal net, lattice recall, online learning and the domain's holes."""

from functools import partial

import numpy as np
from figures import print_table, timed

import lmnet

REGRESSORS = [getattr(lmnet, name) for name in lmnet.__all__ if name.endswith("Regressor")]


def wave(x):
    return np.sin(10 * np.pi * np.sin(np.pi * x[:, 0] ** 3) * (x[:, 0] + 0.5))


def hills(X):
    return np.sin(5 * X[:, 0]) * np.cos(4 * X[:, 1])


def fractal_row(X):
    model = lmnet.FractalRegressor(tolerance=0.1, min_size=0.026).fit(X, wave(X))
    unseen = np.random.default_rng(99).uniform(-0.5, 0.5, (5000, 1))
    errors, (lower, upper) = (
        np.abs(model.predict(unseen) - wave(unseen)),
        model.predict_band(unseen),
    )
    between = (X.min() <= unseen[:, 0]) & (unseen[:, 0] <= X.max())
    inside = np.mean((lower <= wave(unseen)) & (wave(unseen) <= upper))
    return errors.max(), errors[between].max(), errors.mean(), model.n_models_, inside


def fractal_rows():
    yield "even", *fractal_row(np.linspace(-0.5, 0.5, 1000)[:, None])
    draws = np.array(
        [fractal_row(np.random.default_rng(s).uniform(-0.5, 0.5, (1000, 1))) for s in range(20)]
    )
    yield "random, median of 20", *np.median(draws, axis=0)
    yield "random, worst of 20", *draws[:, :4].max(axis=0), draws[:, 4].min()


def lattice_ratio():
    X = np.random.default_rng(0).random((200_000, 2))
    small, large = (lmnet.LatticeRegressor(resolution).fit(X, hills(X)) for resolution in (10, 100))
    return timed(partial(large.predict, X), 9)[1] / timed(partial(small.predict, X), 9)[1]


def online_rows():
    rng = np.random.default_rng(0)
    X, corner = rng.random((4000, 2)), 0.25 * rng.random((10_000, 2))
    far, y = X[(X > 0.5).all(axis=1)], hills(X) + rng.normal(0, 0.02, len(X))
    for regressor in REGRESSORS:
        model = regressor().fit(X, y)
        one_row = partial(model.partial_fit, X[:1], y[:1])
        before, (_, early) = model.predict(far), timed(one_row, 30)
        model.partial_fit(corner, hills(corner) + 1)
        followed = np.mean(model.predict(corner) - hills(corner))
        moved = np.abs(model.predict(far) - before).max()
        for _ in range(50):
            model.partial_fit(X, y)
        yield regressor.__name__, f"{followed:.1%}", f"{moved:.3%}", timed(one_row, 30)[1] / early


def hole_shares(n_inputs, n_hollow, seed):
    X = np.random.default_rng(seed).uniform(-1, 1, (100_000, n_inputs))
    radius = np.linalg.norm(X[:, :n_hollow], axis=1)
    train, test = np.split(X[radius > 0.7], [3000])
    model = lmnet.LMNRegressor().fit(train, train.sum(axis=1))
    return [model.in_domain(rows).mean() for rows in (test, X[radius < 0.35])]


def hole_rows():
    for shape in ((2, 2), (3, 3), (4, 4), (8, 2)):
        shares = np.mean([hole_shares(*shape, seed) for seed in range(10, 20)], axis=0)
        yield *shape, *(f"{share:.1%}" for share in shares)


if __name__ == "__main__":
    print("The fractal paper's function, on unseen points:\n")
    header = [
        "Worst error",
        "Worst between the samples",
        "Mean error",
        "Local models",
        "Inside the band",
    ]
    print_table(["1,000 points", *header], fractal_rows())
    print(f"Lattice recall, 10,000 units against 100: {lattice_ratio():.2f} times the time\n")
    print("10,000 shifted rows in one corner, as a share of the shift:\n")
    header = ["Corner follows", "Far side moves", "One row's time after 210,000 more rows"]
    print_table(["Regressor", *header], online_rows())
    print("A hole of radius 0.7 in [-1, 1], 3,000 rows, 10 draws; the share that is accepted:\n")
    print_table(
        ["Inputs", "The hole spans", "Held-out rows", "Within half its radius"], hole_rows()
    )
