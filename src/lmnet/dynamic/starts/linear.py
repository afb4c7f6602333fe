"""Linear models to start from: ARX by least squares, and state space by a subspace method.

Each is a matrix from `[1, the network's inputs]` to its outputs, in the user's units.
"""

from typing import NamedTuple

import numpy as np

from lmnet.dynamic.data.runs import Runs
from lmnet.dynamic.forms import Form
from lmnet.estimation.linear.least_squares import LeastSquares
from lmnet.model.arrays import Flags, Floats, Ints
from lmnet.model.features.scaling import Scaling

_LARGEST_POLE = 0.999  # of a start; refinement may move it on
_HORIZON = 15  # steps of past and of future in the subspace method
_SUBSPACE_ROWS = 20_000
_LONGEST_DEAD_TIME = 100
_DEAD_TIME_ORDER = 3


class Start(NamedTuple):
    matrix: Floats
    inputs: Floats  # (rows, inputs): typical values of the network's inputs


def regress(X: Floats, Y: Floats, ridge: float = 1e-9) -> Floats:
    """The matrix from `[1, x]` to y, for tables (rows, columns)."""
    scaling, centre = Scaling.of(X, np.ones(len(X))), Y.mean(axis=0)
    columns = np.vstack([np.ones(len(X)), scaling.apply(X), (Y - centre).T])
    matrix = LeastSquares(1 + X.shape[1], ridge * len(X)).solve(columns @ columns.T)
    slopes = matrix[:, 1:] / scaling.scale
    return np.column_stack([matrix[:, 0] + centre - slopes @ scaling.offset, slopes])


def usable(runs: Runs, trained: Flags, past: int, future: int = 0) -> Ints:
    """The rows whose window lies in one run and holds no held-out row."""
    rows = np.flatnonzero(runs.age[: max(len(runs) - future, 0)] >= past)
    rows = rows[runs.age[rows + future] == runs.age[rows] + future]
    gaps = np.append(0, np.cumsum(~trained))
    return rows[gaps[rows + future + 1] == gaps[rows - past]]


def arx(form: Form, runs: Runs, trained: Flags) -> Start:
    """Unstable poles are drawn in, since the simulation must stay finite to be refined."""
    rows = usable(runs, trained, form.longest_lag)
    inputs = form.regressors(runs)[rows]
    matrix = np.zeros((runs.y.shape[1], 1 + inputs.shape[1]))
    columns = np.append(0, 1 + form.consequent)
    matrix[:, columns] = regress(inputs[:, form.consequent], runs.y[rows])
    lags = np.array([lag for own in form.all_lags[0] for lag in own], dtype=int)
    wiring = form.wiring
    by_state = np.eye(wiring.first_output + len(matrix), wiring.n_fed)
    by_state[wiring.first_output :, wiring.taps[: len(lags)]] = matrix[:, 1 : 1 + len(lags)]
    radius = _radius(by_state[wiring.sources[: wiring.n_fed]])
    if radius > _LARGEST_POLE:
        matrix[:, 1 : 1 + len(lags)] *= (_LARGEST_POLE / radius) ** lags
        matrix[:, 0] = runs.y[rows].mean(axis=0) - matrix[:, 1:] @ inputs.mean(axis=0)
    return Start(matrix, inputs)


def subspace(form: Form, runs: Runs, trained: Flags, with_past_outputs: bool) -> Start:
    """The states are the combinations of the past that best predict the future outputs, once the
    future inputs are allowed for. They are uncorrelated, and of unit variance.

    Past outputs sharpen that on clean data. Without them, it is not misled by disturbances.
    """
    n_states, inputs = form.n_states, form.regressors(runs)
    u, y = (Scaling.of(part, np.ones(len(part))).apply(part).T for part in (inputs, runs.y))
    width = u.shape[1] + y.shape[1]
    horizon = max(
        min(_HORIZON, trained.sum() // (8 * width), np.diff(runs.bounds).max() // 5),
        -(-n_states // y.shape[1]),
    )
    rows = usable(runs, trained, horizon, horizon)[:_SUBSPACE_ROWS]
    while len(rows) < 2 * (n_states + width) and horizon > -(-n_states // y.shape[1]):
        horizon -= 1
        rows = usable(runs, trained, horizon, horizon)
    known = np.hstack([u, y]) if with_past_outputs or u.shape[1] * horizon < n_states else u

    def window(values: Floats, first: int, shift: int = 0) -> Floats:
        return np.hstack([values[rows + shift + step] for step in range(first, first + horizon)])

    past = window(known, -horizon)
    from_past = regress(np.hstack([past, window(u, 0)]), window(y, 0), ridge=1e-7)[
        :, 1 : 1 + past.shape[1]
    ]
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(past @ from_past.T, rowvar=False)))
    sizes = np.sqrt(np.maximum(variances[::-1][:n_states], 1e-12 * variances[-1]) + 1e-30)
    onto_states = from_past.T @ directions[:, ::-1][:, :n_states] / sizes
    centre = past.mean(axis=0)
    now, then = (past - centre) @ onto_states, (window(known, -horizon, 1) - centre) @ onto_states
    seen = np.hstack([now, inputs[rows]])
    matrix = regress(seen, np.hstack([then, runs.y[rows]]))
    A = matrix[:n_states, 1 : 1 + n_states]
    A *= min(_LARGEST_POLE / max(_radius(A), 1e-9), 1.0)
    return Start(matrix, seen)


def dead_times(runs: Runs) -> list[int]:
    """For each input, the longest delay at which a low-order ARX model is still at its best."""
    n_inputs, order = runs.u.shape[1], _DEAD_TIME_ORDER
    longest = int(min(_LONGEST_DEAD_TIME, np.diff(runs.bounds).max() // 8))
    rows = np.flatnonzero(runs.age >= longest + order)[:4000]
    found = [0] * n_inputs
    if len(rows) < 5 * (order + 1) * (n_inputs + runs.y.shape[1]):
        return found
    y = (runs.y - runs.y.mean(axis=0)) / runs.scale
    past = np.hstack([y[rows - lag] for lag in range(1, order + 1)])

    def loss(delays: list[int]) -> float:
        X = np.column_stack(
            [
                past,
                *(runs.u[rows - d - lag, i] for i, d in enumerate(delays) for lag in range(order)),
            ]
        )
        matrix = regress(X, y[rows])
        return np.log(
            np.square(y[rows] - matrix[:, 0] - X @ matrix[:, 1:].T).mean(axis=0) + 1e-14
        ).sum() * len(rows)

    for i in [*range(n_inputs)] * min(n_inputs, 2):
        losses = np.array(
            [loss([*found[:i], delay, *found[i + 1 :]]) for delay in range(longest + 1)]
        )
        # Among so many delays one wins by chance, so it must clearly beat none at all.
        is_clear = losses.min() < losses[0] - max(20, 0.1 * len(rows))
        found[i] = int(np.flatnonzero(losses < losses.min() + 6)[-1]) if is_clear else 0
    return found


def _radius(matrix: Floats) -> float:
    return float(np.abs(np.linalg.eigvals(matrix)).max(initial=0.0))
