"""`lmnet.identify` on short records, as a share of the best linear ARX model's free-run error."""

import argparse
import warnings

import numpy as np
from figures import print_table
from joblib import Parallel, delayed

import lmnet
from dynamic import arx_runs, error
from plants import PLANTS

WINDOW, TRAINING_SHARE = 10, 0.6


def ratio(plant, seed):
    warnings.simplefilter("ignore")
    u, y = (own.reshape(len(own), -1) for own in plant(np.random.default_rng(seed)))
    (u, u_test), (y, y_test) = (np.split(own, [int(TRAINING_SHARE * len(own))]) for own in (u, y))
    model, y0 = lmnet.identify(u, y, verbose=False, n_jobs=1), y_test[:WINDOW]
    arx = min(error(y_test, run, WINDOW, None) for run in arx_runs(u, y, u_test, y0))
    return error(y_test, model.simulate(u_test, y0), WINDOW, None) / arx


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="*", type=int, default=[200, 201, 202, 203, 204])
    seeds = parser.parse_args().seeds
    jobs = (delayed(ratio)(plant, seed) for plant in PLANTS for seed in seeds)
    ratios = np.reshape(Parallel(-1)(jobs), (len(PLANTS), -1))
    print_table(
        ["Plant", "Mean", "Worst"],
        [
            *(
                (plant.__name__, own.mean(), own.max())
                for plant, own in zip(PLANTS, ratios, strict=True)
            ),
            ("all", ratios.mean(), ratios.max()),
        ],
    )
    print(f"{(ratios > 1.2).sum()} of {ratios.size} records are above 1.2")
