"""Training rows, as the user gave them and as the fitting code works on them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple, Protocol

import numpy as np

from lmnet.model.arrays import Flags, Floats, Ints, chunks
from lmnet.model.features.features import Features, Signals
from lmnet.runtime.threads import added, blocks, each, in_order, together

_HANDFUL = 40
LIGHT_ROWS = 25_000  # a thread's least share of a pass that does little for each row
_SIDE_BY_SIDE = 64
_ROOMY = 3  # times the usual chunk, so that threads seldom wait for the interpreter


def extent(table: Floats) -> Floats:
    """The least and the greatest of each column, (2, columns)."""
    if len(table) >= 2 * LIGHT_ROWS:
        table = np.vstack(each(extent, [table[part] for part in blocks(len(table), LIGHT_ROWS)]))
    whole = len(table) // _SIDE_BY_SIDE * _SIDE_BY_SIDE
    if whole and table.flags.c_contiguous:  # NumPy is quick only along long rows
        wide = table[:whole].reshape(-1, _SIDE_BY_SIDE, table.shape[1])
        table = np.vstack([wide.min(axis=0), wide.max(axis=0), table[whole:]])
    return np.array([table.min(axis=0), table.max(axis=0)])


class Rows(NamedTuple):
    """Measurements in the user's units."""

    X: Floats  # (rows, inputs)
    Y: Floats  # (rows, outputs)
    weights: Floats  # (rows,): frequencies

    def take(self, rows: slice | Ints) -> "Rows":
        return Rows(self.X[rows], self.Y[rows], self.weights[rows])

    def canonical(self, rng: np.random.Generator) -> tuple["Rows", Ints]:
        """The distinct rows of positive weight, shuffled, with the weights of repeats added up.

        So a fit cannot tell repeats from weights, nor one row order from another, and the
        first rows of any subset are a random sample of it. Also gives the place of each
        given row among them, or -1.
        """
        order, is_new = self._sorted()
        firsts = np.flatnonzero(is_new)
        shuffle, weights = together(
            lambda: rng.permutation(len(firsts)),
            lambda: np.add.reduceat(self.weights[order], firsts),
        )
        # Weights that were normalised to sum to one still stand for this many measurements.
        weights /= min(weights.mean(), 1.0)
        result = Rows(*(np.empty((len(firsts), *array.shape[1:])) for array in self))

        def gather(part: slice) -> None:
            rows = order[firsts[shuffle[part]]]
            result.X[part], result.Y[part] = self.X[rows], self.Y[rows]
            result.weights[part] = weights[shuffle[part]]

        rank, places = np.empty_like(shuffle), np.full(len(self.X), -1)

        def place() -> None:
            rank[shuffle] = np.arange(len(shuffle))
            places[order] = rank[np.cumsum(is_new) - 1]

        together(place, *(partial(gather, part) for part in blocks(len(firsts), LIGHT_ROWS)))
        return result, places

    def _sorted(self) -> tuple[Ints, Flags]:
        """The order of the rows of positive weight, and which then differ from the one before."""
        keys = np.ascontiguousarray(self.X[:, 0])
        is_low, has_weight = keys < np.median(keys[:: len(keys) // 1000 + 1]), self.weights > 0

        def half(is_in: Flags) -> tuple[Ints, Flags]:
            order = np.flatnonzero(is_in)
            order = order[np.argsort(keys[order])]
            is_new = np.diff(keys[order], prepend=-np.inf) != 0
            for column in (*self.X.T[1:], *self.Y.T):
                tied = np.flatnonzero(~is_new | ~np.roll(is_new, -1))
                if len(tied) == 0:
                    break
                ranks = np.lexsort((column[order[tied]], np.cumsum(is_new)[tied]))
                order[tied] = order[tied][ranks]
                is_new[tied[1:]] |= np.diff(column[order[tied]]) != 0
            return order, is_new

        orders, are_new = zip(*each(half, [is_low & has_weight, ~is_low & has_weight]), strict=True)
        return np.concatenate(orders), np.concatenate(are_new)


@dataclass(frozen=True)
class Data:
    """Standardised rows. One table holds terms, targets and premise, so one gather takes all."""

    table: Floats  # (terms + outputs + axes, rows)
    weights: Floats
    n_terms: int
    n_outputs: int

    @classmethod
    def of(cls, rows: Rows, features: Features, outputs: Signals) -> "Data":
        height = features.basis.n_terms + len(outputs) + len(features.premise)
        table = np.empty((height, len(rows.X)))

        def fill(part: slice) -> None:
            z, terms = features.evaluate(rows.X[part])
            np.concatenate([terms, outputs.scaling.apply(rows.Y[part]), z], out=table[:, part])

        each(fill, list(chunks(len(rows.X), -(-height // _ROOMY))))
        return cls(table, rows.weights, features.basis.n_terms, len(outputs))

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def terms(self) -> Floats:
        return self.table[: self.n_terms]

    @property
    def y(self) -> Floats:
        return self.table[self.n_terms : self.n_terms + self.n_outputs]

    @property
    def columns(self) -> Floats:
        """Terms and targets: what least squares needs."""
        return self.table[: self.n_terms + self.n_outputs]

    @property
    def z(self) -> Floats:
        return self.table[self.n_terms + self.n_outputs :]

    @property
    def affine_z(self) -> Floats:
        """The premise under a row of ones, as gates see it."""
        return np.vstack([self.terms[0], self.z])

    def rounded(self) -> "Data":
        """The data to about seven digits. Other units change the last bits of the standardised
        rows, and an iterative fit would blow that up into another model."""
        table, weights = self.table * 2**24, self.weights.astype(np.float32)
        np.rint(table, out=table)
        table /= 2**24
        return replace(self, table=table, weights=np.maximum(weights, 1e-30, dtype=np.float64))

    def take(self, rows: Ints) -> "Data":
        return Data(self.table.take(rows, axis=1), self.weights[rows], self.n_terms, self.n_outputs)


Combine = Callable[[Any, Any], Any]


class Remote(Protocol):
    """Rows that are too many for one machine."""

    @property
    def weight(self) -> float:
        """The total weight of the rows."""

    def total(self, function: Callable[[Rows], Any], combine: Combine) -> Any:
        """A function of each part of them, combined in a fixed order."""


@dataclass(frozen=True)
class Problem:
    """What is to be fitted: canonical rows, and how the network sees them."""

    rows: Rows
    features: Features
    outputs: Signals
    validation: Rows | None = None
    far_rows: Rows | None = None  # held out far from the others: they veto sizes that do badly
    veto: float = np.inf  # times the best size's RMSE on those rows is bad
    size_limit: int | None = None  # the most local models that such rows have let pass
    wild_inputs: tuple[tuple[int, int], ...] = ()  # rows and columns that were set aside
    remote: Remote | None = None  # all rows, if `rows` is only a sample

    @property
    def weight(self) -> float:
        return self.remote.weight if self.remote else float(self.rows.weights.sum())

    def standardised(self, rows: Rows) -> Data:
        return Data.of(rows, self.features, self.outputs)

    def sample(self, count: int) -> Data:
        """A random sample of the rows; all of them if they are few enough."""
        return self.standardised(self.rows.take(slice(count)))

    def for_search(self, count: int) -> "Problem":
        """A random sample on which to judge structure.

        Repeats of a row share its noise, so they are no evidence for a larger network. Only a
        handful of distinct rows count as more than they are.
        """
        X, Y, weights = self.rows.take(slice(count))
        worth = min(max(len(X), _HANDFUL) / weights.sum(), 1.0)
        return replace(self, rows=Rows(X, Y, weights * worth), remote=None)

    def premise_extent(self) -> Floats:
        """(2, axes): the least and greatest premise."""
        return self.features.standardise(extent(self.rows.X))[self.features.premise].T

    def total(
        self, function: Callable[[Rows, Data], Any], height: int, combine: Combine = added
    ) -> Any:
        """A function of each chunk of all rows, for work on arrays (height, rows), combined.

        It may be sent to other machines, so it should not hold on to the problem.
        """
        over = partial(_over_chunks, function, self.features, self.outputs, height, combine)
        if self.remote:
            return self.remote.total(over, combine)
        parts = [self.rows.take(part) for part in blocks(len(self.rows.X))]
        return reduce(combine, in_order(over, parts))


def _over_chunks(
    function: Callable[[Rows, Data], Any],
    features: Features,
    outputs: Signals,
    height: int,
    combine: Combine,
    rows: Rows,
) -> Any:
    pieces = map(rows.take, chunks(len(rows.X), -(-height // _ROOMY)))
    return reduce(combine, (function(piece, Data.of(piece, features, outputs)) for piece in pieces))
