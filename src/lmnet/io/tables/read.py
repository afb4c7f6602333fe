"""The public door: check the options, then run the steps in order."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from lmnet.io.tables.block import find_block
from lmnet.io.tables.bulk import head_of, split_file
from lmnet.io.tables.cells import GAPS, is_number
from lmnet.io.tables.columns import to_frame
from lmnet.io.tables.delimited import BLANKS, find_separator, split_lines
from lmnet.io.tables.ragged import align
from lmnet.io.tables.text import read_utf8

SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": BLANKS, "blank": BLANKS}


def read_table(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Iterable[float | str] = (),
) -> pd.DataFrame:
    """Read a measurement file of delimited text, which may be gzipped.

    Parameters
    ----------
    path : path
        The file.
    separator : str, optional
        One character, `"tab"`, or `"space"` for any run of blanks. Found if not given.
    decimal : {".", ","}, optional
        The decimal mark. Found if not given.
    encoding : str, optional
        Needed for anything but UTF-8, Windows-1252, and UTF-16 or UTF-32 with a byte-order mark.
    missing : sequence of numbers or text
        Further marks that stand for a gap.

    Returns
    -------
    DataFrame
        Columns of float64 or text, indexed by line in the file. Its `attrs` hold `units`, `notes`
        on all that was left out or retyped, `separator` (None for a single column), `decimal`,
        and `gap_marks`: by column, a number that looks like an undeclared gap mark.

    Raises
    ------
    ValueError
        If the file is ambiguous or holds no table. The message names the line and the cure.
    """
    if separator is not None:
        separator = SEPARATOR_NAMES.get(separator, separator)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise ValueError(
                f"the separator option takes one ASCII character, 'tab' or 'space', "
                f"not {separator!r}"
            )
    if decimal not in (None, ".", ","):
        raise ValueError(f"the decimal option takes '.' or ',', not {decimal!r}")
    marks = [missing] if isinstance(missing, str | int | float) else missing
    try:
        data = read_utf8(Path(path), encoding)
        return _read_text(data, separator, decimal, [str(mark).strip() for mark in marks])
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def _read_text(
    data: bytes, separator: str | None, decimal: str | None, missing: list[str]
) -> pd.DataFrame:
    if not data or data.isspace():
        raise ValueError("the file is empty")
    notes: list[str] = []
    gaps = GAPS | {mark for mark in missing if not is_number(mark)}
    separator = separator or find_separator(split_lines(head_of(data)), decimal, notes)
    rows, bulk = split_file(data, separator, decimal, gaps)
    block = find_block(rows, gaps, notes)
    block = align(block, separator == BLANKS, data.endswith((b"\n", b"\r")), notes)
    return to_frame(
        block, bulk, separator=separator, decimal=decimal, gaps=gaps, missing=missing, notes=notes
    )
