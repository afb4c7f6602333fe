"""What one cell holds: a number, a gap, a fault, a unit or a word.

Python's `float` converts the numbers. The patterns only say which cells are numbers, since neither
pandas nor pyarrow reads `1'200`, `−3`, `3-` or `1D+01`, and pandas takes `1.5.2` for 152 once the
point is a thousands mark.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

GAPS = frozenset(
    spelling
    for mark in ("", "-", "--", "---", "–", "—", "?", ".", "NaN", "-NaN", "NA", "N/A", "n.a.")
    for spelling in (mark, mark.lower(), mark.upper())
) | {"<NA>", "None", "null", "NULL"}


class Row(NamedTuple):
    """A record's cells without their outer spaces, and the line that it starts on."""

    line: int
    cells: list[str]


_GROUPING = " '’\u00a0\u202f\u2009"
_MARKS = {".": (".．", ","), ",": (",", ".")}  # the decimal marks, and the thousands mark


def _number(marks: str, thousands: str) -> str:
    groups = rf"[1-9]\d{{0,2}}(?:[{thousands}{_GROUPING}]\d{{3}})+"
    digits = rf"(?:(?:\d+|{groups})(?:[{marks}]\d*)?|[{marks}]\d+)"
    return rf"[-+−－]?(?:{digits}(?:[eEdD][-+−]\d+|[eE]\d+)?|(?i:inf|infinity))|{digits}-"


NUMBER = {decimal: re.compile(_number(*marks)) for decimal, marks in _MARKS.items()}
_TO_PYTHON = {
    decimal: str.maketrans(f"{decimal}．−－dD", "..--ee", thousands + _GROUPING)
    for decimal, (_, thousands) in _MARKS.items()
}
is_number = re.compile(f"{NUMBER['.'].pattern}|{NUMBER[','].pattern}").fullmatch

# What spreadsheets and instruments write in place of a value. Unlike a name, it marks a data row.
is_fault = re.compile(
    r"#(?:[A-Z/0]+[!?]|N/A|NV|#+)|Err:\d+|-?1[.,]#\w+|[<>~≈] ?-?\d[\d.,]*"
    r"|ERR|OVL|OVER|OVERFLOW|OVERLOAD|\*{2,}"
).fullmatch
is_stamp = re.compile(r"\d{1,4}([-/.])\d\d?\1\d|\d\d?:\d\d").match

_SYMBOL = (
    r"(?:[nµμumcdhkMG]?(?:m|g|s|A|V|W|Wh|Ah|Vs|J|N|Nm|Pa|bar|Hz|l|L|Ohm|Ω|mol|rad)"
    r"|[°º] ?[A-Za-z]*|(?i:deg ?[a-z]{0,2}|rpm|sec|min|ppm|psi|grad|vol|pct)"
    r"|[%‰℃KCFhU]|dBA?|hp|PS|lbf?|ft|in|mph)(?:\^?-?[1-4]|[²³])?"
)
is_unit = re.compile(rf"\[.*\]|\(.*\)|-+|(?:1?/)?{_SYMBOL}(?:[/*·. -]{_SYMBOL})*|1").fullmatch


def is_word(cell: str, gaps: frozenset[str] = GAPS) -> bool:
    """Whether a cell is text of the kind that names, titles and labels are made of."""
    return not (cell in gaps or is_number(cell) or is_fault(cell))


def to_numbers(cells: Iterable[str], decimal: str) -> list[float]:
    """Correctly rounded values, with NaN for every cell that is no number with this mark."""
    fits, table = NUMBER[decimal].fullmatch, _TO_PYTHON[decimal]
    plain = (cell.translate(table) if fits(cell) else "nan" for cell in cells)
    return [-float(text[:-1]) if text[-1] == "-" else float(text) for text in plain]


def quoted(cells: Iterable[str]) -> str:
    """Cells as a message shows them."""
    text = " ".join(filter(None, cells))
    return repr(text if len(text) <= 50 else text[:47] + "...")
