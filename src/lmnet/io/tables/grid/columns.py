"""From a block of cells to a data frame of numbers and text."""

import itertools
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lmnet.io.tables.grid.block import Block
from lmnet.io.tables.grid.cells import is_number, is_unit, is_word, quoted, to_numbers
from lmnet.io.tables.grid.marks import declared_marks, find_decimal
from lmnet.io.tables.request import Request
from lmnet.model.arrays import Floats, Ints

_SPARSEST_INDEX = 20
_MOST_STATISTICS = 8
_TRUTHS = {"true": 1.0, "false": 0.0, "wahr": 1.0, "falsch": 0.0}


class _Column(NamedTuple):
    cells: list[str]  # those that are still text
    lines: Ints  # that they stand on
    parsed: list[Floats]  # the others, for each chunk
    is_numeric: bool


def to_frame(
    block: Block,
    chunks: list[pd.DataFrame],
    separator: str | None,
    decimal: str | None,
    request: Request,
) -> pd.DataFrame:
    """The typed table of the block's rows and of the parsed `chunks` that lie between them."""
    notes, row_lines = request.notes, np.array([row.line for row in block.rows])
    chunks = [part for part in chunks if len(part) and row_lines[0] < part.index[0] < row_lines[-1]]
    places = np.searchsorted(row_lines, [part.index[0] for part in chunks])

    def merged(of_rows: NDArray[Any], of_chunks: list[Any]) -> NDArray[Any]:
        *pieces, last = np.split(of_rows, places)
        return np.concatenate([*itertools.chain(*zip(pieces, of_chunks, strict=True)), last])

    def gathered(j: int) -> _Column:
        cells = [row.cells[j] for row in block.rows]
        parts = [part[j].to_numpy() if j in part else np.full(len(part), "") for part in chunks]
        if parts and parts[0].dtype.kind in "fi":
            return _Column(cells, row_lines, parts, True)
        cells = [cell.strip() for cell in merged(np.array(cells, dtype=object), parts)]
        return _Column(cells, lines, [], _is_numeric(cells, request.gaps))

    lines = merged(row_lines, [part.index for part in chunks])
    columns = [gathered(j) for j in range(block.width)]
    numeric = [(column.cells, column.lines) for column in columns if column.is_numeric]
    decimal = decimal or find_decimal(numeric, separator, notes)
    names = block.names.cells if block.names else [""] * block.width
    table: dict[str, NDArray[Any]] = {}
    units, unnamed = {}, []
    for j, column in enumerate(columns):
        given = " ".join(names[j].splitlines())
        if not (given or column.parsed or any(column.cells)):
            unnamed.append(str(j + 1))
            continue
        if j == 0 and block.names and given in ("", "Unnamed: 0") and _is_index(column, len(lines)):
            notes.append("Left out the unnamed first column as an index; name it to keep it.")
            continue
        name = given or f"column_{j + 1}"
        if name in table:
            taken, name = name, f"{name}_{j + 1}"
            while name in table or name in names:
                name += "_"
            notes.append(f"Renamed column {j + 1} to {name!r}, as the name {taken!r} was taken.")
        values = _typed(name, column, decimal, request)
        table[name] = values = merged(values, column.parsed) if column.parsed else values
        for mark in declared_marks(request.missing, decimal) if column.is_numeric else ():
            values[values == mark] = np.nan
        if block.units:
            units[name] = re.sub(r"^\[(.*)\]$|^\((.*)\)$", r"\1\2", block.units.cells[j])
    if unnamed:
        notes.append(f"Left out columns with neither name nor values: number {', '.join(unnamed)}.")

    end = _end_of_data([values for values in table.values() if values.dtype != object], lines)
    if end < len(lines):
        notes.append(f"Left out the lines from {lines[end]} on, which hold means or sums.")
    table = {name: values[:end] for name, values in table.items()}
    index = pd.Index(lines[:end], name="line")
    return request.frame(table, index, units, separator=separator, decimal=decimal)


def _is_numeric(cells: list[str], gaps: frozenset[str]) -> bool:
    """Whether the cells hold no more words than numbers."""
    others = [cell for cell in cells if not is_number(cell)]
    words = (cell for cell in others if is_word(cell, gaps))
    return not any(itertools.islice(words, len(cells) - len(others), None))


def _is_index(column: _Column, n_rows: int) -> bool:
    """Whether the cells could be row numbers of a table, of which these rows may be a part."""
    limit = _SPARSEST_INDEX * n_rows
    return all(cell.isdecimal() and len(cell) < 10 and int(cell) < limit for cell in column.cells)


def _typed(name: str, column: _Column, decimal: str, request: Request) -> NDArray[Any]:
    """A column's cells as floats or as text, with a note on whatever a user might not expect."""
    cells, lines, gaps, notes = column.cells, column.lines, request.gaps, request.notes
    if column.is_numeric:
        values = np.array(to_numbers(cells, decimal))
        unread = np.flatnonzero(np.isnan(values))
        # Numbers with the other decimal mark alone make a column of text, not one of gaps.
        if column.parsed or 2 * sum(bool(is_number(cells[i])) for i in unread) <= len(cells):
            if odd := [i for i in unread if cells[i] not in gaps]:
                shown = ", ".join(f"{quoted([cells[i]])} in line {lines[i]}" for i in odd[:3])
                more = f" and {len(odd) - 3} more" if len(odd) > 3 else ""
                notes.append(f"Read text in the numeric column {name!r} as a gap: {shown}{more}.")
            elif len(unread) == len(cells) and not column.parsed:
                notes.append(f"Column {name!r} has no values.")
            return values
    if all(cell in gaps or cell.lower() in _TRUTHS for cell in cells):
        notes.append(f"Read true and false in column {name!r} as 1 and 0.")
        return np.array([_TRUTHS.get(cell.lower(), np.nan) for cell in cells])
    quantity = re.fullmatch(r"[-+]?\d[\d.,]* ?(\D.*)", cells[0])
    numbers = (i for i, cell in enumerate(cells) if is_number(cell))
    if (at := next(numbers, 0 if quantity and is_unit(quantity[1]) else None)) is not None:
        why = f"its cells are not plain numbers (line {lines[at]} has {quoted([cells[at]])})"
        notes.append(f"Kept column {name!r} as text, as most of {why}.")
    blanks = {"", *request.missing}
    return np.array([np.nan if cell in blanks else cell for cell in cells], dtype=object)


def _end_of_data(columns: list[Floats], lines: Ints) -> int:
    """The number of rows before any statistics: a few rows below a blank one, of which one holds
    the columns' means or sums."""
    for end in range(len(lines) - 1, max(len(lines) - _MOST_STATISTICS, 3), -1):
        is_blank = all(np.isnan(values[end]) for values in columns)
        if columns and (is_blank or lines[end] > lines[end - 1] + 1):
            body, tail = np.vsplit(np.column_stack(columns), [end])
            body[np.isinf(body)] = np.nan
            sums = np.nansum(body, axis=0)
            means = sums / np.maximum(np.isfinite(body).sum(axis=0), 1)
            slack = 0.02 * np.sqrt(np.nansum(np.square(body - means), axis=0) / len(body))
            matches = np.abs(tail[:, None] - [sums, means]) < slack
            if (matches.sum(axis=2) > len(columns) / 2).any():
                return end
    return len(lines)
