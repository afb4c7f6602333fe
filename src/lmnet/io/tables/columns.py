"""From a block of cells to a data frame of numbers and text."""

import itertools
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lmnet.io.tables.block import Block
from lmnet.io.tables.cells import NUMBER, is_number, is_unit, is_word, quoted, to_numbers
from lmnet.io.tables.marks import find_decimal
from lmnet.io.tables.request import Request

_SPARSEST_INDEX = 20
_MOST_STATISTICS = 8
_TRUTHS = {"true": 1.0, "false": 0.0, "wahr": 1.0, "falsch": 0.0}
_is_index_name = re.compile(r"|Unnamed: 0").fullmatch


def to_frame(
    block: Block,
    bulk: list[pd.DataFrame],
    separator: str | None,
    decimal: str | None,
    request: Request,
) -> pd.DataFrame:
    """Type each column of the block, joined by those `bulk` frames that lie inside it."""
    gaps, missing, notes = request.gaps, request.missing, request.notes
    lines = np.array([row.line for row in block.rows])
    bulk = [part for part in bulk if len(part) and lines[0] < part.index[0] < lines[-1]]
    index = np.concatenate([lines, *(part.index for part in bulk)])
    order = np.argsort(index, kind="stable")
    places = np.searchsorted(lines, [part.index[0] for part in bulk])
    written = [[row.cells[j] for row in block.rows] for j in range(block.width)]
    parts = [[part[j].to_numpy() for part in bulk if j in part] for j in range(block.width)]
    parsed = [any(part.dtype != object for part in column) for column in parts]
    for j in (j for j in range(block.width) if not parsed[j]):
        rest = [cell.strip() for part in parts[j] for cell in part.tolist()]
        written[j] += rest or [""] * (len(index) - len(lines))
    numeric = [j for j, cells in enumerate(written) if parsed[j] or _is_numeric(cells, gaps)]
    decimal = decimal or find_decimal([written[j] for j in numeric], index, separator, notes)
    declared = declared_marks(missing, decimal)

    columns: dict[str, NDArray[Any]] = {}
    units: dict[str, str] = {}
    unnamed = []
    for j, cells in enumerate(written):
        given = " ".join(block.names.cells[j].splitlines()) if block.names else ""
        if not (given or parsed[j] or any(cells)):
            unnamed.append(str(j + 1))
            continue
        if (
            j == 0
            and block.names
            and j in numeric
            and _is_index_name(given)
            and _counts_rows(cells, len(index))
        ):
            notes.append("Left out the unnamed first column as an index; name it to keep it.")
            continue
        name = _distinct(given or f"column_{j + 1}", j, block, columns, notes)
        values = np.array(to_numbers(cells, decimal) if j in numeric else [])
        # Numbers with the other decimal mark alone make a column of text, not one of gaps.
        if j in numeric and (parsed[j] or _reads_as_numbers(cells, values)):
            _note_gaps(name, cells, values, index, gaps, notes, whole=not parsed[j])
            values = _merged(values, parts[j], places) if parsed[j] else values[order]
            for mark in declared:
                values[values == mark] = np.nan
        elif all(cell in gaps or cell.lower() in _TRUTHS for cell in cells):
            notes.append(f"Read true and false in column {name!r} as 1 and 0.")
            values = np.array([_TRUTHS.get(cell.lower(), np.nan) for cell in cells])[order]
        else:
            _note_text(name, cells, index, notes)
            values = np.array(cells, dtype=object)[order]
            values[pd.Index(values, dtype=object).isin(["", *missing])] = np.nan
        columns[name] = values
        if block.units and (
            unit := re.sub(r"^\[(.*)\]$|^\((.*)\)$", r"\1\2", block.units.cells[j])
        ):
            units[name] = unit
    if unnamed:
        notes.append(f"Left out columns with neither name nor values: number {', '.join(unnamed)}.")

    index = _without_sums(columns, index[order], notes)
    return request.frame(
        columns, pd.Index(index, name="line"), units, separator=separator, decimal=decimal
    )


def _counts_rows(cells: list[str], n_rows: int) -> bool:
    """Whole numbers that could be the rows' places in a table, of which these may be a part."""
    return all(cell.isdecimal() and len(cell) < 10 for cell in cells) and (
        max(map(int, cells)) < _SPARSEST_INDEX * n_rows
    )


