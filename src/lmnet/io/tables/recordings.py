"""Parquet, ASAM MDF and TDMS files."""

import io
import json
from typing import Any

import numpy as np
import pandas as pd

from lmnet.io.extras import extra
from lmnet.io.tables.channels import Channel, aligned, to_table
from lmnet.io.tables.request import Request, check_cells


def read_parquet(data: bytes, request: Request) -> pd.DataFrame:
    """Units are those in a data frame's `attrs`, or in the fields' metadata."""
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
    check_cells(file.metadata.num_rows * file.metadata.num_columns)
    frame = (table := file.read()).to_pandas()
    units = {own.name: (own.metadata or {}).get(b"unit", b"").decode() for own in table.schema}
    frame.attrs = json.loads((table.schema.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
    return typed_frame(frame, request, units)


def typed_frame(
    frame: pd.DataFrame, request: Request, units: dict[Any, str] | None = None
) -> pd.DataFrame:
    stored = frame.attrs.get("units")
    units = (units or {}) | (stored if isinstance(stored, dict) else {})
    if any(frame.index.names) or frame.index.dtype.kind in "fmM":
        frame = frame.reset_index(allow_duplicates=True)
    elif not isinstance(frame.index, pd.RangeIndex):
        request.notes.append("Left out the unnamed index; name it to keep it.")
    return to_table(
        [Channel(str(name), own, str(units.get(name, ""))) for name, own in frame.items()], request
    )


def read_mdf(data: bytes, request: Request) -> pd.DataFrame:
    """Physical values, with NaN for a sample that is marked invalid. Enumerations stay numbers."""
    with extra("asammdf", "mdf").MDF(io.BytesIO(data)) as file:
        check_cells(
            sum(group.channel_group.cycles_nr * len(group.channels) for group in file.groups)
        )
        channels, master = [], Channel("time", None, "s")
        for number, group in enumerate(file.groups):
            label, leading = (
                getattr(group.channel_group, "acq_name", "") or str(number + 1),
                file.masters_db.get(number),
            )
            wanted = [(None, number, k) for k in range(len(group.channels)) if k != leading]
            for signal in file.select(
                wanted, copy_master=False, ignore_value2text_conversions=True
            ):
                channels.append(
                    Channel(signal.name, _valid(signal), signal.unit, label, signal.timestamps)
                )
            if (
                leading is not None and getattr(group.channels[leading], "sync_type", 1) > 1
            ):  # an angle or a distance
                master = Channel(group.channels[leading].name, None, group.channels[leading].unit)
    channels, times = aligned(channels, request)
    return to_table([Channel(master.name, times, master.unit), *channels], request)


def _valid(signal: Any) -> Any:
    invalid = signal.invalidation_bits
    if (
        invalid is None
        or not np.any(invalid)
        or signal.samples.ndim > 1
        or signal.samples.dtype.kind not in "fiu"
    ):
        return signal.samples
    return np.where(np.asarray(invalid), np.nan, signal.samples)


def read_tdms(data: bytes, request: Request) -> pd.DataFrame:
    """A waveform's times are no column, so its step goes into `attrs`."""
    file = extra("nptdms", "tdms").TdmsFile.read(io.BytesIO(data))
    found = [(group.name, channel) for group in file.groups() for channel in group.channels()]
    starts = [
        own.properties["wf_start_time"] for _, own in found if "wf_start_time" in own.properties
    ]
    channels = []
    for group, own in found:
        facts, times = own.properties, None
        if facts.get("wf_increment", 0) > 0:
            late = (
                (facts["wf_start_time"] - min(starts)) / np.timedelta64(1, "s")
                if "wf_start_time" in facts
                else 0.0
            )
            times = (
                late
                + facts.get("wf_start_offset", 0.0)
                + facts["wf_increment"] * np.arange(len(own))
            )
        channels.append(Channel(own.name, own[:], str(facts.get("unit_string", "")), group, times))
    if file.file_status.incomplete_final_segment:
        request.notes.append("The file is cut off; what is whole was read.")
    channels, times = aligned(channels, request)
    return to_table(
        channels,
        request,
        **({"dt": float(times[1] - times[0])} if times is not None and len(times) > 1 else {}),
    )
