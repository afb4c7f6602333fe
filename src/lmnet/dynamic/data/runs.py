"""Measured runs as the fitting code sees them: end to end, without gaps."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lmnet.model.arrays import Floats, Ints

# The first rows of a run fix its initial state, so they are never held out.
LEAD = 10


@dataclass(frozen=True)
class Runs:
    u: Floats  # (rows, inputs)
    y: Floats  # (rows, outputs)
    bounds: Ints  # (runs + 1,): the first row of each run, and the number of rows
    u_names: tuple[str, ...]
    y_names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def run(self) -> Ints:
        """(rows,): the number of the row's run."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    @cached_property
    def age(self) -> Ints:
        """(rows,): the steps since the start of the row's run."""
        return np.arange(len(self)) - self.bounds[self.run]

    @cached_property
    def scale(self) -> Floats:
        """(outputs,): standard deviations, or 1 for a constant."""
        scale = self.y.std(axis=0)
        return np.where(scale > 1e-14 * np.abs(self.y).max(axis=0), scale, 1.0)

    def lagged(self, values: Floats, lag: int) -> Floats:
        """Values (rows, ...) from `lag` steps earlier. Before its start, a run stood still."""
        return values[np.arange(len(self)) - np.minimum(lag, self.age)]

    def thinned(self, n_rows: int, n_pieces: int = 5) -> "Runs":
        """About `n_rows` rows, in a few long pieces that are spread over the record."""
        if len(self) <= 1.2 * n_rows:
            return self
        length = n_rows // n_pieces
        firsts = np.linspace(0, len(self) - length, n_pieces).astype(int)
        rows = (firsts[:, None] + np.arange(length)).ravel()
        begins = np.flatnonzero((self.age[rows] == 0) | (np.arange(len(rows)) % length == 0))
        return replace(self, u=self.u[rows], y=self.y[rows], bounds=np.append(begins, len(rows)))

    def cut(self, length: int) -> "Runs":
        """The same rows, as runs of about `length`."""
        left = self.bounds[self.run + 1] - np.arange(len(self))
        begins = (self.age % length == 0) & ((self.age == 0) | (left > length / 2))
        return replace(self, bounds=np.append(np.flatnonzero(begins), len(self)))

    def differenced(self, outputs: list[int]) -> "Runs":
        """With some outputs replaced by their change from the step before."""
        y, starts = self.y.copy(), self.bounds[:-1]
        y[:, outputs] -= self.lagged(self.y[:, outputs], 1)
        y[starts[:, None], outputs] = y[np.minimum(starts + 1, len(y) - 1)[:, None], outputs]
        return replace(self, y=y)
