"""A user's inputs, targets and weights, checked and paired."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lmnet.arguments import tables
from lmnet.arguments.options import seed_of
from lmnet.arguments.tables import Table
from lmnet.estimation.data import Rows
from lmnet.model.arrays import Floats, Ints, require
from lmnet.model.features.features import Signals
from lmnet.model.features.scaling import Scaling
from lmnet.model.limits import MAX_INPUTS, MAX_OUTPUTS
from lmnet.runtime.threads import each


@dataclass(frozen=True)
class Measurements:
    x: Table
    y: Table
    rows: Rows  # distinct and shuffled
    places: Ints  # of each given row among them, or -1 if its weight is zero
    groups: Ints | None  # of the distinct rows, numbered in random order
    positions: Ints | None = None  # of each given row among all, if these are a sample

    @classmethod
    def of(
        cls, x: Table, y: Table, sample_weight: Any, random_state: Any, groups: Any = None
    ) -> "Measurements":
        for table, role, limit in ((x, "X", MAX_INPUTS), (y, "y", MAX_OUTPUTS)):
            width = len(table.names)
            require(width <= limit, f"{role} has {width:,} columns, and the limit is {limit:,}")
        rng = np.random.default_rng(seed_of(random_state))
        rows, places = paired(x, y, sample_weight).canonical(rng)
        return cls(x, y, rows, places, None if groups is None else _numbered(groups, places))

    def framed(self, rows: Rows) -> tuple[Any, Floats]:
        """X and y of some rows, in the form in which they were given."""
        X = pd.DataFrame(rows.X, columns=list(self.x.names)) if self.x.is_named else rows.X
        return X, rows.Y[:, 0] if rows.Y.shape[1] == 1 else rows.Y

    @property
    def labels(self) -> "pd.Index[Any]":
        """What the user calls each given row."""
        if self.positions is not None:
            return pd.Index(self.positions)
        return pd.RangeIndex(len(self.places)) if self.x.labels is None else self.x.labels

    def signals(self) -> tuple[Signals, Signals]:
        X, Y, weights = self.rows
        inputs = Signals(self.x.names, self.x.units, Scaling.of(X, weights, each))
        return inputs, Signals(self.y.names, self.y.units, Scaling.of(Y, weights))

    def validation(self, X_val: Any, y_val: Any) -> Rows | None:
        """Further rows with the same columns."""
        if X_val is None and y_val is None:
            return None
        require(X_val is not None and y_val is not None, "X_val and y_val should be given together")
        try:
            x = tables.read_inputs(X_val, self.x.names if self.x.is_named else None)
            y = tables.read_targets(y_val, self.y.names if self.y.is_named else None)
            rows = paired(x, y)
        except ValueError as error:
            raise ValueError(f"in the validation rows, {error}") from None
        matches = (rows.X.shape[1], rows.Y.shape[1]) == (len(self.x.names), len(self.y.names))
        require(matches, "X_val and y_val should have the same columns as X and y")
        return rows


def _numbered(groups: Any, places: Ints) -> Ints:
    """Each distinct row's group, from the given rows' labels."""
    labels = np.asarray(groups)
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    wanted = f"groups should have one label for each of the {len(places):,} rows"
    require(labels.shape == places.shape, f"{wanted}, but has shape {labels.shape}")
    codes = pd.factorize(labels)[0]
    require(codes.min() >= 0, f"groups lacks a label in row {codes.argmin()}")
    of_rows = np.zeros(places.max() + 1, np.int64)
    of_rows[places[places >= 0]] = codes[places >= 0]
    has_several = len(of_rows) == 1 or np.ptp(of_rows) > 0
    require(has_several, "groups should name at least 2 groups, so that one can be held out")
    return pd.factorize(of_rows)[0]


def paired(x: Table, y: Table, sample_weight: Any = None) -> Rows:
    n_rows = len(x.values)
    require(n_rows == len(y.values), f"X has {n_rows} rows, but y has {len(y.values)}")
    tables.check_magnitude(x, "X")
    tables.check_magnitude(y, "y")
    return Rows(x.values, y.values, tables.read_weights(sample_weight, n_rows))
