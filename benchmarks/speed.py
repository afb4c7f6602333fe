"""The time of every feature, through Python and the command, with peers beside it."""

import argparse
import copy
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from figures import print_table, timed
from problems import ridges, saturated
from threadpoolctl import threadpool_limits

import lmnet

FIXED = {
    "LMNRegressor": partial(lmnet.LMNRegressor, 16),
    "HILOMOT": partial(lmnet.HilomotRegressor, 32),
    "LOLIMOT": partial(lmnet.LolimotRegressor, 32),
    "Cluster": partial(lmnet.ClusterRegressor, 32),
    "Fractal": partial(lmnet.FractalRegressor, n_models=32),
    "Lattice": partial(lmnet.LatticeRegressor, 8, premise=[0, 1, 2]),
}
SCALED = FIXED | {
    "LMNRegressor, 2 members": partial(lmnet.LMNRegressor, 16, n_members=2),
    "LMNRegressor, 100 models": partial(lmnet.LMNRegressor, 100),
}


def lightgbm():
    from lightgbm import LGBMRegressor

    return LGBMRegressor(n_jobs=1, verbose=-1)


def fits():
    """With default options: seconds, and the test RMSE in brackets."""
    kinds = [
        lmnet.LMNRegressor,
        lmnet.HilomotRegressor,
        lmnet.LolimotRegressor,
        lmnet.ClusterRegressor,
        lmnet.FractalRegressor,
    ]
    for n_rows, n_inputs in ((100, 1), (1000, 3), (10_000, 8), (10_000, 50), (1_000_000, 3)):
        (X, y), (X_test, y_test), cells = ridges(n_rows, n_inputs), ridges(10_000, n_inputs, 5), []
        lattice = lmnet.LatticeRegressor(premise=list(range(min(n_inputs, 3))), n_jobs=1)
        for model in (lightgbm(), *(kind(n_jobs=1) for kind in kinds), lattice):
            seconds = timed(partial(model.fit, X, y), 3 if n_rows <= 1000 else 1)[1]
            cells.append(f"{seconds:.2g} ({np.std(model.predict(X_test) - y_test):.2f})")
        yield f"{n_rows:,} × {n_inputs}", *cells


def uses():
    """32 local models on 8 inputs."""
    (X, y), (batch, targets) = ridges(20_000, 8), ridges(200_000, 8, 5)
    model, peer = lmnet.LMNRegressor(32, n_jobs=1).fit(X, y), lightgbm().fit(X, y)
    for label, rows, repeats in (("a row of a batch", batch, 3), ("one row", batch[:1], 300)):
        theirs = timed(partial(peer.predict, rows), repeats)[1]
        for name in ("predict", "predict_interval", "in_domain", "gradient"):
            ours = timed(partial(getattr(model, name), rows), repeats)[1]
            yield f"`{name}`, {label}", 1e6 * ours / len(rows), theirs / ours
        ours = timed(partial(copy.copy(model).partial_fit, rows, targets[: len(rows)]), repeats)[1]
        yield f"`partial_fit`, {label}", 1e6 * ours / len(rows), theirs / ours


def run(*words, **options):
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True, **options)


