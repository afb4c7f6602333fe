"""The splitter: which rows are held out of a fit together.

A held-out row tells how a model does on new data only if no twin of it stays in the fit. So rows
are put in groups first, and a group is never divided.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from lmnet.model.arrays import Flags, Floats, Ints
from lmnet.model.features.scaling import Scaling

N_FOLDS = 5
_JITTER = 0.01  # standard deviations of an input, by which a bench misses its set point
_NEAR_ROWS = 5000  # among more, close rows are no longer a sign of repeats


@dataclass(frozen=True)
class Folds:
    """`of_row` (rows,) holds each row's fold, or -1 for a row that is never held out."""

    of_row: Ints
    n_groups: int

    def held_out(self, fold: int) -> Flags:
        """(rows,). The first few folds lie far apart, and their numbers wrap around."""
        return self.of_row == 2 * fold % N_FOLDS


def by_groups(groups: Ints) -> Folds:
    """Equal blocks of groups, in the order of their numbers (rows,). Fold 0 is the last block."""
    numbers, group = np.unique(groups, return_inverse=True)
    return Folds((len(numbers) - 1 - group) * N_FOLDS // len(numbers), len(numbers))


def by_repeats(X: Floats) -> Folds:
    """For shuffled rows (rows, inputs). Repeats of a set point are a group, in spite of jitter."""
    points, first_rows, point = np.unique(X, axis=0, return_index=True, return_inverse=True)
    if N_FOLDS <= len(points) <= _NEAR_ROWS:
        u = Scaling.of(points, np.ones(len(points))).apply(points).T
        radius = _JITTER * np.sqrt(u.shape[1])
        distances, near = KDTree(u).query(u, 5, distance_upper_bound=radius)
        is_near = np.isfinite(distances)
        links = np.nonzero(is_near)[0], near[is_near]
        _, cluster = connected_components(coo_array((np.ones(is_near.sum()), links)))
        # A group takes the place of one fixed point, or large groups would all come first.
        leader = np.unique(cluster, return_index=True)[1][cluster]
        chains = cluster[np.linalg.norm(u - u[leader], axis=1) > 3 * radius]  # are just dense
        first_rows = np.where(np.isin(cluster, chains), first_rows, first_rows[leader])
    return by_groups(first_rows[point.ravel()])


def by_time(age: Ints, lead: int) -> Folds:
    """Contiguous blocks of runs that lie end to end. `age` (rows,) counts the steps since a run's
    start. A run's first `lead` rows fix its initial state, so they are never held out."""
    folds = by_groups(np.arange(len(age)))
    is_lead = age < min(lead, len(age) // (2 * N_FOLDS))
    return Folds(np.where(is_lead, -1, folds.of_row), folds.n_groups)
