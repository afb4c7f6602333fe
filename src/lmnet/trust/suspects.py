"""Measurements that the rest of the data contradict."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from lmnet.estimation.data import Problem
from lmnet.estimation.robust import LEAST_SCALE, SEARCHED_ROWS, OutlierScreen
from lmnet.model.arrays import Floats, Ints
from lmnet.model.network import Network
from lmnet.runtime.threads import blocks, each

_FALSE_ALARM = 0.01  # the chance that clean, normal noise yields any suspect row
_LEAST_SUSPECT = 4.0  # standard deviations
_MOST = 1000


class Finding(NamedTuple):
    expected: float
    score: float  # the difference, in standard deviations


# By row of the problem and by column, counting the inputs and then the outputs.
Suspects = dict[tuple[int, int], Finding]


def find_suspects(network: Network, problem: Problem, held: Ints, errors: Floats) -> Suspects:
    """The worst first. The `errors` (outputs, rows) of the `held` rows were not fitted."""
    found = _lone_targets(problem) | _large_residuals(network, problem, held, errors)
    for row, column in problem.wild_inputs:
        found[row, column] = Finding(problem.rows.X[row, column], np.inf)
    return dict(sorted(found.items(), key=lambda item: -abs(item[1].score))[:_MOST])


def _large_residuals(network: Network, problem: Problem, held: Ints, errors: Floats) -> Suspects:
    """Targets far outside the band. Rows that were not held out are judged by their plain
    residuals: among so many rows, each has little leverage."""
    X, Y, _ = problem.rows
    scale = problem.outputs.scaling.scale
    residuals = Y - np.vstack(each(lambda rows: network.predict(X[rows]), blocks(len(X))))
    # With leverage, a left-out residual scatters more and a fitted one less. Between them lies the
    # fair size.
    sizes = np.abs(residuals)
    residuals[held] = errors.T * scale
    sizes = np.sqrt(sizes * np.abs(residuals))
    limit = max(-ndtri(_FALSE_ALARM / (2 * residuals.size)), _LEAST_SUSPECT)
    # Standard deviations cost more than predictions, so only large residuals get one.
    least = np.maximum(2 * limit * np.quantile(np.abs(residuals[held]), 0.25, axis=0), 1e-9 * scale)
    large = np.flatnonzero((np.abs(residuals) > least).any(axis=1))
    rows = np.setdiff1d(large, [row for row, _ in problem.wild_inputs])
    scores = np.copysign(sizes[rows], residuals[rows]) / network.std(X[rows])
    return {
        (rows[k], X.shape[1] + o): Finding((Y[rows[k]] - residuals[rows[k]])[o], scores[k, o])
        for k, o in np.argwhere((np.abs(scores) > limit) & (np.abs(residuals[rows]) > least))
    }


def _lone_targets(problem: Problem) -> Suspects:
    """An error so gross that the network has bent to it is still far from its neighbours."""
    data, scaling = problem.sample(SEARCHED_ROWS), problem.outputs.scaling
    screen, found = OutlierScreen(data), Suspects()
    for o, row in np.argwhere(screen.gross_targets()):
        around = data.y[o, screen.neighbours(np.array([row]))[0]]
        level = np.median(around)
        score = (data.y[o, row] - level) / max(1.5 * np.median(np.abs(around - level)), LEAST_SCALE)
        expected = scaling.offset[o] + scaling.scale[o] * level
        found[row, problem.rows.X.shape[1] + o] = Finding(expected, score)
    return found
