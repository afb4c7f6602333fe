"""What a regressor remembers about its fit, beside the network."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from msgspec import Struct

from lmnet.arguments.measurements import Measurements
from lmnet.estimation.data import Rows, extent
from lmnet.model.arrays import Flags, Ints
from lmnet.runtime.threads import blocks, each
from lmnet.trust.suspects import Suspects

_GROSS = 10.0  # standard deviations
_SKETCH = 64
_MAX_SUSPECTS = 1000  # the worst are kept


class Assessment(Struct, frozen=True, forbid_unknown_fields=True):
    """Errors on rows that the fit did not see. Each tuple has one entry for each output."""

    n_rows: int
    rmse: tuple[float, ...]
    linear_rmse: tuple[float, ...]  # of one linear model, fitted to the same rows
    spread: tuple[float, ...]  # the standard deviation of the target
    coverage: tuple[float, ...]  # of the 90% interval
    n_gross: int = 0  # rows with a gross error, which were left out


class Suspect(Struct, frozen=True, forbid_unknown_fields=True):
    row: int  # its position in the training data
    label: int | str  # its entry in a data frame's index
    column: str
    measured: float
    expected: float
    score: float  # the difference, in standard deviations


class FitRecord(Struct, frozen=True, forbid_unknown_fields=True):
    is_named: bool  # the inputs came with names, so data frames are matched by name
    is_flat: bool  # y had one dimension
    ranges: list[list[float]]  # the least and the greatest of each input
    sketch: list[int]  # the least of the training rows' hashes, to recognise those rows by
    history: dict[str, list[float | None]]
    stopped: str
    relevance: dict[str, list[float]]  # for each role, a share for each input
    suspects: list[Suspect]
    statuses: list[str]  # of a fractal net's units
    row_word: str  # what the labels of suspects are
    assessment: Assessment | None = None
    # `[X, y, weight]` of all rows so far, while `partial_fit` has too few to settle a partition
    pending: list[list[float]] = []
    held_out: str = ""  # how rows were held out


def row_hashes(rows: Rows) -> Ints:
    """53 bits, which any reader of JSON keeps whole."""
    hashes = np.zeros(len(rows.X), np.uint64)
    for column in (*rows.X.T, *rows.Y.T):
        hashes = (hashes ^ (column + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return (hashes >> np.uint64(11)).astype(np.int64)


def sketch_of(rows: Rows) -> list[int]:
    hashes = np.hstack(each(row_hashes, [rows.take(part) for part in blocks(len(rows.X))]))
    return sorted(np.partition(hashes, min(_SKETCH, len(hashes) - 1))[:_SKETCH].tolist())


def ranges_of(*tables: Any) -> list[list[float]]:
    return extent(np.vstack([extent(np.asarray(X)) for X in tables])).tolist()


def has_gross_error(rows: Rows, suspects: list[Suspect], names: tuple[str, ...]) -> Flags:
    """Which rows hold a measurement that is suspect beyond doubt.

    `names` are those of the columns of X and then of Y.
    """
    columns, found = (*rows.X.T, *rows.Y.T), np.zeros(len(rows.X), dtype=bool)
    for name, values in zip(names, columns, strict=True):
        gross = [s.measured for s in suspects if s.column == name and abs(s.score) > _GROSS]
        is_gross = np.isin(values, gross)
        if is_gross.sum() <= len(gross):  # else sound rows have that value too
            found |= is_gross
    return found


def history_columns(table: list[dict[str, float]]) -> dict[str, list[float | None]]:
    """JSON has no infinity, so a figure that is not finite is absent."""
    table_columns = {name: [row.get(name, math.nan) for row in table] for name in table[-1]}
    return {
        name: [float(value) if math.isfinite(value) else None for value in column]
        for name, column in table_columns.items()
    }


def listed(suspects: Suspects, given: Measurements) -> list[Suspect]:
    """The suspects as the user's own rows, worst first."""
    candidates = np.flatnonzero(np.isin(given.places, [place for place, _ in suspects]))
    names, result = given.x.names + given.y.names, []
    for (place, column), (expected, score) in suspects.items():
        measured = np.append(given.rows.X[place], given.rows.Y[place])[column]
        if not np.isfinite(score):  # of an input
            typical = 1.5 * np.median(np.abs(given.rows.X[:2000, column] - expected))
            score = (measured - expected) / (typical + 1e-9 * abs(measured - expected))
        figures = float(measured), float(expected), float(score)
        for row in candidates[given.places[candidates] == place].tolist():
            label = given.labels[row]
            name = int(label) if isinstance(label, Integral) else str(label)
            position = row if given.positions is None else int(given.positions[row])
            result.append(Suspect(position, name, names[column], *figures))
    return result[:_MAX_SUSPECTS]
