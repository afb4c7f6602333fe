"""The observer's gain: how a measured output corrects the next state."""

from contextlib import suppress

import numpy as np
from scipy.linalg import solve_discrete_are

from lmnet.dynamic.objective.task import Task
from lmnet.model.arrays import Floats
from lmnet.model.system import Simulator

_PROCESS_NOISES = 10.0 ** np.arange(-8, 0.5)  # the states' variances in a step that are tried


def observer_gain(simulator: Simulator, task: Task, initial_states: Floats) -> Floats:
    """(fed states, outputs). A NARX model takes each measured output in place of its own. A
    state-space model has the steady Kalman gain that predicts the training runs best."""
    loop, runs, wiring = simulator.loop, task.runs, simulator.loop.wiring
    if not task.form.n_states:
        outputs = np.arange(loop.n_signals - wiring.n_outputs, loop.n_signals)
        return np.equal.outer(wiring.sources[: wiring.n_fed], outputs).astype(float)
    jacobian = loop.jacobian(simulator.mean[wiring.taps])[:, : wiring.n_fed]
    scale, noise = task.initial_states[1], simulator.noise[0]
    A = jacobian[: wiring.n_fed] * scale / scale[:, None]
    C = jacobian[wiring.n_states :] * scale / noise[:, None]
    gains, R = [np.zeros(C.T.shape)], np.eye(len(C))
    for process_noise in _PROCESS_NOISES:
        with suppress(ValueError):  # there is no solution if the outputs miss an unstable mode
            P = solve_discrete_are(A.T, C.T, process_noise * np.eye(len(A)), R)
            gains.append(scale[:, None] * np.linalg.solve(C @ P @ C.T + R, C @ P @ A.T).T / noise)

    def one_step_error(gain: Floats) -> float:
        predicted = loop.outputs(loop.run(initial_states, runs.u, runs.bounds, gain, runs.y)[:-1])
        squares = np.square((runs.y - predicted) / runs.scale)[task.counted]
        return np.log(squares.mean(axis=0) + 1e-20).sum()

    return min(gains, key=one_step_error)
