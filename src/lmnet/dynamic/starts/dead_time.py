"""Finding how many steps pass before an input shows in the outputs."""

import numpy as np

from lmnet.dynamic.data.runs import Runs
from lmnet.dynamic.starts.linear import regress

_LONGEST_DEAD_TIME = 100
_DEAD_TIME_ORDER = 3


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
        u = (runs.u[rows - d - lag, i] for i, d in enumerate(delays) for lag in range(order))
        X = np.column_stack([past, *u])
        matrix = regress(X, y[rows])
        variances = np.square(y[rows] - matrix[:, 0] - X @ matrix[:, 1:].T).mean(axis=0)
        return np.log(variances + 1e-14).sum() * len(rows)

    for i in [*range(n_inputs)] * min(n_inputs, 2):
        losses = np.array([loss([*found[:i], d, *found[i + 1 :]]) for d in range(longest + 1)])
        # Among so many delays one wins by chance, so it must clearly beat none at all.
        is_clear = losses.min() < losses[0] - max(20, 0.1 * len(rows))
        found[i] = int(np.flatnonzero(losses < losses.min() + 6)[-1]) if is_clear else 0
    return found
