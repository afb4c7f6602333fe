"""Each export target, run as its users would run it."""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

from lmnet import export

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wdouble-promotion", "-Werror", "-pedantic"]
CORTEX = [
    "arm-none-eabi-gcc",
    "-mcpu=cortex-m4",
    "-mthumb",
    "-mfloat-abi=hard",
    "-mfpu=fpv4-sp-d16",
]
AWKWARD = [
    "Eng.Speed",
    "Eng_Speed",
    "T [°C]",
    "int",
    "a*/b",
    "=1+1",
    '<b x="1">&??/\\',
    "in_domain",
    "state",
]


def command(*words):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Compiled:
    """The C code as a shared library."""

    def __init__(self, model, dtype, **options):
        with tempfile.TemporaryDirectory() as folder:
            _, source = export.to_c(model, folder, dtype=dtype, **options)
            command(
                "gcc", *STRICT, "-O1", "-shared", "-fPIC", source, "-o", Path(folder, "m.so"), "-lm"
            )
            self.library = ctypes.CDLL(str(Path(folder, "m.so")))
        self.dtype = dtype

    def call(self, function, *arrays):
        return getattr(self.library, f"model_{function}")(
            *(ctypes.c_void_p(a.ctypes.data) for a in arrays)
        )

    def rows(self, X):
        return np.ascontiguousarray(X, self.dtype)

    def predict(self, X, n_outputs):
        Y = np.empty((len(X), n_outputs), self.dtype)
        for x, y in zip(self.rows(X), Y, strict=True):
            self.call("predict", x, y)
        return Y

    def in_domain(self, X):
        return np.array([self.call("in_domain", x) for x in self.rows(X)], dtype=bool)

    def simulate(self, U, n_outputs):
        state, Y = np.zeros(1000, self.dtype), np.empty((len(U), n_outputs), self.dtype)
        self.call("init", state)
        for u, y in zip(self.rows(U), Y, strict=True):
            self.call("step", state, u, y)
        return Y


def onnx_session(model, dtype, **options):
    with tempfile.TemporaryDirectory() as folder:
        export.to_onnx(model, Path(folder, "m.onnx"), dtype, **options)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(Path(folder, "m.onnx"), settings)


def mismatch(expected, found, spread):
    """Relative to each output's range plus its size."""
    expected = expected.reshape(len(expected), -1)
    return np.max(
        np.abs(np.reshape(found, expected.shape) - expected) / (spread + np.abs(expected))
    )
