"""Training rows, as the user gave them and as the fitting code works on them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lmnet.model.arrays import Floats, Ints, chunks
from lmnet.model.features import Features, Signals

_HANDFUL = 40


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
        order = np.flatnonzero(self.weights > 0)
        order = order[np.argsort(self.X[order, 0])]
        is_new = np.append(True, np.diff(self.X[order, 0]) != 0)
        for column in (*self.X.T[1:], *self.Y.T):
            tied = np.flatnonzero(~is_new | np.append(~is_new[1:], False))
            if len(tied) == 0:
                break
            order[tied] = order[tied][np.lexsort((column[order[tied]], np.cumsum(is_new)[tied]))]
            is_new[tied[1:]] |= np.diff(column[order[tied]]) != 0
        weights = np.add.reduceat(self.weights[order], np.flatnonzero(is_new))
        # Weights that were normalised to sum to one still stand for this many measurements.
        weights /= min(weights.mean(), 1.0)
        shuffle = rng.permutation(len(weights))
        distinct = order[is_new][shuffle]
        rank, places = np.empty_like(shuffle), np.full(len(self.X), -1)
        rank[shuffle] = np.arange(len(shuffle))
        places[order] = rank[np.cumsum(is_new) - 1]
        return Rows(
            self.X.take(distinct, axis=0), self.Y.take(distinct, axis=0), weights[shuffle]
        ), places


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
        for part in chunks(len(rows.X), height):
            z, terms = features.evaluate(rows.X[part])
            np.concatenate([terms, outputs.scaling.apply(rows.Y[part]), z], out=table[:, part])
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

    @cached_property
    def affine_z(self) -> Floats:
        """The premise under a row of ones, as gates see it."""
        return np.vstack([self.terms[0], self.z])

    def rounded(self) -> "Data":
        """To about seven digits. Other units change the last bits of the standardised rows, and
        an iterative fit would blow that up into another model."""
        table, weights = np.round(self.table * 2**24) / 2**24, self.weights.astype(np.float32)
        return Data(
            table, np.maximum(weights, 1e-30, dtype=np.float64), self.n_terms, self.n_outputs
        )

    def take(self, rows: Ints) -> "Data":
        return Data(self.table.take(rows, axis=1), self.weights[rows], self.n_terms, self.n_outputs)


@dataclass(frozen=True)
class Problem:
    """What is to be fitted: canonical rows, and how the network sees them."""

    rows: Rows
    features: Features
    outputs: Signals
    validation: Rows | None = None
    wild_inputs: tuple[tuple[int, int], ...] = ()  # rows and columns that were set aside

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
        return replace(self, rows=Rows(X, Y, weights * worth))

    def premise_extent(self) -> Floats:
        """(2, axes): the least and greatest premise."""
        corners = np.array([self.rows.X.min(axis=0), self.rows.X.max(axis=0)])
        return self.features.standardise(corners)[self.features.premise].T

    def parts(self, height: int) -> Iterator[tuple[Rows, Data]]:
        """All rows in chunks, for work on arrays of shape (height, rows)."""
        for part in chunks(len(self.rows.X), height):
            rows = self.rows.take(part)
            yield rows, self.standardised(rows)
