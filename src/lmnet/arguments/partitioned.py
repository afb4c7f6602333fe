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
    """As a user would have given it, but indexed by the rows' positions among all."""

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
        """Dask reads each part again, so no worker holds more than it works on, and a lost one is
        made up for."""
        from dask.delayed import delayed

        work = delayed(partial(_on_part, function, self.factor), traverse=False)
        results, merge = (
            [work(*part) for part in self.parts],
            delayed(partial(reduce, combine), traverse=False),
        )
        while len(results) > 1:
            results = [merge(results[k : k + _FAN_IN]) for k in range(0, len(results), _FAN_IN)]
        return results[0].compute()


def draw_sample(X: Any, y: Any, weights: Any, rng: np.random.Generator) -> Sample:
    """Two passes: one checks and counts the rows, and one draws."""
    from dask.base import compute
    from dask.delayed import delayed

    require(is_collection(X), "y is a Dask collection, so X should be one too")
    parts = list(
        zip(
            *(
                _parts(own, X, role)
                for own, role in ((X, "X"), (y, "y"), (weights, "sample_weight"))
            ),
            strict=True,
        )
    )
    counts, positive, sums = np.array(
        compute(*(delayed(_counted)(k, *part) for k, part in enumerate(parts)))
    ).T
    require(sums.sum() > 0, "there are no rows to fit")
    ends = np.cumsum(counts).astype(np.int64)
    size = min(_SAMPLE_ROWS, _SAMPLE_CELLS // int(X.shape[1]), int(ends[-1]))
    positions = np.sort(rng.choice(ends[-1], size, replace=False))
    picks = np.split(positions, np.searchsorted(positions, ends[:-1]))
    pieces = compute(
        *(
            delayed(_taken)(own - int(end - count), *part)
            for own, end, count, part in zip(picks, ends, counts, parts, strict=True)
            if len(own)
        )
    )
    joined = [_joined(list(own), positions) for own in zip(*pieces, strict=True)]
    factor = 1 / min(sums.sum() / positive.sum(), 1.0)  # as for rows in memory
    filled = [part for part, own in zip(parts, sums, strict=True) if own]
    remote = Partitions(filled, factor * sums.sum(), factor) if size < ends[-1] else None
    return Sample(joined[0], joined[1], joined[2], positions, remote)


def lazily(function: Callable[[Any], Any], X: Any, example: Any) -> Any:
    """A Dask array of a function of each part of X, shaped like the `example` past its rows."""
    meta, shape = example[:0], example.shape[1:]
    if hasattr(X, "map_partitions"):
        import dask.array
        from dask.delayed import delayed

        work = delayed(partial(_unless_empty, function, meta), traverse=False)
        return dask.array.concatenate(
            [
                dask.array.from_delayed(work(part), (np.nan, *shape), meta=meta)
                for part in _parts(X, X, "X")
            ]
        )
    X = X.rechunk({1: -1})
    axes = {
        "drop_axis": 1,
        "new_axis": list(range(1, meta.ndim)),
        "chunks": (X.chunks[0], *zip(shape)),
    }
    return X.map_blocks(partial(_unless_empty, function, meta), meta=meta, dtype=meta.dtype, **axes)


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
            parts = [
                own.to_delayed()[0] for own in map(given.get_partition, range(given.npartitions))
            ]
    else:
        import dask.array

        lengths = getattr(X, "chunks", [[np.nan]])[0]
        is_known = not np.isnan(lengths).any()
        require(
            is_known or is_collection(given),
            f"{role} should be a Dask collection that is cut like X",
        )
        array = dask.array.asarray(given)
        if is_known:
            require(
                array.shape[0] == X.shape[0],
                f"X has {X.shape[0]} rows, but {role} has {array.shape[0]}",
            )
        parts = (
            array.rechunk(
                ({0: lengths} if is_known else {}) | dict.fromkeys(range(1, array.ndim), -1)
            )
            .to_delayed()
            .ravel()
        )
    require(len(parts) == count, f"X has {count} partitions, but {role} has {len(parts)}")
    return list(parts)


def _rows(X: Any, y: Any, weights: Any) -> Rows:
    x_table, y_table = tables.read_inputs(X), tables.read_targets(y)
    is_weightless = weights is not None and not np.any(weights)
    rows = paired(x_table, y_table, None if is_weightless else weights)
    return rows._replace(weights=0 * rows.weights) if is_weightless else rows


def _counted(number: int, X: Any, y: Any, weights: Any) -> tuple[float, float, float]:
    try:
        own = _rows(X, y, weights).weights if len(X) or len(y) else np.empty(0)
    except ValueError as error:
        raise ValueError(f"in partition {number}, {error}") from None
    return len(own), int(np.count_nonzero(own)), own.sum()


def _on_part(function: Callable[[Rows], Any], factor: float, *part: Any) -> Any:
    rows = _rows(*part)
    with serial_blas():
        return function(rows._replace(weights=factor * rows.weights))


def _taken(rows: Ints, *part: Any) -> list[Any]:
    return [None if own is None else own.take(rows, axis=0) for own in part]


def _joined(pieces: list[Any], positions: Ints) -> Any:
    if pieces[0] is None:
        return None
    return (
        np.concatenate(pieces)
        if isinstance(pieces[0], np.ndarray)
        else pd.concat(pieces).set_axis(positions)
    )
