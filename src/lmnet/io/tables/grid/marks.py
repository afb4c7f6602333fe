"""Which mark is the decimal one, and which numbers stand for gaps."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from lmnet.io.tables.grid.cells import NUMBER, to_numbers
from lmnet.model.arrays import Floats, Ints

_is_grouped = re.compile(r"[-+−]?[1-9]\d{0,2}(?:[.,]\d{3})+-?").fullmatch

USUAL_GAP_MARKS = frozenset(
    [-99, -99.9, -99.99, -200, -999.25, -32767, -32768, 32767, 65535]
    + [sign * nines for sign in (-1, 1) for nines in (999, 999.9, 999.99, 9999, 9999.9, 9999.99)]
    + [sign * nines for sign in (-1, 1) for nines in (99999, 999999, 9999999)]
)
OVERLOAD = 1e30  # instruments report 9.9e37 or the largest float32


def first_proof(mark: str, cells: Sequence[str]) -> int | None:
    """The position of the first cell that is a number only if `mark` is the decimal mark."""
    fits = NUMBER[mark].fullmatch
    found = (i for i, cell in enumerate(cells) if mark in cell and fits(cell))
    return next((i for i in found if not _is_grouped(cells[i])), None)


def find_decimal(
    columns: Sequence[tuple[Sequence[str], Ints]], separator: str | None, notes: list[str]
) -> str:
    """The decimal mark of numeric columns, each given as its cells and their line numbers."""
    proofs = {
        mark: f"{cells[i]!r} in line {lines[i]}"
        for cells, lines in reversed(columns)
        for mark in ".,"
        if (i := first_proof(mark, cells)) is not None
    }
    if len(proofs) == 2:
        found = f"{proofs['.']} has a decimal point, but {proofs[',']} has a decimal comma"
        cure = "correct one, or set the decimal option to read the other as text"
        raise ValueError(f"{found}; {cure}")
    if proofs:
        return next(iter(proofs))

    # Only cells such as 1.200 are left to go by, and they can be read both ways.
    placed = ((*pair, cells) for cells, lines in columns for pair in zip(cells, lines, strict=True))
    doubts = [(cell, line, cells) for cell, line, cells in placed if _is_grouped(cell)]
    if not doubts:
        return "."
    first, line, cells = doubts[0]
    doubt = f"{first!r} in line {line}"
    marks = {"." if "." in cell else "," for cell, _, _ in doubts}
    if marks == {"."} and separator == ",":
        return "."
    # A writer of three decimals would not also write a bare 950.
    bare = any(cell.isdigit() for cell in cells)
    usual = "," if separator == ";" else "."
    if marks != {usual} or bare:
        cure = "set the decimal option to '.' or ','"
        raise ValueError(f"{doubt} may have a decimal mark or a thousands mark; {cure}")
    notes.append(f"Read {doubt} as a decimal; if it counts thousands, set the decimal option.")
    return usual


def declared_marks(missing: Iterable[str], decimal: str = ".") -> list[float]:
    """The numbers among the gap marks, written as Python writes them or as the file does."""
    values = (to_numbers([m], "." if NUMBER["."].fullmatch(m) else decimal)[0] for m in missing)
    return [value for value in values if not np.isnan(value)]


def find_gap_mark(values: Floats) -> float | None:
    """A customary mark that occurs more than once and lies far outside the other values."""
    for mark in (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))):
        if mark not in USUAL_GAP_MARKS and not OVERLOAD <= abs(mark) < np.inf:
            continue
        rest = np.unique(values[np.isfinite(values) & (values != mark)])
        # With fewer other levels, this could be one more set point of a test plan.
        if np.count_nonzero(values == mark) < 2 or len(rest) < 3:
            continue
        distance = np.abs(rest - mark).min()
        far = distance > 3 * (rest[-1] - rest[0])
        # A signal that is never negative needs less room: a gap of many of its own steps.
        wrong_sign = mark < 0 <= rest[0] and distance > 20 * np.median(np.diff(rest))
        if far or wrong_sign:
            return mark
    return None
