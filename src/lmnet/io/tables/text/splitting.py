"""Delimited text split into cells: by pandas in the regular chunks of a long file, else by `csv`.

Both give the same table. pandas reads 300,000 rows of nine numbers in half of pyarrow's CPU time,
and it can split at runs of blanks.
"""

import csv
import io
import itertools
import os
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import pandas as pd

from lmnet.io.tables.grid.cells import Row, is_number
from lmnet.io.tables.grid.marks import first_proof

BLANKS = " "  # stands for any run of spaces and tabs
_NO_SEPARATOR = "\x1f"  # lets a one-column file pass through the same splitters
HEAD_LINES = 1000  # enough to get past any title block
CHUNK_BYTES = 2**22  # spreads the cost of a pandas call, yet one odd cell costs little
TAIL_BYTES = 2**12  # footers and cut-off lines are here

# From 3.1 on, pandas always rounds correctly and warns about this option.
_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_ROUNDING: dict[str, Any] = {"float_precision": "round_trip"} if _OLD_PANDAS else {}


def split_lines(data: bytes) -> list[str]:
    """The lines of UTF-8 text, with each of the three line ends as a line feed."""
    return io.StringIO(data.decode(), newline=None).readlines()


def split_rows(lines: list[str], separator: str | None, first: int = 1) -> list[Row]:
    """The records in `lines`, numbered from `first`. Blank lines give none."""
    if separator == BLANKS:
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    delimiter = separator or _NO_SEPARATOR
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, start = [], 0
    try:
        for cells in reader:
            if reader.line_num > start + 1:  # an open quote must not swallow the rows below it
                record = lines[start : reader.line_num]
                next(csv.reader(record, delimiter=delimiter, skipinitialspace=True, strict=True))
            if len(cells) > 1 or not lines[start].isspace():
                rows.append(Row(first + start, [cell.strip() for cell in cells]))
            start = reader.line_num
    except csv.Error as error:
        cause = f"line {first + start} cannot be split into cells ({error})"
        cure = "look for an unclosed quote there, or set the separator option"
        raise ValueError(f"{cause}; {cure}") from None
    return rows


def head_of(data: bytes) -> bytes:
    """The first lines of a file."""
    return b"".join(itertools.islice(io.BytesIO(data), HEAD_LINES))


def split_file(
    data: bytes, separator: str | None, decimal: str | None, gaps: frozenset[str]
) -> tuple[list[Row], list[pd.DataFrame]]:
    """Every record, as a row or in a chunk: a frame of floats and text that is indexed by line.

    The record after each chunk is a row, so the rows alone show where the table begins and ends.
    """
    spans = _chunk_spans(data)
    if not spans:
        return split_rows(split_lines(data), separator), []
    lines = split_lines(data[: spans[0][0]])
    rows, line = split_rows(lines, separator), len(lines) + 1
    sample = [row.cells for row in rows[-HEAD_LINES // 10 :]]
    columns = list(itertools.zip_longest(*sample, fillvalue=""))
    numeric = [j for j, cells in enumerate(columns) if _mostly_numbers(cells)]
    proven = [m for m in ".," if any(first_proof(m, columns[j]) is not None for j in numeric)]
    decimal = decimal or (proven[0] if proven else None)
    parse = partial(_parse, data, separator, decimal, gaps, len(columns), numeric)
    chunks = []
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        for (start, end), frame in zip(spans, pool.map(parse, spans), strict=True):
            if frame is not None:
                chunks.append(frame.iloc[:-1].set_axis(pd.RangeIndex(len(frame) - 1) + line))
                line += len(frame) - 1
                start = max(start, data.rfind(b"\n", start, end - 1) + 1)
            lines = split_lines(data[start:end])
            rows += split_rows(lines, separator, line)
            line += len(lines)
    return rows + split_rows(split_lines(data[spans[-1][1] :]), separator, line), chunks


def _mostly_numbers(cells: tuple[str, ...]) -> bool:
    return 2 * sum(map(bool, map(is_number, cells))) > sum(map(bool, cells))


def _chunk_spans(data: bytes) -> list[tuple[int, int]]:
    """Byte ranges of whole lines between head and tail; none if a cut falls inside quotes."""
    cuts = [len(head_of(data))]
    tail = data.rfind(b"\n", 0, max(len(data) - TAIL_BYTES, 0)) + 1
    while cuts[-1] < tail:
        cuts.append(data.find(b"\n", min(cuts[-1] + CHUNK_BYTES, tail - 1)) + 1)
    if b'"' in data and any(data.count(b'"', *span) % 2 for span in itertools.pairwise([0, *cuts])):
        return []
    return list(itertools.pairwise(cuts))


def _parse(
    data: bytes,
    separator: str | None,
    decimal: str | None,
    gaps: frozenset[str],
    width: int,
    numeric: list[int],
    span: tuple[int, int],
) -> pd.DataFrame | None:
    """One row a line with floats in the `numeric` columns, or None if the chunk is not so."""
    chunk = data[slice(*span)]
    bare = re.sub(rb'"[^"\r\n]*"', b"", chunk) if b'"' in chunk else chunk
    if b'"' in bare or not numeric:
        return None
    text = [j for j in range(width) if j not in numeric]
    na_values: dict[Any, list[str]] = {j: list(gaps) for j in numeric}
    try:
        frame: pd.DataFrame = pd.read_csv(
            io.BytesIO(chunk),
            sep=r"\s+" if separator == BLANKS else separator or _NO_SEPARATOR,
            decimal=decimal or ".",
            header=None,
            dtype=dict.fromkeys(text, object),
            na_values=na_values,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,  # in chunks, pandas overlooks a long row at the start of each
            **_ROUNDING,
        )
    except ValueError:
        return None
    if frame.shape[1] != width or any(frame[j].dtype.kind not in "fi" for j in numeric):
        return None
    # While the mark is in doubt, 1.200 must be seen as written.
    if decimal is None and separator != "," and any(frame[j].dtype.kind == "f" for j in numeric):
        return None
    last = frame[width - 1]
    padded = last.isna().any() or (width - 1 in text and (last == "").any())
    if padded:  # pandas fills short and blank lines without a word
        if separator is None or separator == BLANKS:
            return None
        if bare.count(separator.encode()) != len(frame) * (width - 1):
            return None
    ends_in_data = any(pd.notna(frame[j].iat[-1]) for j in numeric)
    lone_return = chunk.find(b"\r", chunk.rfind(b"\n", 0, -1) + 1, -2) >= 0
    return frame if ends_in_data and not lone_return else None
