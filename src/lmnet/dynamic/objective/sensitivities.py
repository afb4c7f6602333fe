"""Derivatives through the feedback loop. They need only the network's derivatives at each step.

`slopes` (outputs, rows, taps) is the network's gradient at the `taps` of fed states, `sources` are
the signals that the fed states take next, and the network's outputs begin at `first_output`.
"""

import numpy as np

from lmnet.model.arrays import Floats, Ints
from lmnet.model.compiler import kernel, reads, writes

_FEEDBACK = reads(3), reads(1, "i8"), reads(1, "i8"), "i8"


@kernel(*_FEEDBACK, reads(2), reads(1, "i8"), writes(2))
def backward(
    slopes: Floats, taps: Ints, sources: Ints, first_output: int,
    by_y: Floats, run: Ints, by_state: Floats,
) -> Floats:  # fmt: skip
    """The adjoint recursion: a cost's derivatives by the network's outputs (outputs, rows), with
    all their later effects.

    `by_y` (rows, y) is the direct derivative, and `run` (rows,) each row's run. `by_state`
    (runs, fed) is the derivative by each run's state after these rows, and moves back in place.
    """
    n_outputs, n_rows, _ = slopes.shape
    n_fed, first_y = len(sources), first_output + n_outputs - by_y.shape[1]
    by_outputs, by_signal = np.empty((n_outputs, n_rows)), np.empty(first_output + n_outputs)
    for n in range(n_rows - 1, -1, -1):
        for i in range(len(by_signal)):
            by_signal[i] = by_y[n, i - first_y] if i >= first_y else 0.0
        for i in range(n_fed):
            by_signal[sources[i]] += by_state[run[n], i]
        for o in range(n_outputs):
            by_outputs[o, n] = by_signal[first_output + o]
            for t in range(len(taps)):
                by_signal[taps[t]] += slopes[o, n, t] * by_outputs[o, n]
        for i in range(n_fed):
            by_state[run[n], i] = by_signal[i]
    return by_outputs


@kernel(*_FEEDBACK, reads(2), reads(3), reads(1), reads(1, "i8"), reads(1), "i8", writes(2))
def forward(
    slopes: Floats, taps: Ints, sources: Ints, first_output: int,
    by_models: Floats, by_gates: Floats, scale: Floats,
    age: Ints, initial_scale: Floats, n_y: int, by_state: Floats,
) -> Floats:  # fmt: skip
    """The sensitivity recursion: the Jacobian (rows, y, parameters) of some steps.

    The parameters are the initial state of a row's run, each network output's models, and the
    gates. An output's direct derivatives are its `scale` times `by_models` (rows, size) and
    `by_gates` (outputs, rows, shared). `by_state` (fed, parameters) moves on in place.
    """
    n_outputs, n_rows, _ = slopes.shape
    (n_fed, n_parameters), size = by_state.shape, by_models.shape[1]
    jacobian, outputs = np.empty((n_rows, n_y, n_parameters)), np.empty((n_outputs, n_parameters))
    for n in range(n_rows):
        for i in range(n_fed if age[n] == 0 else 0):
            for p in range(n_parameters):
                by_state[i, p] = initial_scale[i] if p == i else 0.0
        for o in range(n_outputs):
            out = outputs[o]
            for p in range(n_fed + n_outputs * size):
                out[p] = 0.0
            models, gates = out[n_fed + o * size :], out[n_fed + n_outputs * size :]
            for p in range(size):
                models[p] = scale[o] * by_models[n, p]
            for p in range(len(gates)):
                gates[p] = scale[o] * by_gates[o, n, p]
            for t in range(len(taps)):
                slope, state = slopes[o, n, t], by_state[taps[t]]
                for p in range(n_parameters):
                    out[p] += slope * state[p]
        for o in range(n_y):
            row, out = jacobian[n, o], outputs[n_outputs - n_y + o]
            for p in range(n_parameters):
                row[p] = out[p]
        for i in range(n_fed - 1, -1, -1):  # a lag's source is the state before it
            state, at = by_state[i], sources[i]
            source = outputs[at - first_output] if at >= n_fed else by_state[at]
            for p in range(n_parameters):  # what fades away would become subnormal, and slow
                state[p] = source[p] if abs(source[p]) > 1e-200 else 0.0
    return jacobian
