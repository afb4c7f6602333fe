"""Linear models to start from: ARX by least squares, and state space by a subspace method."""

from typing import NamedTuple

import numpy as np

from lmnet.dynamic.objective.stability import spectral_radius, transition
from lmnet.dynamic.objective.task import Task
from lmnet.estimation.linear.least_squares import LeastSquares
from lmnet.model.arrays import Floats, Ints
from lmnet.model.features.scaling import Scaling

_LARGEST_POLE = 0.999  # of a start; refinement may move it on
_HORIZON = 15  # steps of past and of future in the subspace method
_SUBSPACE_ROWS = 20_000


class LinearModel(NamedTuple):
    matrix: Floats  # from `[1, the network's inputs]` to its outputs, in the user's units
    inputs: Floats  # (rows, inputs): typical values of the network's inputs


def regress(X: Floats, Y: Floats, ridge: float = 1e-9) -> Floats:
    """The matrix from `[1, x]` to y, for tables (rows, columns)."""
    scaling, centre = Scaling.of(X, np.ones(len(X))), Y.mean(axis=0)
    columns = np.vstack([np.ones(len(X)), scaling.apply(X), (Y - centre).T])
    matrix = LeastSquares(1 + X.shape[1], ridge * len(X)).solve(columns @ columns.T)
    slopes = matrix[:, 1:] / scaling.scale
    return np.column_stack([matrix[:, 0] + centre - slopes @ scaling.offset, slopes])


def usable(task: Task, past: int, future: int = 0) -> Ints:
    """The rows whose window lies in one run and holds no held-out row."""
    runs = task.runs
    rows = np.flatnonzero(runs.age[: max(len(runs) - future, 0)] >= past)
    rows = rows[runs.age[rows + future] == runs.age[rows] + future]
    gaps = np.append(0, np.cumsum(~task.trained))
    return rows[gaps[rows + future + 1] == gaps[rows - past]]


def has_rows(task: Task) -> bool:
    """Whether there are two rows for each coefficient of a linear model."""
    form = task.form
    rows = usable(task, form.longest_lag + form.n_states, form.n_states)
    return len(rows) >= 2 * (len(form.wiring.taps) + 1)


def arx(task: Task) -> LinearModel:
    """Unstable poles are drawn in, since the simulation must stay finite to be refined."""
    form, runs = task.form, task.runs
    rows = usable(task, form.longest_lag)
    inputs = form.regressors(runs)[rows]
    matrix = np.zeros((runs.y.shape[1], 1 + inputs.shape[1]))
    columns = np.append(0, 1 + form.consequent)
    matrix[:, columns] = regress(inputs[:, form.consequent], runs.y[rows])
    lags = np.array([lag for listed in form.all_lags[0] for lag in listed], dtype=int)
    radius = spectral_radius(transition(form.wiring, matrix[:, 1 : 1 + len(lags)]))
    if radius > _LARGEST_POLE:
        matrix[:, 1 : 1 + len(lags)] *= (_LARGEST_POLE / radius) ** lags
        matrix[:, 0] = runs.y[rows].mean(axis=0) - matrix[:, 1:] @ inputs.mean(axis=0)
    return LinearModel(matrix, inputs)


def subspace(task: Task, with_past_outputs: bool) -> LinearModel:
    """The states are the combinations of the past that best predict the future outputs, once the
    future inputs are allowed for. They are uncorrelated, and of unit variance.

    Past outputs sharpen that on clean data. Without them, it is not misled by disturbances.
    """
    runs, n_states, inputs = task.runs, task.form.n_states, task.form.regressors(task.runs)
    u, y = (Scaling.of(part, np.ones(len(part))).apply(part).T for part in (inputs, runs.y))
    width = u.shape[1] + y.shape[1]
    shortest = -(-n_states // y.shape[1])
    longest = min(_HORIZON, task.trained.sum() // (8 * width), np.diff(runs.bounds).max() // 5)
    horizon = max(longest, shortest)
    rows = usable(task, horizon, horizon)[:_SUBSPACE_ROWS]
    while len(rows) < 2 * (n_states + width) and horizon > shortest:
        horizon -= 1
        rows = usable(task, horizon, horizon)
    known = np.hstack([u, y]) if with_past_outputs or u.shape[1] * horizon < n_states else u

    def window(values: Floats, first: int, shift: int = 0) -> Floats:
        return np.hstack([values[rows + shift + step] for step in range(first, first + horizon)])

    past = window(known, -horizon)
    to_future = regress(np.hstack([past, window(u, 0)]), window(y, 0), ridge=1e-7)
    from_past = to_future[:, 1 : 1 + past.shape[1]]
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(past @ from_past.T, rowvar=False)))
    sizes = np.sqrt(np.maximum(variances[::-1][:n_states], 1e-12 * variances[-1]) + 1e-30)
    onto_states = from_past.T @ directions[:, ::-1][:, :n_states] / sizes
    centre = past.mean(axis=0)
    now, then = (past - centre) @ onto_states, (window(known, -horizon, 1) - centre) @ onto_states
    seen = np.hstack([now, inputs[rows]])
    matrix = regress(seen, np.hstack([then, runs.y[rows]]))
    A = matrix[:n_states, 1 : 1 + n_states]
    A *= min(_LARGEST_POLE / max(spectral_radius(A), 1e-9), 1.0)
    return LinearModel(matrix, seen)
