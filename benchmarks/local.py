"""HILOMOT and LOLIMOT with local estimation and linear local models, on one thread."""

import argparse
from functools import partial

from figures import print_table, timed
from lightgbm import LGBMRegressor
from problems import corner, friedman, hyperbola, rmse, static_split, step

from lmnet import HilomotRegressor, LolimotRegressor


def smoothness_rows():
    for problem, n_models in ((hyperbola, 5), (step, 10), (corner, 10)):
        X, y = problem()
        cells = []
        for options in ({}, {"sharpening": "uniform"}, {"min_activation": None}):
            model = HilomotRegressor(n_models, **options).fit(X, y)
            error = rmse(y, model.predict(X)) / y.std()
            cells.append(f"{error:.2%} ({model.rules()['activation'].min():.2f})")
        yield problem.__name__, n_models, *cells


def speed_rows():
    X, y = friedman(20_000, noise=0.1, seed=0)
    X_test, y_test = friedman(10_000, noise=0.0, seed=1)
    peer = None
    for model in (
        LGBMRegressor(n_jobs=1, verbose=-1),
        *(kind(50, n_jobs=1) for kind in (LolimotRegressor, HilomotRegressor)),
    ):
        _, seconds = timed(partial(model.fit, X, y), repeats=7)
        peer = peer or seconds
        yield type(model).__name__, rmse(y_test, model.predict(X_test)), seconds, seconds / peer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="the data folder, for the airfoil figure")
    folder = parser.parse_args().data
    print("NRMSE, and the least activation:\n")
    print_table(
        ["Problem", "Models", "Softest gate", "Uniform", "No adjustment"], smoothness_rows()
    )
    print("Friedman 1, 20,000 rows, 50 local models:\n")
    print_table(["Model", "Test RMSE", "Fit, s", "Times LightGBM's"], speed_rows())
    if folder:
        X, y, X_test, y_test = static_split(folder, "airfoil")
        model = HilomotRegressor().fit(X, y)
        error = rmse(y_test, model.predict(X_test))
        print(f"airfoil, HILOMOT with defaults: {error:.2f} dB with {model.n_models_} local models")


if __name__ == "__main__":
    main()
