"""What one cell holds: a number, a gap, a fault, a unit or a word."""

import math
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


def _number(mark: str, thousands: str) -> str:
    groups = rf"[1-9]\d{{0,2}}(?:[{thousands} '’\u00a0\u202f\u2009]\d{{3}})+"
    digits = rf"(?:\d+|{groups})(?:[{mark}]\d*)?|[{mark}]\d+"
    return rf"[-+−]?(?:(?:{digits})(?:[eEdD][-+−]\d+|[eE]\d+)?|(?i:inf|infinity))"


NUMBER = {".": re.compile(_number(".", ",")), ",": re.compile(_number(",", "."))}
_TO_PYTHON = {
    mark: str.maketrans(f"{mark}−dD", ".-ee", f"{thousands} '’\u00a0\u202f\u2009")
    for mark, thousands in (".,", ",.")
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
    return [float(cell.translate(table)) if fits(cell) else math.nan for cell in cells]


def quoted(cells: Iterable[str]) -> str:
    """Cells as a message shows them."""
    text = " ".join(filter(None, cells))
    return repr(text if len(text) <= 50 else text[:47] + "...")
