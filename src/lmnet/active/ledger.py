"""What has been asked and told. It changes only by events, so a checkpoint can replay them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from scipy.spatial import KDTree

from lmnet.active.journal import Asked, Checked, Confirmed, Event, Told
from lmnet.active.space import Space
from lmnet.model.arrays import Flags, Floats, require

_SAME_POINT = 0.02  # of each input's range. A test bench misses its set points by a little.


@dataclass(frozen=True)
class Ledger:
    """The results and the pending points of a campaign."""

    space: Space
    X: Floats  # (results, inputs), in the order told
    Y: Floats  # (results, outputs); a failed point has NaN
    was_asked: Flags
    errors: tuple[str, ...]
    pending: Floats
    outputs: tuple[str, ...] = ()  # if the user named them
    is_flat: bool = True
    checks: tuple[Checked, ...] = ()
    confirmed: Confirmed | None = None

    @classmethod
    def empty(cls, space: Space) -> "Ledger":
        nowhere = np.empty((0, len(space)))
        return cls(space, nowhere, np.empty((0, 1)), np.empty(0, dtype=bool), (), nowhere)

    def __len__(self) -> int:
        return len(self.X)

    @cached_property
    def succeeded(self) -> Flags:
        return ~np.isnan(self.Y.sum(axis=1))

    @property
    def n_successes(self) -> int:
        return int(self.succeeded.sum())

    @property
    def n_failures(self) -> int:
        return len(self) - self.n_successes

    @property
    def output_names(self) -> tuple[str, ...]:
        numbered = tuple(f"y{o}" for o in range(self.Y.shape[1]))
        return self.outputs or (("y",) if self.is_flat else numbered)

    def successes(self, first: int = 0, end: int | None = None) -> tuple[Floats, Floats]:
        """X and Y of the successes from number `first` to `end`."""
        rows = np.flatnonzero(self.succeeded)[first:end]
        return self.X[rows], self.Y[rows]

    def framed(self, Y: Floats) -> Any:
        """Outputs as the user gave them."""
        if not self.outputs:
            return Y[:, 0].copy() if self.is_flat else Y.copy()
        frame = pd.DataFrame(Y, columns=list(self.outputs))
        return frame.iloc[:, 0] if self.is_flat else frame

    def without_repeats(self, event: Told) -> Told | None:
        """The event without results that are known already, or None if that leaves none."""
        self.after(event)  # refuses results that do not fit the earlier ones
        known = {row.tobytes() for row in np.hstack([self.X, self.Y])}
        rows = np.hstack([event.X, np.array(event.y, dtype=float)])
        is_new = self._matches(np.array(event.X))[0] | [row.tobytes() not in known for row in rows]
        X, y = (list(compress(part, is_new)) for part in (event.X, event.y))
        return structs.replace(event, X=X, y=y) if X else None

    def after(self, event: Event) -> "Ledger":
        """The ledger after an event. One that does not fit is a ValueError."""
        if isinstance(event, Checked):
            return replace(self, checks=(*self.checks, event))
        if isinstance(event, Confirmed):
            if not 0 < event.n_rows <= self.n_successes:
                raise ValueError("a confirmation should follow its results")
            return replace(self, confirmed=event)
        if {len(x) for x in event.X} != {len(self.space)}:
            raise ValueError(f"a point should have {len(self.space)} inputs")
        X = np.array(event.X)
        if isinstance(event, Asked):
            return replace(self, pending=np.vstack([self.pending, X]))
        if isinstance(event, Told):
            return self._told(X, event)
        forgotten = set(map(tuple, event.X))
        pending = self.pending[[tuple(x) not in forgotten for x in self.pending]]
        kept = self.succeeded | np.array([tuple(x) not in forgotten for x in self.X], dtype=bool)
        ledger = replace(self, X=self.X[kept], Y=self.Y[kept], was_asked=self.was_asked[kept])
        return replace(ledger, errors=tuple(compress(self.errors, kept)), pending=pending)

    def _told(self, X: Floats, event: Told) -> "Ledger":
        require(len(event.y) == len(X), f"X has {len(X)} rows, but y has {len(event.y)}")
        old, new, ledger = self.Y, np.array(event.y, dtype=float), self
        if np.isnan(new).all():
            new = np.full((len(X), old.shape[1]), np.nan)
        elif np.isnan(old).all():  # the first values say what the outputs are
            old = np.full((len(old), new.shape[1]), np.nan)
            ledger = replace(self, outputs=tuple(event.outputs), is_flat=event.is_flat)
        refusal = f"y has {new.shape[1]} outputs, but earlier results had {old.shape[1]}"
        require(new.shape[1] == old.shape[1], refusal)
        answers, waits = self._matches(X)
        ledger = replace(ledger, X=np.vstack([self.X, X]), Y=np.vstack([old, new]), confirmed=None)
        was_asked = np.append(self.was_asked, answers)
        errors = self.errors + (event.error,) * len(X)
        return replace(ledger, was_asked=was_asked, errors=errors, pending=self.pending[waits])

    def _matches(self, X: Floats) -> tuple[Flags, Flags]:
        """Which points answer a pending one, and which pending ones still wait."""
        answers, waits = np.zeros(len(X), dtype=bool), np.ones(len(self.pending), dtype=bool)
        if len(self.pending):
            tree, places = KDTree(self.space.places(self.pending)), self.space.places(X)
            gaps, near = tree.query(places, 8, p=np.inf, distance_upper_bound=_SAME_POINT)
            closest_first = gaps.argsort(axis=None)[: np.isfinite(gaps).sum()]
            for row, rank in zip(*np.unravel_index(closest_first, gaps.shape), strict=True):
                if not answers[row] and waits[near[row, rank]]:
                    answers[row], waits[near[row, rank]] = True, False
        return answers, waits
