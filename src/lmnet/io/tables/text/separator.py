"""The separator of delimited text.

`csv.Sniffer` looks for a character that every line holds equally often. So it finds none, or the
wrong one, in files with a title, a footer, a short line, decimal commas or columns padded with
blanks: 15 of the 69 readable files in `tests/io/test_tables.py`, and 13 if it sees only lines with
digits. Here the `csv` module splits at each candidate, and the one that yields numbers wins.
"""

import re
from collections.abc import Iterable

from lmnet.io.tables.grid.cells import is_number
from lmnet.io.tables.text.splitting import BLANKS, split_rows

_CANDIDATES = (";", "|", "\t", ",", BLANKS, None)  # where several fit, the first is taken
_SAMPLE_LINES = 30


def find_separator(lines: list[str], decimal: str | None, notes: list[str]) -> str | None:
    """The separator under which the last of `lines` hold numbers; None for a single column."""
    sample = [line for line in lines if re.search(r"\d", line)][-_SAMPLE_LINES:]
    scores, shares, widths = {}, {}, {}
    for separator in _CANDIDATES:
        rows = _split_each(sample, separator)
        filled = [cell for cells in rows for cell in cells if cell]
        shares[separator] = sum(map(bool, map(is_number, filled))) / max(len(filled), 1)
        widths[separator] = {len(cells) for cells in rows if any(map(is_number, cells))}
        # Lines count by their digit groups, so that data outweighs titles and footers.
        scores[separator] = 1.0 * sum(
            len(re.findall(r"\d+", line))
            for line, cells in zip(sample, rows, strict=True)
            if (len(cells) > 1 or separator is None) and any(map(is_number, cells))
            if not cells[0].endswith(",")
        )
    scores[BLANKS] *= shares[BLANKS]  # blanks also split prose, such as "Rate: 100 Hz"
    fitting = [key for key, score in scores.items() if 2 * score > max(scores.values())] or [","]

    best = fitting[0]
    if best == "\t" and BLANKS in fitting and len(widths[BLANKS]) == 1:
        # Tabs that only line up the columns leave uneven rows, or several numbers in a cell.
        uneven = len(widths[best]) > 1 or shares[best] < shares[BLANKS] == 1
        named = any(len(row) == max(widths[best]) and all(row) for row in _headings(lines, best))
        return BLANKS if uneven and not named else best
    if best != "," or len(fitting) == 1:
        return best

    # The commas may be decimal marks. Names that split as the data does show that they are not.
    headings = _headings(lines, ",")
    if {len(cells) for cells in headings} & (widths[","] - {1}):
        return ","
    if None not in fitting:
        return BLANKS if shares[BLANKS] > shares[","] else ","
    has_leading_zero = any(re.search(r",0\d", line) for line in sample)
    if decimal == "," or (decimal is None and (headings or has_leading_zero or 1 in widths[","])):
        return None
    if decimal is None:
        notes.append("Split at the commas; if they are decimal marks, set the decimal option.")
    return ","


def _split_each(lines: Iterable[str], separator: str | None) -> list[list[str]]:
    """The cells of each line, split apart from the others so that an open quote ends with it."""
    return [row.cells for line in lines for row in split_rows([line], separator)]


def _headings(lines: list[str], separator: str) -> list[list[str]]:
    """The cells of the lines that hold no number."""
    rows = _split_each(filter(str.strip, lines), separator)
    return [cells for cells in rows if not any(map(is_number, cells))]
