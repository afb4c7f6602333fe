"""Parquet, ASAM MDF and TDMS files."""

import io
import json
from typing import Any

import numpy as np
import pandas as pd

from lmnet.io.extras import extra
from lmnet.io.tables.binary.channels import Channel, aligned, to_table
from lmnet.io.tables.request import Request, check_cells


def read_parquet(data: bytes, request: Request) -> pd.DataFrame:
    """A Parquet file, with the units in a data frame's `attrs` or in the fields' metadata."""
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
    check_cells(file.metadata.num_rows * file.metadata.num_columns)
    frame = (table := file.read()).to_pandas()
    units = {f.name: (f.metadata or {}).get(b"unit", b"").decode() for f in table.schema}
    frame.attrs = json.loads((table.schema.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
    return typed_frame(frame, request, units)


def typed_frame(
    frame: pd.DataFrame, request: Request, units: dict[Any, str] | None = None
) -> pd.DataFrame:
    """A data frame as `read_table` returns it. A named or timed index becomes a column."""
    stored = frame.attrs.get("units")
    units = (units or {}) | (stored if isinstance(stored, dict) else {})
    if any(frame.index.names) or frame.index.dtype.kind in "fmM":
        frame = frame.reset_index(allow_duplicates=True)
    elif not isinstance(frame.index, pd.RangeIndex):
        request.notes.append("Left out the unnamed index; name it to keep it.")
    channels = [Channel(str(key), cells, str(units.get(key, ""))) for key, cells in frame.items()]
    return to_table(channels, request)


def read_mdf(data: bytes, request: Request) -> pd.DataFrame:
    """An MDF file's physical values, with NaN for invalid samples. Enumerations stay numbers."""
    with extra("asammdf", "mdf").MDF(io.BytesIO(data)) as file:
        check_cells(sum(g.channel_group.cycles_nr * len(g.channels) for g in file.groups))
        channels, name, unit = [], "time", "s"
        for number, group in enumerate(file.groups):
            label = getattr(group.channel_group, "acq_name", "") or str(number + 1)
            master = file.masters_db.get(number)
            wanted = [(None, number, k) for k in range(len(group.channels)) if k != master]
            signals = file.select(wanted, copy_master=False, ignore_value2text_conversions=True)
            channels += [Channel(s.name, _valid(s), s.unit, label, s.timestamps) for s in signals]
            # The master channel may be an angle or a distance.
            if master is not None and getattr(group.channels[master], "sync_type", 1) > 1:
                name, unit = group.channels[master].name, group.channels[master].unit
    channels, times = aligned(channels, request)
    return to_table([Channel(name, times, unit), *channels], request)


def _valid(signal: Any) -> Any:
    samples, invalid = signal.samples, signal.invalidation_bits
    if invalid is None or not np.any(invalid) or samples.ndim > 1:
        return samples
    return np.where(invalid, np.nan, samples) if samples.dtype.kind in "fiu" else samples


def read_tdms(data: bytes, request: Request) -> pd.DataFrame:
    """A TDMS file. A waveform's times are no column, so its step goes into `attrs`."""
    file = extra("nptdms", "tdms").TdmsFile.read(io.BytesIO(data))
    found = [channel for group in file.groups() for channel in group.channels()]
    starts = [c.properties["wf_start_time"] for c in found if "wf_start_time" in c.properties]
    channels = []
    for channel in found:
        facts, times = channel.properties, None
        if (step := facts.get("wf_increment", 0)) > 0:
            times = facts.get("wf_start_offset", 0.0) + step * np.arange(len(channel))
            if "wf_start_time" in facts:
                times = times + (facts["wf_start_time"] - min(starts)) / np.timedelta64(1, "s")
        unit = str(facts.get("unit_string", ""))
        channels.append(Channel(channel.name, channel[:], unit, channel.group_name, times))
    if file.file_status.incomplete_final_segment:
        request.notes.append("The file is cut off; what is whole was read.")
    channels, times = aligned(channels, request)
    frame = to_table(channels, request)
    if times is not None and len(times) > 1:
        frame.attrs["dt"] = float(times[1] - times[0])
    return frame
