"""Exported models: their mismatch with Python, and the size and speed of the C code.

It needs gcc and arm-none-eabi-gcc.
"""

import argparse
import ctypes
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from figures import print_table, timed
from lightgbm import LGBMRegressor
from problems import friedman, static_index, static_split

import lmnet
from dynamic import read

# In a file of its own, so that each row costs a real call.
DRIVER = """
#include "model.h"
void run(const model_real *x, model_real *y, long rows) {
#ifdef MODEL_N_STATES
    model_state state;
    model_init(&state);
    for (long n = 0; n < rows; n++)
        model_step(&state, x + n * MODEL_N_INPUTS, y + n * MODEL_N_OUTPUTS);
#else
    for (long n = 0; n < rows; n++)
        model_predict(x + n * MODEL_N_INPUTS, y + n * MODEL_N_OUTPUTS);
#endif
}
"""


def in_c(model, dtype, **start):
    """A function of rows, for a model with one output."""
    with tempfile.TemporaryDirectory() as folder:
        lmnet.export.to_c(model, folder, dtype=dtype, **start)
        Path(folder, "run.c").write_text(DRIVER)
        subprocess.run(
            ["gcc", "-std=c99", "-O2", "-shared", "-fPIC", "run.c", "model.c", "-o", "m.so", "-lm"],
            cwd=folder,
            check=True,
        )
        library = ctypes.CDLL(str(Path(folder, "m.so")))

    def run(X):
        X, y = np.ascontiguousarray(X, dtype), np.empty(len(X), dtype)
        library.run(*map(ctypes.c_void_p, (X.ctypes.data, y.ctypes.data)), ctypes.c_long(len(X)))
        return y

    return run


def in_onnx(model, dtype):
    with tempfile.TemporaryDirectory() as folder:
        lmnet.export.to_onnx(model, Path(folder, "m.onnx"), dtype)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(Path(folder, "m.onnx"), options)
    return lambda X: session.run(None, {"x": X.astype(dtype, copy=False)})[0][:, 0]


def mismatch(expected, found, y):
    return float(np.max(np.abs(found - expected) / (np.ptp(y) + np.abs(expected))))


def static_mismatches(folder):
    for name in static_index(folder):
        X, y, *_ = static_split(folder, name)
        X, y, rng = X[:4000], y[:4000], np.random.default_rng(0)
        beyond = X.mean(axis=0) + X.std(axis=0) * rng.uniform(-5, 5, (3000, X.shape[1]))
        points = np.vstack([X, beyond]).astype(np.float32).astype(float)
        models = [
            kind().fit(X, y)
            for kind in (lmnet.LMNRegressor, lmnet.HilomotRegressor, lmnet.LolimotRegressor)
        ]
        yield (
            name,
            *(
                max(mismatch(m.predict(points), target(m, dtype)(points), y) for m in models)
                for dtype in ("float64", "float32")
                for target in (in_c, in_onnx)
            ),
        )


def dynamic_mismatches(folder):
    for name in ("silverbox", "cascaded_tanks", "daisy_heat_exchanger", "emps"):
        u, y = read(next(Path(folder, "dynamic", name).glob("train*")))
        model = lmnet.identify(u[:8000], y[:8000], max_models=4, time_limit=10, verbose=False)
        u = np.resize(u, (10_000, 1)).astype(np.float32).astype(float)
        start = {"u0": u[0], "y0": y[0]}
        expected = model.simulate(u, y[:1])[:, 0]
        yield (
            name,
            *(
                mismatch(expected, in_c(model, dtype, **start)(u), y)
                for dtype in ("float64", "float32")
            ),
        )


def size_and_speed():
    X, y = friedman(20_000, 0.1, 0)
    rows = friedman(200_000, 0, 1)[0].astype(np.float32)
    peer = LGBMRegressor(n_jobs=1, verbose=-1).fit(X, y)
    theirs = timed(lambda: peer.predict(rows), 3)[1]
    for kind in (lmnet.LMNRegressor, lmnet.HilomotRegressor, lmnet.LolimotRegressor):
        model = kind(20).fit(X, y)
        with tempfile.TemporaryDirectory() as folder:
            lmnet.export.to_c(model, folder)
            build = (
                "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Os "
                "-DMODEL_WITHOUT_DOMAIN -c model.c && arm-none-eabi-size model.o"
            )
            flash = subprocess.check_output(build, shell=True, cwd=folder, text=True).split()[9]
        ours = [timed(partial(target(model, "float32"), rows), 7)[1] for target in (in_c, in_onnx)]
        yield model.title, flash, 1e9 * ours[0] / len(rows), theirs / ours[0], theirs / ours[1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="the data folder, for the mismatches")
    folder = parser.parse_args().data
    warnings.simplefilter("ignore")
    print_table(
        [
            "20 local models, 5 inputs",
            "Flash, bytes",
            "C, ns a call",
            "Times LightGBM's rate",
            "The same, ONNX",
        ],
        size_and_speed(),
    )
    if folder:
        print_table(["Set", "C, float64", "ONNX", "C, float32", "ONNX"], static_mismatches(folder))
        print_table(["10,000 steps", "C, float64", "C, float32"], dynamic_mismatches(folder))
