"""The checks of results, as a user tells them or as a function returns them."""

from typing import Any

import numpy as np
import pandas as pd

from lmnet.active.journal import Told
from lmnet.active.ledger import Ledger
from lmnet.model.arrays import Floats, require
from lmnet.model.limits import MAX_MAGNITUDE, MAX_OUTPUTS


def told(ledger: Ledger, X: Floats, y: Any) -> Told:
    """The event for results y at X. Any but a finite number of a usable size is a failure."""
    names: list[str] = []
    is_flat = False
    # A series with text labels is one point's outputs; any other is one output at many points.
    if isinstance(y, pd.Series) and (len(X) > 1 or y.index.inferred_type != "string"):
        names, is_flat = [] if y.name is None else [str(y.name)], True
        y = y.to_frame(names[0]) if names else y.to_numpy()
    if hasattr(y, "keys"):
        columns = {str(name): np.atleast_1d(y[name]) for name in y.keys()}  # noqa: SIM118
        names = list(ledger.outputs or columns)
        if set(names) != set(columns):
            raise ValueError(f"y has the outputs {list(columns)}, but earlier results had {names}")
        y = np.array([columns[name] for name in names], dtype=object).T
    try:
        values = np.array(y, dtype=object)
        values = np.where(pd.isna(values), np.nan, values).astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y should hold numbers, or NaN for a failed point: {error}") from None
    if values.ndim < 2:
        is_flat = len(X) > 1 or values.size == 1
        values = values.reshape((-1, 1) if is_flat else (1, -1))
    wanted = f"y should have shape (points,) or (points, up to {MAX_OUTPUTS} outputs)"
    refusal = f"{wanted}, not {values.shape}"
    require(values.ndim == 2 and 0 < values.shape[1] <= MAX_OUTPUTS, refusal)
    rows = [[v if abs(v) <= MAX_MAGNITUDE else None for v in row] for row in values.tolist()]
    return Told(X.tolist(), rows, names, is_flat)


def check_pairing(X: Any, y: Any) -> None:
    """Refuse X and y with the same row labels in different orders, which could pair two ways."""
    if isinstance(X, pd.DataFrame) and isinstance(y, pd.DataFrame | pd.Series):
        is_clear = X.index.equals(y.index) or set(X.index) != set(y.index)
        cure = "y.loc[X.index] to pair them by label, or y.to_numpy() to pair them as they stand"
        require(is_clear, f"X and y have the same row labels in different orders: pass {cure}")
