"""The tables that commands read and write. It loads pandas, so commands import it as they run."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lmnet.cli.console import note
from lmnet.cli.options import Reading
from lmnet.io.atomic import write_atomically
from lmnet.io.csv_file import to_csv
from lmnet.io.extras import extra
from lmnet.io.tables import find_column, read_table
from lmnet.io.tables.binary.recordings import typed_frame
from lmnet.io.tables.grid.marks import declared_marks
from lmnet.io.tables.request import Request
from lmnet.model.arrays import Floats, require

_HEAD_ROWS = 100_000
_PARTITION = "32MB"  # as stored. Larger files are divided along their row groups.
# A capital T is more often a temperature.
_TIME = re.compile(r"(t|(?i:time|timestamp|date_?time|zeit|seconds))([ _]?[\[(].*|_m?s)?")


class DataTable:
    """A measurement file, whose columns are picked by the names that a user typed.

    For a folder of Parquet files, `partitions` is the Dask data frame and `frame` its first rows.
    """

    def __init__(self, path: Path, reading: Reading, allows_folder: bool = False) -> None:
        self.name, self.missing, self.partitions = path.name, reading.missing or [], None
        if allows_folder and path.is_dir():
            self.partitions, frame = _read_folder(path, reading)
        else:
            frame = read_table(path, **reading.given())
        if frame.shape[1] == 1 and frame.index.name == "line":  # there a blank line is a gap
            frame = frame.reindex(pd.RangeIndex(frame.index[0], frame.index[-1] + 1, name="line"))
        self.frame = frame

    def find(self, names: Sequence[str]) -> list[str]:
        """The file's spelling of some names."""
        return [find_column(self.frame, name, self.name) for name in names]

    def __contains__(self, name: str) -> bool:
        try:
            return bool(self.find([name]))
        except ValueError:
            return False

    def numbers(self, names: Sequence[str]) -> pd.DataFrame:
        """The named columns, with NaN for whatever is not a finite number."""
        frame, columns = self.frame, self.find(names)
        for name in columns:
            refusal = f"column '{name}' is named more than once among targets and inputs"
            require(columns.count(name) == 1, refusal)
            holds = f"column '{name}' of {self.name} holds"
            if frame[name].dtype.kind != "f":
                example = frame[name].dropna().iloc[0]
                raise ValueError(f"{holds} text such as '{example}', not numbers")
            if "none" not in self.missing and (mark := frame.attrs["gap_marks"].get(name)):
                found = f"{holds} {mark:g} in {(frame[name] == mark).sum():,} rows"
                cure = f"say so with --missing={mark:g}, or with --missing=none that it is not"
                raise ValueError(f"{found}, which looks like a mark for a missing value; {cure}")
        return frame[columns].replace([np.inf, -np.inf], np.nan)

    def signals(self, names: Sequence[str]) -> pd.DataFrame:
        """As `numbers`, but under the spelling given, which is a model's."""
        table = self.numbers(names)
        units = [table.attrs["units"].get(name, "") for name in table]
        table = table.set_axis(list(names), axis=1)
        table.attrs["units"] = dict(zip(names, units, strict=True))
        return table

    def partitioned_numbers(self, names: Sequence[str]) -> Any:
        """As `numbers`, for all rows of a folder, as a Dask data frame."""
        assert self.partitions is not None
        table = self.partitions[self.find(names)].astype(float)
        return table.mask(table.isin([np.inf, -np.inf, *declared_marks(self.missing)]))

    def other_numbers(self, taken: list[str]) -> list[str]:
        """The names of the numeric columns that are not taken."""
        others = self.frame.drop(columns=self.find(taken))
        names = [n for n in others.columns if others[n].dtype.kind == "f" and others[n].count()]
        if text := [f"'{name}'" for name in others if name not in names]:
            note(f"Left out columns that hold text or nothing: {', '.join(text)}.")
        return names

    def targets_and_inputs(
        self, targets: list[str], inputs: list[str] | None, group: str | None = None
    ) -> pd.DataFrame:
        """The targets' columns, then the inputs': by default every other numeric column."""
        if inputs:
            return self.numbers(targets + inputs)
        inputs = self.other_numbers([*targets, group] if group else targets)
        refusal = f"{self.name} has no numeric column beside the targets, to serve as an input"
        require(inputs, refusal)
        cure = "choose the inputs with --input"
        for name in inputs if len(inputs) > 1 and len(self.frame) > 5 else ():
            if (self.frame[name].diff().iloc[1:] == 1).all():
                note(f"Column '{name}' counts the rows. If it is no input, {cure}.")
        # Inputs that nobody asked for, such as a note beside the table, must not cost most rows.
        table = self.numbers(targets + inputs)
        known = table.dropna(subset=self.find(targets))
        if 2 * (n_complete := len(known.dropna())) < len(known):
            gaps = known.isna().sum()
            found = f"only {n_complete:,} of {len(known):,} rows of {self.name} are complete"
            raise ValueError(f"{found}, since {gaps.max():,} lack '{gaps.idxmax()}'; {cure}")
        return table

    def training_rows(
        self, targets: list[str], inputs: list[str] | None, group: str | None
    ) -> tuple[Any, Any, Any]:
        """The complete rows of the inputs and of the targets, and their groups or None."""
        table = self.complete_rows(self.targets_and_inputs(targets, inputs, group))
        groups = self.frame.loc[table.index, self.find([group])[0]] if group else None
        if groups is not None and groups.isna().any():
            place = f"{table.index.name or 'row'} {groups.isna().idxmax()}"
            raise ValueError(f"column '{groups.name}' of {self.name} names no group in {place}")
        return table.iloc[:, len(targets) :], table.iloc[:, : len(targets)], groups

    def complete_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of some of the file's columns that have no gap."""
        complete = table.dropna()
        if n_lost := len(table) - len(complete):
            gaps = table.isna().sum().nlargest(5)
            where = ", ".join(f"{count:,} lack '{name}'" for name, count in gaps.items() if count)
            refusal = f"no row of {self.name} is complete ({where}); choose inputs with --input"
            require(not complete.empty, refusal)
            note(f"Left out {n_lost:,} incomplete rows of {len(table):,} ({where}).")
        return complete

    def time_stamps(self, name: str | None, signals: list[str]) -> "pd.Series[Any] | None":
        """The even time stamps in the column `name`, or in a further one named like time."""
        from lmnet.dynamic.data.reading import sample_time

        frame = self.frame
        others = frame.columns.drop(self.find(signals))
        column = self.find([name])[0] if name else next(filter(_TIME.fullmatch, others), None)
        if column is None:  # a waveform has a step of its own
            step = frame.attrs.get("dt")
            return None if step is None else frame.index.to_series(name="") * step
        try:
            note(f"  Column '{column}' gives a sample time of {sample_time(frame[column]):.6g}.")
        except ValueError as error:
            raise ValueError(f"in column '{column}' of {self.name}, {error}") from None
        return frame[column]

    def check_sample_time(self, model: Any, name: str | None, signals: list[str]) -> None:
        """Refuse time stamps whose step is over 1% off a dynamic model's."""
        from lmnet.dynamic.data.reading import sample_time

        stamps = self.time_stamps(name, signals)
        if stamps is None or not model.view().record.has_dt:
            return
        if abs((step := sample_time(stamps)) / model.dt_ - 1) > 0.01:
            found = f"{self.name} has a sample time of {step:.6g}"
            raise ValueError(f"{found}, but the model's is {model.dt_:.6g}")


