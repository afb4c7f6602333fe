"""A user's inputs, targets and weights, checked and paired."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lmnet.arguments import tables
from lmnet.arguments.options import seed_of
from lmnet.arguments.tables import Table
from lmnet.estimation.data import Rows
from lmnet.model.arrays import Ints, require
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
    positions: Ints | None = None  # of each given row among all, if these are a sample

    @classmethod
    def of(cls, x: Table, y: Table, sample_weight: Any, random_state: Any) -> "Measurements":
        for table, role, limit in ((x, "X", MAX_INPUTS), (y, "y", MAX_OUTPUTS)):
            width = len(table.names)
            require(width <= limit, f"{role} has {width:,} columns, and the limit is {limit:,}")
        rng = np.random.default_rng(seed_of(random_state))
        return cls(x, y, *paired(x, y, sample_weight).canonical(rng))

    @property
    def labels(self) -> "pd.Index[Any]":
        """What the user calls each given row."""
        if self.positions is not None:
            return pd.Index(self.positions)
        return pd.RangeIndex(len(self.places)) if self.x.labels is None else self.x.labels

    def signals(self) -> tuple[Signals, Signals]:
        X, Y, weights = self.rows
        return (
            Signals(self.x.names, self.x.units, Scaling.of(X, weights, each)),
            Signals(self.y.names, self.y.units, Scaling.of(Y, weights)),
        )

    def validation(self, X_val: Any, y_val: Any) -> Rows | None:
        """Further rows with the same columns."""
        if X_val is None and y_val is None:
            return None
        require(X_val is not None and y_val is not None, "X_val and y_val should be given together")
        try:
            rows = paired(
                tables.read_inputs(X_val, self.x.names if self.x.is_named else None),
                tables.read_targets(y_val, self.y.names if self.y.is_named else None),
            )
        except ValueError as error:
            raise ValueError(f"in the validation rows, {error}") from None
        require(
            (rows.X.shape[1], rows.Y.shape[1]) == (len(self.x.names), len(self.y.names)),
            "X_val and y_val should have the same columns as X and y",
        )
        return rows


def paired(x: Table, y: Table, sample_weight: Any = None) -> Rows:
    n_rows = len(x.values)
    require(n_rows == len(y.values), f"X has {n_rows} rows, but y has {len(y.values)}")
    tables.check_magnitude(x, "X")
    tables.check_magnitude(y, "y")
    return Rows(x.values, y.values, tables.read_weights(sample_weight, n_rows))
