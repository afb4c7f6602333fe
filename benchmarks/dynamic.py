"""`lmnet.identify` with its defaults on the dynamic sets, beside the best linear ARX model."""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from figures import print_table, timed

import lmnet

# The outputs that a test run may use, and the factor to the reported unit. None means NRMSE.
SETS = {
    "silverbox": (50, 1e3),
    "wiener_hammerstein": (50, 1e3),
    "bouc_wen": (50, 1e5),
    "cascaded_tanks": (50, 1),
    "emps": (20, 1e3),
    "daisy_steam_generator": (50, None),
    "daisy_heat_exchanger": (50, None),
}


def read(path):
    frame = pd.read_csv(path)
    return frame.filter(regex="^u").to_numpy(), frame.filter(regex="^y").to_numpy()


def error(y, simulated, window, factor):
    rmse = np.sqrt(np.mean(np.square(y - simulated)[window:], axis=0))
    return float(np.mean(rmse * factor if factor else rmse / y[window:].std(axis=0)))


def arx_runs(u, y, u_test, y0, orders=(1, 2, 3, 4, 6, 8, 10, 15)):
    """Free runs of least-squares ARX models, each started from the last outputs of y0."""
    for order in (order for order in orders if order <= len(y0)):
        lags = [y[order - lag : len(y) - lag] for lag in range(1, order + 1)]
        lags += [u[order - lag : len(u) - lag] for lag in range(order + 1)]
        matrix = np.linalg.lstsq(np.hstack([*lags, np.ones((len(y) - order, 1))]), y[order:])[0]
        run = np.vstack([y0, np.zeros((len(u_test) - len(y0), y.shape[1]))])
        for k in range(len(y0), len(run)):
            seen = run[k - order : k][::-1].ravel(), u_test[k - order : k + 1][::-1].ravel(), [1.0]
            run[k] = np.clip(np.concatenate(seen) @ matrix, -1e30, 1e30)
        yield run


def rows(folder, names):
    for name in names:
        (window, factor), own = SETS[name], Path(folder) / "dynamic" / name
        u, y = read(next(own.glob("train.csv*")))
        model, seconds = timed(partial(lmnet.identify, u, y, verbose=False))
        found = f"{model.record_.form}, {model.n_members} × {model.n_models}"
        for path in sorted(own.glob("test*")):
            u_test, y_test = read(path)
            ours = error(y_test, model.simulate(u_test, y_test[:window]), window, factor)
            # The peer gets its best order on the test run itself.
            arx = min(
                error(y_test, run, window, factor)
                for run in arx_runs(u, y, u_test, y_test[:window])
            )
            lower, upper = model.simulate_interval(u_test, y_test[:window])
            inside = np.mean((lower <= y_test) & (y_test <= upper))
            yield (
                f"{name}, {path.name.split('.')[0]}",
                ours,
                arx,
                f"{inside:.0%}",
                f"{seconds:.0f}",
                found,
            )


def speed_ratio(folder):
    """Simulated steps a second on Silverbox, against SysIdentPy's polynomial NARX model."""
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.model_structure_selection import FROLS

    own = Path(folder) / "dynamic" / "silverbox"
    (u, y), (u_test, y_test) = read(own / "train.csv.gz"), read(own / "test_multisine.csv")
    peer = FROLS(
        xlag=3, ylag=3, basis_function=Polynomial(degree=3), order_selection=False, n_terms=20
    )
    peer.fit(X=u[1:10_001], y=y[:10_000])  # shifted, so that it sees the current input
    model = lmnet.identify(u, y, verbose=False)
    theirs = timed(lambda: peer.predict(X=u_test[1:], y=y_test[:3]), 3)[1]
    ours = timed(lambda: model.simulate(u_test, y_test[:50]), 9)[1]
    print(
        f"A simulated step: {1e9 * ours / len(u_test):.0f} ns, "
        f"{theirs / ours:.0f} times SysIdentPy's rate"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the data folder, which holds dynamic/")
    parser.add_argument("--sets", nargs="*", default=list(SETS), choices=list(SETS))
    parser.add_argument("--speed", action="store_true", help="also time simulation")
    options = parser.parse_args()
    warnings.simplefilter("ignore", lmnet.RangeWarning)
    header = [
        "Test run",
        "Free-run error",
        "Best linear ARX",
        "In the 90% band",
        "Seconds",
        "Model",
    ]
    print_table(header, rows(options.data, options.sets))
    if options.speed:
        speed_ratio(options.data)