def _read_folder(folder: Path, reading: Reading) -> tuple[Any, pd.DataFrame]:
    if others := reading.given().keys() - {"missing"}:
        raise ValueError(f"--{min(others)} does not apply to a folder of Parquet files")
    try:
        dask = extra("dask.dataframe", "dask")
        whole = dask.read_parquet(folder.resolve(), blocksize=_PARTITION, index=False)
        first = whole.partitions[0].compute().head(_HEAD_ROWS)
    except ValueError as error:
        raise ValueError(f"{folder} cannot be read as a folder of Parquet files: {error}") from None
    if first.empty:
        raise ValueError(f"{folder} holds no Parquet file, or its first one is empty")
    head = typed_frame(first, Request(missing=tuple(reading.missing or ())))
    note(f"Reading {whole.npartitions:,} partitions of {head.shape[1]} columns from {folder}.")
    return whole.rename(columns=dict(zip(whole.columns, head.columns, strict=True))), head


def with_bands(names: Sequence[str], *answers: Floats) -> pd.DataFrame:
    """A frame of the outputs under their names, and then the lower and upper end of each."""
    mean, lower, upper = (answer.reshape(len(answer), len(names)) for answer in answers)
    table = pd.DataFrame(mean, columns=list(names))
    for o, name in enumerate(names):
        table[unused(f"{name}_lower", table)] = lower[:, o]
        table[unused(f"{name}_upper", table)] = upper[:, o]
    return table


def unused(name: str, table: pd.DataFrame) -> str:
    """`name`, with underscores after it until no column has it."""
    return unused(f"{name}_", table) if name in table else name


def write_csv(table: pd.DataFrame, out: Path | None) -> None:
    """Write a table to a file, or to standard output."""
    if out is None or out == Path("-"):
        sys.stdout.buffer.write(to_csv(table))
    else:
        write_atomically(out, to_csv(table))
        note(f"Wrote {len(table):,} rows to {out}.")
