"""The splitter: which rows are held out of a fit together.

A held-out row tells how a model does on new data only if it lies as far from the other rows as new
points will. So rows are put in groups first, and a group is never divided.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from lmnet.estimation.data import Problem
from lmnet.model.arrays import Flags, Floats, Ints, chunks
from lmnet.model.domain import squares_between

N_FOLDS = 5
SPLIT_ROWS = 50_000  # among more rows, only the first are held out
_ALL_FOLDS_ROWS = 2000
_PROBES, _COMPARED_ROWS = 200, 10_000  # from which, and to which, distances are measured
_CLUSTERED_ROWS = 2000
# These quantiles of held-out rows' distances must reach these shares of new points'.
_QUANTILES, _FAR_ENOUGH = np.array([0.03, 0.4]), np.array([0.1, 0.75])
_LEAST_GROUPS = 4 * N_FOLDS
# Errors often agree over a longer stretch than inputs do, so groups go to the folds in blocks.
MOST_BLOCKS = 100


@dataclass(frozen=True)
class Folds:
    """Each row's `group` (rows,), counted from 0, and its `fold`, or -1 if it is never held out."""

    group: Ints
    fold: Ints

    @property
    def n_groups(self) -> int:
        return int(self.group.max()) + 1

    @property
    def are_single(self) -> bool:
        """Whether the rows count as independent."""
        return self.n_groups == len(self.group)

    @cached_property
    def parts(self) -> list[Ints]:
        """The rows of each fold that has any."""
        return [rows for fold in range(N_FOLDS) if len(rows := np.flatnonzero(self.held_out(fold)))]

    def describe(self) -> str:
        """How the rows are held out, in words."""
        return "one by one" if self.are_single else f"in {self.n_groups:,} groups"

    def held_out(self, fold: int) -> Flags:
        """(rows,). The first few folds lie far apart, and their numbers wrap around."""
        return self.fold == 2 * fold % N_FOLDS


def by_groups(groups: Ints) -> Folds:
    """Equal blocks of groups, in the order of their numbers (rows,). Fold 0 is the last block."""
    numbers, group = np.unique(groups, return_inverse=True)
    return Folds(group, (len(numbers) - 1 - group) * N_FOLDS // len(numbers))


def by_distance(u: Floats) -> Folds:
    """For shuffled, standardised rows (rows, inputs). Repeats, sweeps and stretches of a log become
    groups: Ward's clusters are merged until a row is about as far from the other groups
    as a new point is from all rows (Linnenbrink and others, 2024)."""
    u, groups = np.round(u, 6), np.arange(len(u))  # other units change the last bits
    compared = u[:_COMPARED_ROWS]
    distances = squares_between(u[:_PROBES], compared)
    wanted = _FAR_ENOUGH**2 * _new_distances(compared)

    def is_far(groups: Ints) -> bool:
        is_other = groups[:_PROBES, None] != groups[:_COMPARED_ROWS]
        nearest = distances.min(axis=1, where=is_other, initial=1e30)
        return bool((np.quantile(nearest, _QUANTILES) > wanted - 1e-9).all())

    count = min(len(u), _CLUSTERED_ROWS)
    if count <= _LEAST_GROUPS or is_far(groups):
        return by_groups(groups)
    tree = ward(u[:count])
    parts = chunks(len(u), count)
    nearest = np.hstack([squares_between(u[rows], u[:count]).argmin(axis=1) for rows in parts])
    while count > _LEAST_GROUPS and not is_far(groups):
        count = max(int(0.8 * count), _LEAST_GROUPS)
        groups = fcluster(tree, count, "maxclust")[nearest]
    blocks = fcluster(tree, min(count, MOST_BLOCKS), "maxclust")[nearest]
    mixed = np.random.default_rng(0).permutation(blocks.max() + 1)[blocks]
    return Folds(by_groups(groups).group, by_groups(mixed).fold)


def without_fold(problem: Problem, folds: Folds, number: int, veto: float) -> tuple[Problem, Ints]:
    """A problem's first rows but for one fold, and that fold's rows."""
    held = folds.parts[number % len(folds.parts)]
    kept = np.delete(np.arange(len(folds.group)), held)
    far_rows = None if folds.are_single else problem.rows.take(held)
    training = problem.rows.take(kept)
    return replace(problem, rows=training, far_rows=far_rows, veto=veto, remote=None), held


def affordable_folds(n_rows: int) -> int:
    """How many folds to hold out in turn. On more rows, a fit costs more and scatters less."""
    return min(max(round(N_FOLDS * (_ALL_FOLDS_ROWS / n_rows) ** 0.5), 1), N_FOLDS)


def by_time(age: Ints, lead: int) -> Folds:
    """Contiguous blocks of runs that lie end to end. `age` (rows,) counts the steps since a run's
    start. A run's first `lead` rows fix its initial state, so they are never held out."""
    folds = by_groups(np.arange(len(age)))
    is_lead = age < min(lead, len(age) // (2 * N_FOLDS))
    return Folds(folds.group, np.where(is_lead, -1, folds.fold))


def _new_distances(u: Floats) -> Floats:
    """Quantiles of new points' squared distances to the rows. New points mix the coordinates of
    different rows: along the inputs, or along the principal axes if that keeps them nearer."""
    rows = np.random.default_rng(0).integers(len(u), size=(_PROBES, u.shape[1]))
    turned = u @ np.linalg.eigh(u.T @ u)[1]
    nearest = [squares_between(np.take_along_axis(v, rows, 0), v).min(axis=1) for v in (u, turned)]
    return np.quantile(nearest, _QUANTILES, axis=1).min(axis=1)
