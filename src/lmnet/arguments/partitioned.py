"""Dask arrays and data frames: a sample to search on, and passes over all rows where they lie."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lmnet.arguments import tables
from lmnet.arguments.measurements import paired
from lmnet.estimation.data import Combine, Rows
from lmnet.model.arrays import Ints, require
from lmnet.runtime.threads import serial_blas

_SAMPLE_ROWS, _SAMPLE_CELLS = 200_000, 20_000_000
_FAN_IN = 8  # results that one task combines


def is_collection(given: Any) -> bool:
    return hasattr(given, "__dask_graph__")


class Sample(NamedTuple):
    """A sample as a user would have given it, but indexed by the rows' positions among all."""

    X: Any
    y: Any
    weights: Any
    positions: Ints
    remote: "Partitions | None"  # None if the sample is everything


@dataclass(frozen=True)
class Partitions:
    parts: list[tuple[Any, Any, Any]]  # delayed X, y and weights; none is empty
    weight: float
    factor: float  # on the weights

    def total(self, function: Callable[[Rows], Any], combine: Combine) -> Any:
        """A function of each part, combined. Dask reads each part again, so no worker holds more
        than it works on, and a lost one is made up for."""
        from dask.delayed import delayed

        work = delayed(partial(_on_part, function, self.factor), traverse=False)
        merge = delayed(partial(reduce, combine), traverse=False)
        results = [work(*part) for part in self.parts]
        while len(results) > 1:
            results = [merge(results[k : k + _FAN_IN]) for k in range(0, len(results), _FAN_IN)]
        return results[0].compute()


def draw_sample(X: Any, y: Any, weights: Any, rng: np.random.Generator) -> Sample:
    """A random sample of the rows, in two passes: one checks and counts the rows, and one draws."""
    from dask.base import compute
    from dask.delayed import delayed

    require(is_collection(X), "y is a Dask collection, so X should be one too")
    columns = _parts(X, X, "X"), _parts(y, X, "y"), _parts(weights, X, "sample_weight")
    parts = list(zip(*columns, strict=True))
    tallies = compute(*(delayed(_counted)(k, *part) for k, part in enumerate(parts)))
    counts, positive, sums = np.array(tallies).T
    require(sums.sum() > 0, "there are no rows to fit")
    ends = np.cumsum(counts).astype(np.int64)
    size = min(_SAMPLE_ROWS, _SAMPLE_CELLS // int(X.shape[1]), int(ends[-1]))
    positions = np.sort(rng.choice(ends[-1], size, replace=False))
    picks = np.split(positions, np.searchsorted(positions, ends[:-1]))
    starts = ends - counts.astype(np.int64)
    drawn = [(rows - starts[k], *parts[k]) for k, rows in enumerate(picks) if len(rows)]
    pieces = compute(*(delayed(_taken)(*arguments) for arguments in drawn))
    X, y, weights = (_joined(list(column), positions) for column in zip(*pieces, strict=True))
    factor = 1 / min(sums.sum() / positive.sum(), 1.0)  # as for rows in memory
    filled = [part for part, weight in zip(parts, sums, strict=True) if weight]
    remote = Partitions(filled, factor * sums.sum(), factor) if size < ends[-1] else None
    return Sample(X, y, weights, positions, remote)


def lazily(function: Callable[[Any], Any], X: Any, example: Any) -> Any:
    """A Dask array of a function of each part of X, shaped like the `example` past its rows."""
    import dask.array
    from dask.delayed import delayed

    meta, shape = example[:0], example.shape[1:]
    work = partial(_unless_empty, function, meta)
    if hasattr(X, "map_partitions"):
        results = map(delayed(work, traverse=False), _parts(X, X, "X"))
        blocks = [dask.array.from_delayed(part, (np.nan, *shape), meta=meta) for part in results]
        return dask.array.concatenate(blocks)
    chunks, rows = (X.chunks[0], *zip(shape)), X.rechunk({1: -1})
    axes = {"drop_axis": 1, "new_axis": list(range(1, meta.ndim))}
    return rows.map_blocks(work, meta=meta, dtype=meta.dtype, chunks=chunks, **axes)


def _unless_empty(function: Callable[[Any], Any], empty: Any, part: Any) -> Any:
    return function(part) if len(part) else empty


def _parts(given: Any, X: Any, role: str) -> list[Any]:
    """Delayed parts, cut where those of X are."""
    count = X.npartitions if hasattr(X, "map_partitions") else X.numblocks[0]
    if given is None:
        return [None] * count
    if hasattr(given, "map_partitions"):
        parts = given.to_delayed()
        if len(parts) != given.npartitions:  # the optimiser has merged some, and so cut y unlike X
            parts = [given.get_partition(k).to_delayed()[0] for k in range(given.npartitions)]
    else:
        import dask.array

        lengths = getattr(X, "chunks", [[np.nan]])[0]
        is_known = not np.isnan(lengths).any()
        is_cut = is_known or is_collection(given)
        require(is_cut, f"{role} should be a Dask collection that is cut like X")
        array = dask.array.asarray(given)
        chunks: dict[int, Any] = dict.fromkeys(range(1, array.ndim), -1)
        if is_known:
            n_rows, chunks[0] = array.shape[0], lengths
            require(n_rows == X.shape[0], f"X has {X.shape[0]} rows, but {role} has {n_rows}")
        parts = array.rechunk(chunks).to_delayed().ravel()
    require(len(parts) == count, f"X has {count} partitions, but {role} has {len(parts)}")
    return list(parts)


def _rows(X: Any, y: Any, weights: Any) -> Rows:
    x_table, y_table = tables.read_inputs(X), tables.read_targets(y)
    is_weightless = weights is not None and not np.any(weights)
    rows = paired(x_table, y_table, None if is_weightless else weights)
    return rows._replace(weights=0 * rows.weights) if is_weightless else rows


def _counted(number: int, X: Any, y: Any, weights: Any) -> tuple[float, float, float]:
    """A part's number of rows, how many of them have weight, and their total weight."""
    try:
        weights = _rows(X, y, weights).weights if len(X) or len(y) else np.empty(0)
    except ValueError as error:
        raise ValueError(f"in partition {number}, {error}") from None
    return len(weights), int(np.count_nonzero(weights)), weights.sum()


def _on_part(function: Callable[[Rows], Any], factor: float, *part: Any) -> Any:
    rows = _rows(*part)
    with serial_blas():
        return function(rows._replace(weights=factor * rows.weights))


def _taken(rows: Ints, *part: Any) -> list[Any]:
    return [None if table is None else table.take(rows, axis=0) for table in part]


def _joined(pieces: list[Any], positions: Ints) -> Any:
    if pieces[0] is None:
        return None
    if isinstance(pieces[0], np.ndarray):
        return np.concatenate(pieces)
    return pd.concat(pieces).set_axis(positions)
