"""`read_table`, which checks the options and picks the reader of a file's format."""

import math
import os
import sys
import traceback
from collections.abc import Iterable
from numbers import Integral, Real
from pathlib import Path

import pandas as pd

from lmnet.io.tables.binary.matlab import read_matlab
from lmnet.io.tables.binary.recordings import read_mdf, read_parquet, read_tdms
from lmnet.io.tables.binary.sheets import read_workbook
from lmnet.io.tables.grid.block import find_block
from lmnet.io.tables.grid.columns import to_frame
from lmnet.io.tables.request import Request, listed
from lmnet.io.tables.text.decoding import read_bytes, to_utf8
from lmnet.io.tables.text.ragged import align
from lmnet.io.tables.text.separator import find_separator
from lmnet.io.tables.text.splitting import BLANKS, head_of, split_file, split_lines
from lmnet.model.arrays import require

SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": BLANKS, "blank": BLANKS}
_LISTED_COLUMNS = 30

# By their first bytes: the kind, its reader, and the options that it takes.
_BINARY_FORMATS = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): ("a spreadsheet", read_workbook, {"sheet", "table"}),
    (b"PAR1\x15",): ("a Parquet file", read_parquet, set()),
    (b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT"): ("a MATLAB file", read_matlab, {"sheet"}),
    (b"MDF     ", b"UnFinMF "): ("an ASAM MDF file", read_mdf, {"sheet", "resample"}),
    (b"TDSm",): ("a TDMS file", read_tdms, {"sheet", "resample"}),
}


def read_table(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Iterable[float | str] = (),
    sheet: str | None = None,
    table: int | None = None,
    resample: float | None = None,
    verbose: bool = True,
) -> pd.DataFrame:
    """Read a measurement file: delimited text, a spreadsheet, Parquet, MATLAB, ASAM MDF or TDMS.

    Parameters
    ----------
    path : path
        The file, which may be gzipped. Its content tells its format.
    separator : str, optional
        One character, `"tab"`, or `"space"` for any run of blanks. Found if not given.
    decimal : {".", ","}, optional
        The decimal mark. Found if not given.
    encoding : str, optional
        Needed for anything but UTF-8, Windows-1252, and UTF-16 or UTF-32 with a byte-order mark.
    missing : sequence of numbers or text
        Further marks that stand for a gap.
    sheet : str, optional
        The name of a sheet, a MATLAB variable or a channel group. Needed unless one is dominant.
    table : int, optional
        Which of several tables, one below the other, counted from 1. Likewise.
    resample : float, optional
        A common time step, in seconds, for MDF or TDMS channels at different rates.
    verbose : bool
        Say on standard error what was read and what was left out.

    Returns
    -------
    DataFrame
        Columns of float64, text or time stamps, indexed by line or row in the file. Its `attrs`
        hold `units`, `notes` on all that was left out or retyped, and `gap_marks`: by column, a
        number that looks like an undeclared gap mark.

    Raises
    ------
    ValueError
        If the file is ambiguous or holds no table. The message names the cause and the cure.
    """
    if separator is not None:
        separator = SEPARATOR_NAMES.get(separator, separator)
        is_valid = len(separator) == 1 and separator.isascii() and separator not in '"\r\n\0'
        wanted = "one ASCII character, 'tab' or 'space'"
        require(is_valid, f"the separator option takes {wanted}, not {separator!r}")
    require(decimal in (None, ".", ","), f"the decimal option takes '.' or ',', not {decimal!r}")
    refusal = f"the table option counts from 1, but is {table!r}"
    require(table is None or (isinstance(table, Integral) and table > 0), refusal)
    refusal = f"the resample option takes seconds above 0, not {resample!r}"
    require(resample is None or (isinstance(resample, Real) and 0 < resample < math.inf), refusal)
    marks = [missing] if isinstance(missing, str | int | float) else missing
    gaps, sheet = tuple(str(mark).strip() for mark in marks), None if sheet is None else str(sheet)
    request = Request(separator, decimal, gaps, sheet, table, resample)
    try:
        frame = _read(read_bytes(Path(path)), encoding, request)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
    if verbose:
        print(_summary(frame, os.fspath(path)), file=sys.stderr)
    return frame


def _read(data: bytes, encoding: str | None, request: Request) -> pd.DataFrame:
    found = (entry for starts, entry in _BINARY_FORMATS.items() if data.startswith(starts))
    kind, reader, options = next(found, ("text", None, {"table"}))
    for option in {"sheet", "table", "resample"} - options:
        if getattr(request, option) is not None:
            raise ValueError(f"this is {kind}, to which the {option} option does not apply")
    if data.startswith(b"\x89HDF"):
        raise ValueError("this is a plain HDF5 file; save its table as CSV or Parquet")
    if reader is None:
        return _read_text(to_utf8(data, encoding), request)
    try:
        return reader(data, request)
    except (ModuleNotFoundError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # the libraries' errors differ, and Rust's are no Exception
        *_, (origin, _) = traceback.walk_tb(error.__traceback__)
        if type(error) is ValueError and str(origin.f_globals.get("__name__")).startswith("lmnet."):
            raise
        refusal = f"it begins like {kind}, but is damaged or cannot be read: {error}"
        raise ValueError(refusal) from None


def _read_text(data: bytes, request: Request) -> pd.DataFrame:
    require(data and not data.isspace(), "the file is empty")
    decimal, notes = request.decimal, request.notes
    separator = request.separator or find_separator(split_lines(head_of(data)), decimal, notes)
    rows, chunks = split_file(data, separator, decimal, request.gaps)
    ends_in_newline = data.endswith((b"\n", b"\r"))
    block = align(find_block(rows, request), separator == BLANKS, ends_in_newline, notes)
    return to_frame(block, chunks, separator, decimal, request)


def _summary(frame: pd.DataFrame, path: str) -> str:
    """What was read, and the notes on it."""
    units, marks, labels = frame.attrs["units"], frame.attrs["gap_marks"], []
    for name, dtype in zip(frame.columns[:_LISTED_COLUMNS], frame.dtypes, strict=False):
        unit = f" [{units[name]}]" if name in units else ""
        labels.append(name + unit + " (text)" * (dtype.kind not in "fmM"))
    lines = [f"Read {len(frame):,} rows and {frame.shape[1]} columns from {path}:"]
    lines += [", ".join(labels) + ", ..." * (frame.shape[1] > len(labels)), *frame.attrs["notes"]]
    for mark in dict.fromkeys(marks.values()):
        names = listed([name for name in marks if marks[name] == mark])
        lines.append(f"Read {mark:g} as written, though it looks like a gap mark, in {names}.")
    return "\n  ".join(lines)
