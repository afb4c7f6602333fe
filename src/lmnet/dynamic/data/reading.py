"""The public door for measured runs: lists, names, gaps, time stamps and excitation."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import periodogram

from lmnet.arguments import tables
from lmnet.arguments.tables import Table
from lmnet.dynamic.data.runs import Runs
from lmnet.model.arrays import Floats, require
from lmnet.model.limits import MAX_CHANNELS
from lmnet.model.system import Channels

_SHORTEST_RUN = 5
_LEAST_ROWS = 30
_JITTER = 0.1  # of the sample time
_LINE_BINS = 3  # either side of a spectral line, for the window's leakage
_POOR = 1e-3  # an input is poor if two spectral lines leave less than this share of its power


class Experiment(NamedTuple):
    runs: Runs
    inputs: Channels
    outputs: Channels
    is_flat: bool
    dt: float | None
    note: str  # what was read, and what was cut


def is_several(given: Any) -> bool:
    """Whether these are several runs: a list of arrays or frames, not of numbers or equal rows."""
    if not isinstance(given, list | tuple) or not given:
        return False
    is_nested = all(isinstance(item, list | tuple) for item in given)
    is_ragged = is_nested and len({len(item) for item in given}) > 1
    return is_ragged or any(getattr(item, "ndim", 0) > 0 for item in given)


def each_run(given: Any, count: int, role: str) -> list[Any]:
    if given is None:
        return [None] * count
    runs = list(given) if is_several(given) else [given]
    require(len(runs) == count, f"{role} has {len(runs)} runs, but {count} were expected")
    return runs


def read_run(given: Any, role: str, like: Channels | None = None) -> Table:
    """One run's inputs or outputs as (rows, channels). NaN marks a gap."""
    table = tables.read_signals(given, role, like.names if like and like.is_named else None)
    width, hint = len(table.names), "time runs along the first axis"
    if like is not None:
        if width != len(like):
            raise ValueError(f"{role} has {width} columns, but the model has {len(like)}; {hint}")
        tables.check_units(given, like)
    if width > MAX_CHANNELS:
        raise ValueError(f"{role} has {width:,} columns, and the limit is {MAX_CHANNELS}; {hint}")
    tables.check_magnitude(table, role)
    return table


def read_runs(u: Any, y: Any, dt: float | None, time: Any) -> Experiment:
    """The checked runs, cut at their gaps, with their names and sample time."""
    require(y is not None, "y is needed; for a model without inputs, pass u=None")
    ys = each_run(y, len(y) if is_several(y) else 1, "y")
    us, times = each_run(u, len(ys), "u"), each_run(time, len(ys), "time")
    first = read_run(ys[0], "y")
    inputs, outputs = _channels(None if us[0] is None else read_run(us[0], "u")), _channels(first)
    twice = set(inputs.names) & set(outputs.names)
    require(not twice, f"'{min(twice, default='')}' is the name of both an input and an output")
    blocks, steps = [], [] if dt is None else [float(dt)]
    for number, (u_run, y_run, stamps) in enumerate(zip(us, ys, times, strict=True), 1):
        try:
            blocks.append(paired(u_run, y_run, inputs, outputs))
            stamps = _stamps_of(y_run, u_run) if stamps is None else stamps
            if stamps is not None:
                n_rows = len(blocks[-1])
                require(len(stamps) == n_rows, f"time should have {n_rows} stamps, as y has rows")
                steps += [sample_time(stamps)] if n_rows > 1 else []
        except ValueError as error:
            raise ValueError(f"in run {number}, {error}" if len(ys) > 1 else str(error)) from None
    listed = ", ".join(f"{step:.6g}" for step in steps)
    refusal = f"dt and the runs' time stamps should agree, but give sample times of {listed}"
    require(not steps or max(steps) <= 1.01 * min(steps), refusal)
    pieces = [block[rows] for block in blocks for rows in stretches(block)]
    pieces = [piece for piece in pieces if len(piece) >= _SHORTEST_RUN]
    n_rows, n_given = sum(map(len, pieces)), sum(map(len, blocks))
    if n_rows < _LEAST_ROWS:
        raise ValueError(f"{_LEAST_ROWS} samples without gaps are needed, but there are {n_rows}")
    table, bounds = np.vstack(pieces), np.cumsum([0, *map(len, pieces)])
    u, y = np.hsplit(table, [len(inputs)])
    runs = Runs(u.copy(), y.copy(), bounds, inputs.names, outputs.names)
    note = f"{n_rows:,} samples in {len(pieces)} run{'s' * (len(pieces) > 1)}"
    if n_lost := n_given - n_rows:
        note += f"; gaps (NaN) cut the {len(blocks)} given, and {n_lost:,} rows were left out"
    _check_excitation(runs)
    return Experiment(runs, inputs, outputs, first.is_flat, steps[0] if steps else None, note)


