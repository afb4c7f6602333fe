"""Named, typed columns, as binary formats hold them, and their way into one table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lmnet.io.tables.grid.marks import declared_marks
from lmnet.io.tables.lookup import find_name
from lmnet.io.tables.request import Request, check_cells, listed
from lmnet.model.arrays import Floats, require

_SAME_TIME = 0.1  # of a step
_DROPOUT = 3.0  # resampling bridges no gap of more than this many of a channel's usual steps


@dataclass(frozen=True)
class Channel:
    """A recorded signal."""

    name: str
    values: Any  # one-dimensional, if it can be a column
    unit: str = ""
    group: str = ""
    times: Floats | None = None  # in seconds


def to_table(channels: list[Channel], request: Request) -> pd.DataFrame:
    """A frame of channels of one length. Numbers become float64; text and time stamps stay."""
    require(channels and len(channels[0].values), "no numbers were found")
    columns, units, marks = dict[str, Any](), {}, declared_marks(request.missing)
    for channel in channels:
        name = given = channel.name.strip() or f"column_{len(columns) + 1}"
        while name in columns:
            name = f"{channel.group}/{name}" if name == given and channel.group else f"{name}_"
        if name != given:
            request.notes.append(f"Renamed a second {given!r} to {name!r}.")
        columns[name] = values = _typed(name, pd.Series(channel.values), request.notes)
        if values.dtype == np.float64:
            values[np.isin(values, marks)] = np.nan
        units[name] = channel.unit.strip()
    return request.frame(columns, pd.RangeIndex(1, len(values) + 1, name="row"), units)


def aligned(channels: list[Channel], request: Request) -> tuple[list[Channel], Floats | None]:
    """Recorded channels on one time base, and that base if it is known."""
    if request.sheet is not None:
        group = find_name(_groups(channels), request.sheet, "the file", "channel group")
        channels = [channel for channel in channels if channel.group == group]
    if others := listed([channel.name for channel in channels if not _is_column(channel.values)]):
        request.notes.append(f"Left out what is empty or no column of real values: {others}.")
    if not (channels := [channel for channel in channels if _is_column(channel.values)]):
        raise ValueError("no channel holds data")
    if request.resample:
        return _resampled(channels, request.resample, request.notes)
    first = channels[0]
    for other in channels[1:]:
        if not _in_step(first, other):
            cure = "set the resample option to a common step in seconds"
            if first.group != other.group:
                cure += f", or choose a group ({listed(_groups(channels))}) with the sheet option"
            both = f"{_described(first)}; {_described(other)}"
            raise ValueError(f"its channels differ in rate or length ({both}); {cure}")
    return channels, first.times


def _groups(channels: list[Channel]) -> list[str]:
    return list(dict.fromkeys(channel.group for channel in channels))


def _is_column(values: Any) -> bool:
    return np.ndim(values) == 1 and len(values) > 0 and values.dtype.kind not in "cV"


def _typed(name: str, series: "pd.Series[Any]", notes: list[str]) -> Any:
    kind = pd.api.types.infer_dtype(series)
    if kind == "categorical":
        return _typed(name, series.astype(object), notes)
    if kind not in ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"):
        if kind == "bytes":
            series = series.str.decode("utf-8", "replace")
        return series.array
    values = series.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    if kind == "boolean":
        notes.append(f"Read true and false in column {name!r} as 1 and 0.")
    elif kind == "integer" and (np.abs(values) > 2**53).any():
        notes.append(f"Rounded the whole numbers of column {name!r} to 16 digits.")
    return values


def _step(times: Floats) -> float:
    return float(np.median(np.diff(times[:10_000]))) if len(times) > 1 else 0.0


def _in_step(one: Channel, other: Channel) -> bool:
    if len(one.values) != len(other.values):
        return False
    if one.times is None or other.times is None or one.times is other.times:
        return True
    return bool(np.abs(one.times - other.times).max() <= _SAME_TIME * _step(one.times))


def _described(channel: Channel) -> str:
    text, times = f"{channel.name!r} has {len(channel.values):,} samples", channel.times
    return text if times is None else f"{text} from {times[0]:.6g} s, every {_step(times):.6g} s"


def _resampled(
    channels: list[Channel], step: float, notes: list[str]
) -> tuple[list[Channel], Floats]:
    """Channels on one even grid, and the grid. Floats are interpolated, and the rest held."""
    bases = [channel.times for channel in channels if channel.times is not None]
    if len(bases) < len(channels):
        untimed = [channel.name for channel in channels if channel.times is None]
        raise ValueError(f"{listed(untimed)} have no times, so the resample option cannot apply")
    first, last = min(times[0] for times in bases), max(times[-1] for times in bases)
    check_cells(int(min((last - first) / step + 1, 1e18)) * len(channels))
    grid, result = first + step * np.arange(int((last - first) / step + 1e-6) + 1), []
    for channel, times in zip(channels, bases, strict=True):
        slack, values = 1e-6 * step, pd.Series(channel.values)
        before = (np.searchsorted(times, grid + slack, side="right") - 1).clip(0)
        is_known = grid + slack >= times[0]
        if values.dtype.kind == "f":
            spans = np.diff(times, append=np.inf)[before]
            is_known &= (spans <= _DROPOUT * _step(times)) | (grid - slack <= times[before])
            values = pd.Series(np.interp(grid, times, values))
        else:
            values = values.iloc[before].reset_index(drop=True)
        result.append(replace(channel, values=values.where(is_known), times=grid))
    gaps = "A channel has gaps where it was not recorded."
    notes.append(f"Resampled every {step:g} s, without filtering. {gaps}")
    return result, grid
