"""Spreadsheets: xlsx, xlsb, xls and ods."""

import io
import re
import zipfile
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from lmnet.io.tables.grid.block import find_block
from lmnet.io.tables.grid.cells import Row, is_number
from lmnet.io.tables.grid.columns import to_frame
from lmnet.io.tables.grid.marks import find_decimal
from lmnet.io.tables.request import Request, check_cells
from lmnet.io.tables.text.decoding import MAX_BYTES

_MAX_CELLS = 20_000_000  # of a sheet, from corner to corner
_HEAD, _TAIL = 1000, 50  # rows that are looked at cell by cell, however regular


def read_workbook(data: bytes, request: Request) -> pd.DataFrame:
    """The table on the sheet that was asked for, or else on the dominant one."""
    if data.startswith(b"PK"):
        _check_size(data)
    book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(data)), {}
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
            check_cells(sheet.height * sheet.width, _MAX_CELLS)
            sheets[about.name] = (sheet.start or (0, 0))[0] + 1, _cells(sheet)
    sizes = {name: _count_numbers(grid) for name, (_, grid) in sheets.items()}
    first, grid = sheets[request.chosen(sizes, "sheet")]
    records, chunks = _split(first, grid)

    # Only numbers that are stored as text have a decimal mark of their own.
    texts = ((line, c.strip()) for line, row in records for c in row if isinstance(c, str))
    found = [(line, text) for line, text in texts if is_number(text)]
    lines, cells = np.array([line for line, _ in found]), [cell for _, cell in found]
    decimal = request.decimal or find_decimal([(cells, lines)], None, request.notes)
    rows = [Row(line, [_written(cell, decimal) for cell in row]) for line, row in records]
    return to_frame(find_block(rows, request), chunks, None, decimal, request)


def _cells(sheet: CalamineSheet) -> list[list[Any]]:
    """A sheet's rows. A cell that is merged downwards holds for each of its rows."""
    grid: list[list[Any]] = sheet.to_python(preserve_errors=True)
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if top <= first < top + len(grid) and left <= column < left + len(grid[0]):
            for row in grid[first - top + 1 : last - top + 1]:
                row[column - left] = grid[first - top][column - left]
    return grid


def _check_size(data: bytes) -> None:
    """Refuse a zipped workbook that is too large. Every cell between its corners would be held."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"unpacked, it is over the limit of {MAX_BYTES >> 20} MiB")
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', part.read(4096))
            if corner:
                width = sum((letter - 64) * 26**k for k, letter in enumerate(corner[1][::-1]))
                # Formatting alone stretches this figure, so it gets more room.
                check_cells(width * int(corner[2]), 10 * _MAX_CELLS)


def _count_numbers(grid: list[list[Any]]) -> int:
    stride = 1 + len(grid) // _HEAD
    cells = (cell for row in grid[::stride] for cell in row)
    return stride * sum(bool(is_number(_written(cell, "."))) for cell in cells)


def _split(first: int, grid: list[Any]) -> tuple[list[tuple[int, Any]], list[pd.DataFrame]]:
    """Numbered rows, and chunks of plain numbers, as `split_file` gives them for text."""
    is_plain = np.array([set(map(type, row)) <= {float, int} for row in grid], dtype=bool)
    is_plain[:_HEAD] = is_plain[-_TAIL:] = False
    chunks, is_row = [], np.ones(len(grid), dtype=bool)
    for start, end in np.flatnonzero(np.diff(is_plain, prepend=False, append=False)).reshape(-1, 2):
        if end - start > _TAIL:
            values = np.array(grid[start : end - 1], dtype=float)
            chunks.append(pd.DataFrame(values, pd.RangeIndex(start, end - 1) + first))
            is_row[start : end - 1] = False
    return [(first + k, grid[k]) for k in np.flatnonzero(is_row).tolist()], chunks


def _written(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return cell.value if isinstance(cell, CellError) else str(cell).strip()
