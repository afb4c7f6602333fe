"""The inputs that may be measured: a box, and the part of it that is feasible.

Inside the package a point is its place in that box, from 0 to 1 along each input.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from lmnet.arguments import tables
from lmnet.model.arrays import Flags, Floats, require
from lmnet.model.limits import MAX_INPUTS, MAX_MAGNITUDE

_MOST_DRAWS = 2**18  # in search of feasible points


@dataclass(frozen=True)
class Space:
    """A box with named sides. `low` and `high` are (inputs,), and points (points, inputs)."""

    names: tuple[str, ...]
    is_named: bool
    low: Floats
    high: Floats
    feasible: Callable[[Any], Any] | None = None

    @classmethod
    def of(cls, bounds: Any, feasible: Callable[[Any], Any] | None = None) -> "Space":
        """The space of one (low, high) for each input, in a list or in a dict by name."""
        is_named = hasattr(bounds, "keys")
        wanted = "bounds should hold one (low, high) for each input"
        try:
            pairs = np.array(list(dict(bounds).values()) if is_named else bounds, float, ndmin=2)
        except (TypeError, ValueError):
            raise ValueError(f"{wanted}, but is {bounds!r}") from None
        require(pairs.ndim == 2 and pairs.shape[1] == 2, f"{wanted}, but has shape {pairs.shape}")
        require(len(pairs) <= MAX_INPUTS, f"there may be up to {MAX_INPUTS:,} inputs")
        numbered = (f"x{j}" for j in range(len(pairs)))
        names = tuple(map(str, bounds.keys()) if is_named else numbered)
        for name, (low, high) in zip(names, pairs, strict=True):
            wanted = f"the bounds of '{name}' should be finite with the lower first"
            is_valid = -MAX_MAGNITUDE < low <= high < MAX_MAGNITUDE
            require(is_valid, f"{wanted}, but are ({low:g}, {high:g})")
        require(np.ptp(pairs, axis=1).any(), "bounds should leave at least one input free to move")
        refusal = "feasible should be a function of one point"
        require(feasible is None or callable(feasible), refusal)
        return cls(names, is_named, pairs[:, 0], pairs[:, 1], feasible)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def is_free(self) -> Flags:
        return self.high > self.low

    def places(self, X: Floats) -> Floats:
        """Points in the unit box, from points in the user's units."""
        return (X - self.low) * self.is_free / np.where(self.is_free, self.high - self.low, 1.0)

    def values(self, places: Floats) -> Floats:
        """The inverse of `places`."""
        return np.clip(self.low + places * (self.high - self.low), self.low, self.high)

    def read(self, X: Any) -> Floats:
        """A user's points, or a single one, checked and as (points, inputs)."""
        if isinstance(X, pd.Series) and set(self.names) <= set(X.index):
            X = X.to_dict()
        if not hasattr(X, "keys") or isinstance(X, pd.Series):
            X = np.asarray(X)
            X = X.reshape((-1, 1) if len(self) == 1 else (1, -1)) if X.ndim < 2 else X
        table = tables.read_inputs(X, self.names if self.is_named else None)
        refusal = f"X has {len(table.names)} columns, but there are bounds for {len(self)} inputs"
        require(len(table.names) == len(self), refusal)
        tables.check_magnitude(table, "X")
        return table.values

    def framed(self, X: Floats) -> Any:
        """Points as the user gets them."""
        return pd.DataFrame(X, columns=list(self.names)) if self.is_named else X.copy()

    def point(self, x: Floats) -> Any:
        """One point as the user's functions get it."""
        return pd.Series(x, list(self.names)) if self.is_named else x.copy()

    def allowed(self, places: Floats) -> Floats:
        """Those of some places that are feasible."""
        places = np.clip(places, 0, 1) * self.is_free
        return places[self.admits(self.values(places))]

    def admits(self, X: Floats) -> Flags:
        """Which points are within the bounds, and feasible."""
        inside = np.all(np.clip(X, self.low, self.high) == X, axis=1)
        if self.feasible:
            for row in np.flatnonzero(inside):
                answer = np.asarray(self.feasible(self.point(X[row])))
                if answer.dtype.kind not in "biu":  # a constraint's value is true on both sides
                    raise ValueError(f"feasible should return True or False, but returned {answer}")
                inside[row] = answer.all()
        return inside

    def sobol(self, count: int, rng: np.random.Generator, is_thorough: bool) -> Floats:
        """The first `count` feasible places of a Sobol sequence, or fewer if they are rare."""
        most = _MOST_DRAWS if is_thorough else 4 * count
        engine = qmc.Sobol(len(self), seed=rng)
        found = self.allowed(engine.random_base2((count - 1).bit_length()))
        while len(found) < count and engine.num_generated < most:
            found = np.vstack([found, self.allowed(engine.random(engine.num_generated))])
        return found[:count]
