"""Derivatives through the feedback loop. They need only the network's own at each step."""

import numpy as np

from lmnet.model.arrays import Floats, Ints
from lmnet.model.compiler import kernel, reads, writes


@kernel(reads(3), reads(1, "i8"), reads(1, "i8"), "i8", reads(2), reads(1, "i8"))
def backward(
    slopes: Floats, taps: Ints, sources: Ints, first_output: int, pull: Floats, bounds: Ints
) -> tuple[Floats, Floats]:
    """The adjoint recursion: the cost's derivatives by the network's outputs (outputs, rows), with
    all their later effects, and by each run's fed initial states (runs, fed).

    `slopes` (outputs, rows, taps) is the network's gradient at the `taps` of fed states, `sources`
    are those of the fed states, and `pull` (rows, y) is the cost's direct derivative by y.
    """
    n_outputs, n_rows, _ = slopes.shape
    n_fed, first_y = len(sources), first_output + n_outputs - pull.shape[1]
    by_outputs, by_starts = np.empty((n_outputs, n_rows)), np.zeros((len(bounds) - 1, n_fed))
    by_signal = np.empty(first_output + n_outputs)
    for run in range(len(bounds) - 1):
        for n in range(bounds[run + 1] - 1, bounds[run] - 1, -1):
            for i in range(len(by_signal)):
                by_signal[i] = pull[n, i - first_y] if i >= first_y else 0.0
            for i in range(n_fed):
                by_signal[sources[i]] += by_starts[run, i]
            for o in range(n_outputs):
                by_outputs[o, n] = by_signal[first_output + o]
                for t in range(len(taps)):
                    by_signal[taps[t]] += slopes[o, n, t] * by_outputs[o, n]
            for i in range(n_fed):
                by_starts[run, i] = by_signal[i]
    return by_outputs, by_starts


@kernel(
    reads(3),
    reads(1, "i8"),
    reads(1, "i8"),
    "i8",
    reads(1),
    reads(2),
    reads(3),
    reads(3),
    "i8",
    writes(2),
)
def forward(
    slopes: Floats, taps: Ints, sources: Ints, first_output: int, scale: Floats,
    by_model: Floats, by_argument: Floats, axes: Floats, n_y: int, carried: Floats,
) -> Floats:  # fmt: skip
    """The Jacobian (rows, y, parameters) of some steps of one run.

    `carried` (fed, parameters) is the fed states' Jacobian, and moves on in place. Parameters are
    the initial state, each network output's own models, and the gates. An output's direct
    derivatives are its `scale` times `by_model` (rows, own), and times `by_argument`
    (rows, outputs, gates) times `axes` (rows, gates, axes).
    """
    n_outputs, n_rows, _ = slopes.shape
    n_fed, n_parameters = carried.shape
    n_own, (_, n_gates, n_axes) = by_model.shape[1], axes.shape
    jacobian, outputs = np.empty((n_rows, n_y, n_parameters)), np.empty((n_outputs, n_parameters))
    for n in range(n_rows):
        for o in range(n_outputs):
            out = outputs[o]
            for p in range(n_fed + n_outputs * n_own):
                out[p] = 0.0
            own, shared = out[n_fed + o * n_own :], out[n_fed + n_outputs * n_own :]
            for p in range(n_own):
                own[p] = scale[o] * by_model[n, p]
            for k in range(n_gates):
                for j in range(n_axes):
                    shared[k * n_axes + j] = scale[o] * by_argument[n, o, k] * axes[n, k, j]
            for t in range(len(taps)):
                slope, state = slopes[o, n, t], carried[taps[t]]
                for p in range(n_parameters):
                    out[p] += slope * state[p]
        for o in range(n_y):
            row, out = jacobian[n, o], outputs[n_outputs - n_y + o]
            for p in range(n_parameters):
                row[p] = out[p]
        for i in range(n_fed - 1, -1, -1):  # a lag's source is the state before it
            state = carried[i]
            source = (
                outputs[sources[i] - first_output] if sources[i] >= n_fed else carried[sources[i]]
            )
            for p in range(n_parameters):
                state[p] = source[p] if abs(source[p]) > 1e-200 else 0.0
    return jacobian
