"""What the trees of a stack show of their errors."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree

from lmnet.estimation.data import Data, Problem
from lmnet.estimation.robust import OutlierScreen
from lmnet.growth.refined.tree import RefinedStep
from lmnet.model.arrays import Floats, Ints
from lmnet.selection.scores import left_out
from lmnet.selection.sizes import History

_MIDPOINTS = 200


class FoldTree(NamedTuple):
    step: RefinedStep  # refined on all rows
    history: History
    rows: Ints  # that it was grown without
    errors: Floats  # (outputs, rows): on those, before it saw them


@dataclass(frozen=True)
class TreeErrors:
    """Everything is standardised, with one row of each array for each output."""

    data: Data
    weights: Floats  # of all rows: less for a gross error
    rows: Ints  # that some tree was grown without
    far: Floats  # that tree's errors on them
    near: Floats  # the leave-one-out errors of the trees' mean, on the first rows
    midpoints: Floats  # (axes, points): each halfway from a row to one of its neighbours
    between: Floats  # (trees, outputs, points): the trees' answers there

    @classmethod
    def of(cls, trees: list[FoldTree], problem: Problem, n_rows: int, is_robust: bool) -> Self:
        data, X = problem.sample(n_rows).rounded(), problem.rows.X[:n_rows]
        sums, counts = np.zeros((2, *data.y.shape))
        for tree in trees:
            sums[:, tree.rows] += tree.errors
            counts[:, tree.rows] += 1
        rows = np.flatnonzero(counts[0])
        steps = [tree.step for tree in trees]
        residuals = data.y - np.mean([step.outputs(X) for step in steps], axis=0)
        first = slice(min(step.leverage.shape[1] for step in steps))
        leverage = np.mean([step.leverage[:, first] for step in steps], axis=0)
        credence = OutlierScreen(data).credence(residuals) if is_robust else np.ones_like(residuals)
        z = data.z.T[:_MIDPOINTS]
        neighbours = KDTree(z).query(z, [min(len(z), 2 * z.shape[1])])[1][:, 0]
        midpoints = (X[: len(z)] + X[neighbours]) / 2
        return cls(
            data,
            credence.clip(1e-12) * data.weights / data.weights.mean(),
            rows,
            sums[:, rows] / counts[:, rows],
            left_out(residuals[:, first], leverage),
            problem.features.evaluate(midpoints)[0],
            np.array([step.outputs(midpoints) for step in steps]),
        )