def chores(folder):
    (X, y), path = ridges(1_000_000, 5), partial(Path, folder)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y).round(6)
    X, y = table.iloc[:, :-1], table["y"]
    model = lmnet.HilomotRegressor(32).fit(X, y)
    table.to_csv(path("big.csv"), index=False), table[:1000].to_csv(path("small.csv"), index=False)
    table.to_parquet(path("big.parquet")), table[:50_000].to_excel(path("sheet.xlsx"), index=False)
    read, command = (
        partial(lmnet.read_table, verbose=False),
        partial(run, "-m", "lmnet", cwd=folder),
    )
    u = lmnet.aprbs([(0, 1)], 1_000_000)[:, 0]
    plant, outputs = lmnet.NARXModel(2, 2, n_models=4), saturated(u)
    learner = lmnet.ActiveLearner([(-1, 1)] * 5).tell(X[:500].to_numpy(), y[:500])
    start = "`import sklearn.ensemble`", partial(run, "-c", "import sklearn.ensemble")
    for label, ours, peer, theirs in [
        (
            "Read CSV, a million rows",
            lambda: read(path("big.csv")),
            "pandas",
            lambda: pd.read_csv(path("big.csv")),
        ),
        (
            "Read Parquet, the same",
            lambda: read(path("big.parquet")),
            "pandas",
            lambda: pd.read_parquet(path("big.parquet")),
        ),
        (
            "Read xlsx, 50,000 rows",
            lambda: read(path("sheet.xlsx")),
            "pandas",
            lambda: pd.read_excel(path("sheet.xlsx")),
        ),
        ("`save`", lambda: lmnet.save(model, path("model.json")), "", None),
        ("`load`", lambda: lmnet.load(path("model.json")), "", None),
        ("`to_c`", lambda: lmnet.export.to_c(model, folder), "", None),
        ("`to_onnx`", lambda: lmnet.export.to_onnx(model, path("m.onnx")), "", None),
        ("`to_casadi`", lambda: lmnet.export.to_casadi(model), "", None),
        ("`to_fmu`", lambda: lmnet.export.to_fmu(model, path("m.fmu")), "", None),
        ("`to_table`", lambda: lmnet.export.to_table(model, path("m.csv"), ["x0", "x1"]), "", None),
        ("`ask(10)`, without a refit", lambda: learner.ask(10), "", None),
        (
            "`write_report`, a million rows",
            lambda: lmnet.write_report(model, X, y, path("r.html")),
            "",
            None,
        ),
        (
            "`NARXModel.fit`, 10,000 samples",
            lambda: plant.fit(u[:10_000], outputs[:10_000]),
            "",
            None,
        ),
        ("`simulate`, a million steps", lambda: plant.simulate(u, outputs[:10]), "", None),
        ("`lmnet --help`", lambda: command("--help"), *start),
        (
            "`lmnet predict`, 1,000 rows",
            lambda: command("predict", "model.json", "small.csv"),
            *start,
        ),
        (
            "`lmnet predict`, a million",
            lambda: command("predict", "model.json", "big.csv", "--out", "p.csv"),
            "",
            None,
        ),
        (
            "`lmnet fit`, 1,000 rows",
            lambda: command("fit", "small.csv", "--target", "y", "--out", "m"),
            "",
            None,
        ),
        (
            "The same, first after installing",
            lambda: command("fit", "small.csv", "--target", "y", "--out", "m", env=_cold(folder)),
            "",
            None,
        ),
    ]:
        seconds = timed(ours, 2)[1]
        yield label, seconds, peer and f"{peer}: {seconds / timed(theirs, 2)[1]:.2g}"
    yield "That report's size, MB", path("r.html").stat().st_size / 1e6, ""


def _cold(folder):
    return os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}


def scaling_of(name):
    """In a process of its own, so that the peak memory is this fit's."""
    (X, y), make = ridges(1_000_000, 8), SCALED[name]
    make(n_jobs=1).fit(X[:2000], y[:2000])
    small, large = (
        timed(partial(make(n_jobs=1).fit, X[:n], y[:n]))[1] for n in (100_000, 1_000_000)
    )
    threaded = timed(partial(make(n_jobs=2).fit, X, y))[1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    X, y = ridges(5_000_000, 8)
    one, two = (timed(partial(make(n_jobs=n).fit, X, y))[1] for n in (1, 2))
    return name, large, large / small, f"{peak:.0f}", large / threaded, one / two


def scaling():
    for name in SCALED:
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            yield pool.apply(scaling_of, [name])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["scaling", "fits", "uses", "chores"])
    parts = parser.parse_args().parts
    warnings.simplefilter("ignore")
    if "scaling" in parts:
        print_table(
            [
                "A million rows, 8 inputs (72 MB)",
                "Seconds",
                "Times 100,000 rows",
                "Peak memory, MB",
                "Gain of two threads",
                "The same, on five million",
            ],
            scaling(),
        )
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        if "fits" in parts:
            print_table(["Rows × inputs", "LightGBM", *FIXED], fits())
        if "uses" in parts:
            print_table(["Call", "µs", "Times the rate of LightGBM's `predict`"], uses())
        if "chores" in parts:
            print_table(["Work", "Seconds", "Times a peer's time"], chores(scratch))