def paired(u: Any, y: Any, inputs: Channels, outputs: Channels) -> Floats:
    """One run as (rows, inputs + outputs)."""
    y_values = read_run(y, "y", outputs).values
    refusal = "u is needed" if u is None else "the model has no inputs, so u should be None"
    require((u is None) == (len(inputs) == 0), refusal)
    u_values = np.empty((len(y_values), 0)) if u is None else read_run(u, "u", inputs).values
    if len(u_values) != len(y_values):
        raise ValueError(f"u has {len(u_values)} rows, but y has {len(y_values)}")
    return np.hstack([u_values, y_values])


def stretches(values: Floats) -> list[slice]:
    """The stretches of rows without NaN."""
    edges = np.flatnonzero(np.diff(~np.isnan(values).any(axis=1), prepend=False, append=False))
    return [slice(first, end) for first, end in edges.reshape(-1, 2).tolist()]


def sample_time(stamps: Any) -> float:
    """The step between even time stamps; in seconds, if they are dates or durations.

    An error names the first uneven row, by its label if the stamps are a series.
    """
    series = pd.Series(stamps)
    if series.dtype.kind not in "fiumM":
        series = pd.to_datetime(series, format="mixed", errors="coerce", utc=True)
    if series.dtype.kind in "mM":
        series = (series - series.min()).dt.total_seconds()
    values = series.to_numpy(dtype=float)
    rows = np.flatnonzero(np.isfinite(values))
    require(len(rows) > 1, "the time stamps should be numbers or dates")
    steps = np.diff(values[rows]) / np.diff(rows)
    usual = np.median(steps)
    if (is_uneven := ~(np.abs(steps - usual) < _JITTER * usual)).any():
        k = is_uneven.argmax()
        row = f"{series.index.name or 'row'} {series.index[rows[k + 1]]}"
        at = f"{row} comes {steps[k]:.6g} after the one before, where the usual step is {usual:.6g}"
        raise ValueError(f"the time stamps are uneven: {at}; resample, or split the run there")
    return float((values[rows[-1]] - values[rows[0]]) / (rows[-1] - rows[0]))


def _stamps_of(*given: Any) -> Any:
    """A frame's index, if that holds times and not row numbers."""
    indices = (part.index for part in given if isinstance(part, pd.Series | pd.DataFrame))
    return next((index for index in indices if index.dtype.kind in "fmM"), None)


def _channels(table: Table | None) -> Channels:
    return Channels(table.names, table.units, table.is_named) if table else Channels((), (), False)


def _check_excitation(runs: Runs) -> None:
    problems = []
    scale = runs.u.std(axis=0)
    varies = scale > 1e-12 * np.abs(runs.u).max(axis=0)
    for name, values, moves in zip(runs.u_names, runs.u.T, varies, strict=True):
        if not moves:
            problems.append(f"'{name}' is constant")
            continue
        power = periodogram(values / np.abs(values).max(), window="blackmanharris")[1]
        total = power.sum()
        for _ in range(2):
            peak = power.argmax()
            power[max(peak - _LINE_BINS, 0) : peak + _LINE_BINS + 1] = 0.0
        if power.sum() < _POOR * total:
            problems.append(f"'{name}' holds only one or two frequencies")
    scaled = (runs.u[:, varies] / scale[varies]).T
    if len(scaled) > 1 and np.linalg.eigvalsh(np.corrcoef(scaled))[0] < _POOR:
        problems.append("the inputs move together")
    if problems:
        cause = f"poor excitation: {'; '.join(problems)}. The model will hold only for such inputs."
        cure = "Measure with independent steps of random height and length, or with multisines."
        warnings.warn(f"{cause} {cure}", stacklevel=4)
