"""The public door for arrays and data frames: everything behind it trusts its arguments."""

import difflib
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from lmnet.model.arrays import Floats, Ints, require
from lmnet.model.features.features import Signals
from lmnet.model.limits import MAX_MAGNITUDE, MAX_WEIGHT
from lmnet.model.system import Channels

Columns = Sequence[str | int] | str | int | None


class Table(NamedTuple):
    """Checked values, and what the user calls them."""

    values: Floats  # (rows, columns), finite
    names: tuple[str, ...]
    units: tuple[str, ...]
    is_named: bool  # the names are the user's own
    is_flat: bool  # it came with one dimension
    labels: "pd.Index[Any] | None"  # of a data frame's rows


def read_inputs(X: Any, expected: Sequence[str] | None = None) -> Table:
    """X as a table. A data frame's columns are picked by name where names are `expected`."""
    return _read(X, "X", expected)


def read_targets(y: Any, expected: Sequence[str] | None = None) -> Table:
    return _read(y, "y", expected)


def read_signals(given: Any, role: str, expected: Sequence[str] | None) -> Table:
    """A dynamic model's inputs or outputs, in which NaN marks a gap."""
    return _read(given, role, expected, has_gaps=True)


def read_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    name = "sample_weight"
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name=name)
    wanted = f"sample_weight should have shape ({n_rows},), one for each row"
    require(weights.shape == (n_rows,), f"{wanted}, but has {weights.shape}")
    require(weights.min() >= 0, f"sample_weight is negative in row {weights.argmin()}")
    require(weights.max() > 0, "every sample weight is zero, so there is nothing to fit")
    require(weights.max() < MAX_WEIGHT, f"sample_weight is too large in row {weights.argmax()}")
    return weights


def check_magnitude(table: Table, role: str) -> None:
    largest = np.fmax.reduce(table.values, axis=None, initial=0.0)
    if max(largest, -np.fmin.reduce(table.values, axis=None, initial=0.0)) > MAX_MAGNITUDE:
        row, column = np.argwhere(np.abs(table.values) > MAX_MAGNITUDE)[0]
        found = f"column '{table.names[column]}' of {role} holds {table.values[row, column]:g}"
        hint = "is it a mark for a missing value?"
        raise ValueError(f"{found} in row {row}, and the limit is {MAX_MAGNITUDE:g}; {hint}")


def select(columns: Columns, names: Sequence[str], option: str) -> Ints:
    """The positions of some columns, given by name or position. None means all."""
    if columns is None:
        return np.arange(len(names))
    positions, kind = [], "output" if option.startswith("output") else "input"
    if isinstance(columns, slice):
        raise ValueError(f"{option} should list column names or indices, but is {columns}")
    for column in [columns] if isinstance(columns, str | Integral) else columns:  # type: ignore[union-attr]
        if isinstance(column, str):
            require(column in names, f"{option}: " + _absent(column, names, f"the {kind}s"))
            positions.append(names.index(column))
        elif isinstance(column, Integral) and not isinstance(column, bool):
            refusal = f"{option}: there is no {kind} {column} among n_features = {len(names)}"
            require(-len(names) <= int(column) < len(names), refusal)
            positions.append(int(column) % len(names))
        else:
            raise ValueError(f"{option} should list column names or indices, but holds {column!r}")
    require(len(set(positions)) == len(positions), f"{option} lists an input twice")
    return np.array(positions, dtype=np.int64)


def framed(
    table: Floats, inputs: Signals, outputs: Signals, is_named: bool, is_flat: bool
) -> tuple[Any, Any]:
    """The X and y that a user would have given, from the leading columns of a table."""
    X, Y = np.split(table, np.cumsum([len(inputs), len(outputs)]), axis=1)[:2]
    x_frame, y_frame = _frame(X, inputs), _frame(Y, outputs)
    return x_frame if is_named else X, y_frame.iloc[:, 0] if is_flat else y_frame


def _frame(values: Floats, signals: Signals) -> pd.DataFrame:
    frame = pd.DataFrame(values, columns=list(signals.names))
    frame.attrs["units"] = dict(zip(signals.names, signals.units, strict=True))
    return frame


def _units(given: Any) -> dict[str, Any]:
    units = getattr(given, "attrs", {}).get("units")
    return units if isinstance(units, dict) else {}


def check_units(given: Any, signals: Signals | Channels) -> None:
    units = _units(given)
    for name, known in zip(signals.names, signals.units, strict=True):
        unit = units.get(name)
        refusal = f"column '{name}' is in {unit}, but the model has it in {known}"
        require(not (unit and known) or unit == known, refusal)


def _absent(name: str, present: Sequence[str], where: str) -> str:
    close = [other for other in present if other.casefold() == name.casefold()]
    close += difflib.get_close_matches(name, present, n=1)
    return f"column '{name}' is not in {where}" + (f"; did you mean '{close[0]}'?" if close else "")


def _read(given: Any, role: str, expected: Sequence[str] | None, has_gaps: bool = False) -> Table:
    names: list[str] = []
    is_series = isinstance(given, pd.Series)
    if role == "X" and is_series and expected and set(expected) <= set(given.index):
        given = given.to_dict()  # one point, by name
    if type(given) is dict:
        given = pd.DataFrame({name: np.atleast_1d(column) for name, column in given.items()})
    elif role == "y" and np.isscalar(given):
        given = [given]
    is_flat, known_units = False, _units(given)
    if role != "X" and is_series:
        given, is_flat = given.to_frame(role if given.name is None else given.name), True
        if expected is not None and (len(expected) > 1 or given.columns[0] == role):
            expected = None
    if hasattr(given, "columns") and any(isinstance(name, str) for name in given.columns):
        names = [str(name) for name in given.columns]
        if expected is not None and names != list(expected):
            for name in expected:
                require(name in names, _absent(name, sorted({*names} - {*expected}), role))
            given = given[[column for column in given.columns if str(column) in expected]]
            names = [str(name) for name in given.columns]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ValueError(f"{role} has several columns named '{twice}'")
    if isinstance(given, pd.DataFrame) and given.size:
        values = _frame_values(given, role)
    else:
        values = check_array(
            given, dtype=np.float64, ensure_all_finite=False, ensure_2d=role == "X", input_name=role
        )
    if values.ndim == 1:
        values, is_flat = values[:, None], True
    if names and expected is not None and names != list(expected):
        values, names = values[:, [names.index(name) for name in expected]], list(expected)
    numbered = [f"{role.lower()}{j}" for j in range(values.shape[1])]
    labels = names or ([role] if is_flat else numbered)
    if expected is not None and len(expected) == len(labels):
        labels = list(expected)
    if (is_bad := np.isinf(values) if has_gaps else ~np.isfinite(values)).any():
        row, column = np.argwhere(is_bad)[0]
        what = "NaN" if np.isnan(values[row, column]) else "infinity"
        found = f"column '{labels[column]}' of {role} holds {what}, first in row {row}"
        raise ValueError(f"{found}; drop or fill such rows")
    units = tuple(str(known_units.get(label, "")) for label in labels)
    index = given.index if isinstance(given, pd.DataFrame) else None
    return Table(values, tuple(labels), units, bool(names), is_flat, index)


def _frame_values(frame: pd.DataFrame, role: str) -> Floats:
    for position, (name, dtype) in enumerate(frame.dtypes.items()):
        if dtype.kind in "fiub":
            continue
        try:
            if dtype.kind in "Mmc":
                raise TypeError(f"its type is {dtype}")
            frame.iloc[:, position].to_numpy(dtype=np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f"column '{name}' of {role} is not numeric: {error}") from None
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)
