"""The default model beside four peers on the static sets, on one thread."""

import argparse
import pickle
import warnings
from functools import partial

import numpy as np
import pandas as pd
from figures import print_table, timed
from peers import PEERS
from problems import friedman, rmse, static_index, static_split
from threadpoolctl import threadpool_limits

from lmnet import LMNRegressor

VARIANTS = {"lmnet": {}, "one tree": {"n_members": 1}, "locality": {"locality": 0.3}}


def fitter(name):
    if name in PEERS:
        return PEERS[name]
    return lambda X, y: LMNRegressor(n_jobs=1, **VARIANTS[name]).fit(X, y)


def measure(name, X, y, X_test, y_test):
    model, fit_seconds = timed(partial(fitter(name), X, y))
    predicted, seconds = timed(partial(model.predict, X_test), repeats=3)
    result = {
        "rmse": rmse(y_test, predicted),
        "fit": fit_seconds,
        "predict": 1e6 * seconds / len(X_test),
        "size": len(pickle.dumps(getattr(model, "network_", model))) / 1e3,
    }
    if name in VARIANTS:
        lower, upper = model.predict_interval(X_test, 0.9)
        result |= {
            "models": model.n_models_,
            "coverage": np.mean((lower <= y_test) & (y_test <= upper)),
            "in_domain": model.in_domain(X_test).mean(),
            "activation": model.rules()["activation"].median(),
        }
    return result


def geometric_mean(values):
    return float(np.exp(np.log(values).mean()))


def report(results, published):
    """`published` is the best peer's RMSE in the data's index, or None for another protocol."""
    errors = (
        results["rmse"]
        .unstack()
        .reindex(index=results.index.unique(0), columns=results.index.unique(1))
    )
    print("Test RMSE:\n")
    print_table(["Set", *errors.columns], errors.itertuples())
    best = errors.filter(PEERS).min(axis=1)
    header = ["Model", "Error, best peer in this run", "Error, best peer in the index"]
    print_table(
        [*header, "Fit, s, all sets", "Prediction, µs a row", "Size, kB"],
        (
            [
                name,
                geometric_mean(errors[name] / best) if best.notna().all() else "",
                geometric_mean(errors[name] / published) if published is not None else "",
                own["fit"].sum(),
                own["predict"].median(),
                own["size"].median(),
            ]
            for name, own in results.groupby(level=1, sort=False)
        ),
    )
    for name in errors.columns.intersection(VARIANTS):
        own = results.xs(name, level=1)[["models", "fit", "coverage", "in_domain", "activation"]]
        print(f"{name}:\n")
        print_table(["Set", *own.columns], [*own.itertuples(), ("mean", *own.mean())])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the data folder, which holds static/index.json")
    parser.add_argument(
        "--models", nargs="+", default=[*VARIANTS, *PEERS], choices=[*VARIANTS, *PEERS]
    )
    parser.add_argument("--sets", nargs="+", help="by default, the ten scored ones")
    parser.add_argument("--seed", type=int, default=0, help="of the split")
    parser.add_argument("--target", type=int, default=0)
    options = parser.parse_args()
    index = static_index(options.data)
    sets = options.sets or [name for name, entry in index.items() if entry["scored"]]
    warnings.simplefilter("ignore")  # the peers' notes on convergence

    model = LMNRegressor().fit(*friedman(2000, noise=0.1, seed=0))  # this also compiles
    X_test, y_test = friedman(10_000, noise=0.0, seed=1)
    print(f"Friedman 1, 2,000 rows: RMSE {rmse(y_test, model.predict(X_test)):.4f}\n")
    with threadpool_limits(1):
        results = {
            (name, model): measure(
                model, *static_split(options.data, name, options.seed, options.target)
            )
            for name in sets
            for model in options.models
        }
    is_protocol = not (options.sets or options.seed or options.target)
    published = [min(index[name]["peer_rmse"].values()) for name in sets] if is_protocol else None
    report(pd.DataFrame(results).T, published)


if __name__ == "__main__":
    main()