def _without_sums(
    columns: dict[str, NDArray[Any]], lines: NDArray[np.int64], notes: list[str]
) -> NDArray[np.int64]:
    """A few rows below a blank one are statistics, if one of them is the columns' means or sums.
    They are cut from `columns`. Gives the lines that stay."""
    numeric = [own for own in columns.values() if own.dtype != object]
    for end in range(len(lines) - 1, max(len(lines) - _MOST_STATISTICS, 3), -1):
        is_blank = all(np.isnan(own[end]) for own in numeric)
        if numeric and (is_blank or lines[end] > lines[end - 1] + 1):
            body, tail = np.vsplit(np.column_stack(numeric), [end])
            sums = np.nansum(body, axis=0)
            means = sums / np.maximum(np.isfinite(body).sum(axis=0), 1)
            slack = 0.02 * np.sqrt(np.nansum(np.square(body - means), axis=0) / len(body))
            if any(
                ((np.abs(tail - own) < slack).sum(axis=1) > len(numeric) / 2).any()
                for own in (sums, means)
            ):
                notes.append(f"Left out the lines from {lines[end]} on, which hold means or sums.")
                columns.update({name: own[:end] for name, own in columns.items()})
                return lines[:end]
    return lines


def _merged(
    values: NDArray[np.float64], parts: list[NDArray[Any]], places: NDArray[np.intp]
) -> NDArray[np.float64]:
    """`values` with each of `parts` inserted at its place."""
    *pieces, last = np.split(values, places)
    return np.concatenate([*itertools.chain(*zip(pieces, parts, strict=True)), last])


def _is_numeric(cells: list[str], gaps: frozenset[str]) -> bool:
    others = [cell for cell in cells if not is_number(cell)]
    numbers = len(cells) - len(others)
    words = (cell for cell in others if is_word(cell, gaps))
    return not any(count > numbers for count, _ in enumerate(words, start=1))


def _reads_as_numbers(cells: list[str], values: NDArray[np.float64]) -> bool:
    unread = np.flatnonzero(np.isnan(values))
    return 2 * sum(bool(is_number(cells[i])) for i in unread) <= len(cells)


def declared_marks(missing: Iterable[str], decimal: str) -> list[float]:
    """A mark may be written as Python writes it or as the file does."""
    return [to_numbers([m], "." if NUMBER["."].fullmatch(m) else decimal)[0] for m in missing]


def _distinct(name: str, j: int, block: Block, taken: dict[str, Any], notes: list[str]) -> str:
    if name not in taken:
        return name
    new = f"{name}_{j + 1}"
    while new in taken or (block.names and new in block.names.cells):
        new += "_"
    notes.append(f"Renamed column {j + 1} to {new!r}, as the name {name!r} was taken.")
    return new


def _note_gaps(
    name: str,
    cells: list[str],
    values: NDArray[np.float64],
    lines: NDArray[np.int64],
    gaps: frozenset[str],
    notes: list[str],
    whole: bool,
) -> None:
    unread = np.flatnonzero(np.isnan(values))
    odd = sorted((lines[i], cells[i]) for i in unread if cells[i] not in gaps)
    if odd:
        shown = ", ".join(f"{quoted([cell])} in line {line}" for line, cell in odd[:3])
        more = f" and {len(odd) - 3} more" if len(odd) > 3 else ""
        notes.append(f"Read text in the numeric column {name!r} as a gap: {shown}{more}.")
    elif whole and len(unread) == len(cells):
        notes.append(f"Column {name!r} has no values.")


def _note_text(name: str, cells: list[str], lines: NDArray[np.int64], notes: list[str]) -> None:
    """Speak up where a user might have expected numbers."""
    at = next((i for i, cell in enumerate(cells) if is_number(cell)), None)
    quantity = re.fullmatch(r"[-+]?\d[\d.,]* ?(\D.*)", cells[0])
    if at is None and quantity and is_unit(quantity[1]):
        at = 0
    if at is not None:
        notes.append(
            f"Kept column {name!r} as text, as most of its cells are not plain numbers "
            f"(line {lines[at]} has {quoted([cells[at]])})."
        )
