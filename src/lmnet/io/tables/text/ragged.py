"""Names and rows of unequal counts of cells, brought to one width."""

import re
from dataclasses import replace

from lmnet.io.tables.grid.block import Block, note_left_out
from lmnet.io.tables.grid.cells import Row, is_number, quoted

FIXED_FORMAT_ROWS = 10  # this many equal counts of decimals are no coincidence


def align(block: Block, by_blanks: bool, ends_in_newline: bool, notes: list[str]) -> Block:
    """The block with names, units and every row at one width."""
    rows = _without_cut_line(block, ends_in_newline, notes)
    width = block.width
    names, units = (row and _heading(row, by_blanks, width) for row in (block.names, block.units))
    if names and len(names.cells) == width - 1 and _starts_with_row_names(rows):
        names = Row(names.line, ["", *names.cells])
    if by_blanks and names and len(names.cells) != width:
        why = f"that did not split into one name for each of the {width} columns"
        note_left_out([row for row in (names, units) if row], why, notes)
        names = units = None
    if by_blanks and units and len(units.cells) != width:
        note_left_out([units], "of units that did not match the columns", notes)
        units = None

    allowed = len(names.cells) if names else width
    expected = f"line {names.line} has {allowed} names" if names else f"most lines have {width}"
    for row in rows:
        if any(row.cells[allowed:]) or (by_blanks and len(row.cells) < width):
            found = f"line {row.line} ({quoted(row.cells)}) has {len(row.cells)} cells"
            cure = "correct the line, or set the separator option"
            raise ValueError(f"{found}, but {expected}; {cure}")
    needed = max(j + 1 for j, name in enumerate(names.cells) if name) if names else width
    if short := [row.line for row in rows if len(row.cells) < max(needed, width)]:
        lines = f"lines with too few cells ({len(short)}, first line {short[0]})"
        risk = "if a cell was lost earlier in such a line, its values are in wrong columns"
        notes.append(f"Filled {lines} with gaps at the end; {risk}.")
    width = max(width, allowed)

    def fitted(row: Row) -> Row:
        return row if len(row.cells) == width else Row(row.line, (row.cells + [""] * width)[:width])

    names, units = (row and fitted(row) for row in (names, units))
    return replace(block, names=names, units=units, rows=list(map(fitted, rows)), width=width)


def _heading(row: Row, by_blanks: bool, width: int) -> Row:
    """A row of names without a comment sign, and with `T [°C]` put together again."""
    cells = [re.sub(r"^[#%]\s+", "", row.cells[0]), *row.cells[1:]]
    if by_blanks and len(cells) > width and cells[0] in ("#", "%"):
        cells = cells[1:]
    if by_blanks and len(cells) > width:
        cells = re.sub(r"\n(?=[\[(])", " ", "\n".join(cells)).split("\n")
    return Row(row.line, cells)


def _starts_with_row_names(rows: list[Row]) -> bool:
    """Whether each row starts with a distinct number or label, as R writes them."""
    labels = [row.cells[0] for row in rows]
    plain = all(label.isdigit() or label[:1].isalpha() for label in labels)
    return plain and len(set(labels)) == len(labels) and any(row.cells[-1] for row in rows)


def _without_cut_line(block: Block, ends_in_newline: bool, notes: list[str]) -> list[Row]:
    """The block's rows, without a last one that a logger did not finish."""
    *before, last = block.rows
    full = len(block.names.cells) if block.names else block.width
    cut = len(last.cells) < min(full, block.width)
    if ends_in_newline:  # then it is cut only if no other line leaves out its last gaps
        cut = cut and all(len(row.cells) > len(last.cells) for row in before)
    elif len(before) >= FIXED_FORMAT_ROWS and len(last.cells) == block.width:
        decimals = {_decimals(row.cells[-1]) for row in before[-100:]}
        cut = len(decimals) == 1 and _decimals(last.cells[-1]) < decimals.pop()
    if not (cut and before):
        return block.rows
    note_left_out([last], "that looked cut off", notes)
    return before


def _decimals(cell: str) -> int:
    mark = re.search(r"[.,]", cell)
    return len(cell) - mark.end() if mark and is_number(cell) else 0
