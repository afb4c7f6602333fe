"""The block of numbers among rows of cells, with its names and its units."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass

from lmnet.io.tables.grid.cells import Row, is_number, is_stamp, is_unit, is_word, quoted
from lmnet.io.tables.request import DOMINANCE, Request
from lmnet.model.arrays import require

SAMPLE_ROWS = 300

_is_total = re.compile(r"(?i)(totals?|sum|summe|gesamt|mean|average|mittelwert):?").fullmatch
_is_statistic = re.compile(r"(?i)(min|max|minimum|maximum|avg|median|std|stdev)\.?:?").fullmatch


@dataclass(frozen=True)
class Block:
    """A table. Names and units are as written, and may be fewer than the cells of a row."""

    names: Row | None
    units: Row | None
    rows: list[Row]
    width: int


@dataclass(frozen=True)
class Pattern:
    """What a typical data row looks like, and how other rows compare with it."""

    width: int
    numeric: list[int]  # the columns that hold numbers
    stamped: list[int]  # and dates or times
    gaps: frozenset[str]

    @classmethod
    def of(cls, rows: list[Row], gaps: frozenset[str]) -> "Pattern":
        # Rows vote with their count of numbers, so that data outweighs a long list of settings.
        sample = [row.cells for row in rows[:: 1 + len(rows) // SAMPLE_ROWS]]
        if not any(map(is_number, itertools.chain(*sample))):
            sample = [row.cells for row in rows]
        widths: Counter[int] = Counter()
        votes: Counter[int] = Counter()
        for cells in sample:
            numbers = [j for j, cell in enumerate(cells) if is_number(cell)]
            widths[len(cells)] += len(numbers)
            votes.update(dict.fromkeys(numbers, 2 * len(numbers)))
            votes.subtract({j: len(numbers) for j, c in enumerate(cells) if is_word(c, gaps)})
        cure = "if rows of data follow the names, set the separator or encoding option"
        require(+widths, f"no numbers were found; {cure}")
        width = widths.most_common(1)[0][0]
        full = [cells for cells in sample if len(cells) == width and any(map(is_number, cells))]
        numeric = [j for j in range(width) if votes[j] > 0]
        stamped = [j for j, cell in enumerate(full[-1] if full else []) if is_stamp(cell)]
        require(numeric, "no column is mostly numbers; check the separator option")
        return cls(width, numeric, stamped, gaps)

    def values(self, row: Row) -> list[str]:
        return [row.cells[j] for j in self.numeric if j < len(row.cells)]

    def has_number(self, row: Row) -> bool:
        return any(is_number(row.cells[j]) for j in self.numeric if j < len(row.cells))

    def words(self, row: Row) -> int:
        return sum(is_word(cell, self.gaps) for cell in self.values(row))

    def has_misfit(self, row: Row) -> bool:
        """Whether a word stands where a number or a time stamp belongs."""
        stamps = (row.cells[j] for j in self.stamped if j < len(row.cells))
        return self.words(row) > 0 or any(c[:1].isalpha() and c not in self.gaps for c in stamps)

    def is_clean(self, row: Row) -> bool:
        numbers = sum(map(bool, map(is_number, self.values(row))))
        return 2 * numbers > len(self.numeric) and not self.has_misfit(row)

    def is_heading(self, row: Row) -> bool:
        if self.has_number(row) or any(map(is_stamp, row.cells)):
            return False
        words = self.words(row)
        index = (self.numeric[0] == 0 and not row.cells[0]) or 1 < len(row.cells) < self.width
        return words > 0 and 2 * (words + index) > len(self.numeric)

    def is_remark(self, row: Row) -> bool:
        if self.numeric[0] == 0 and row.cells[0].startswith("#"):
            return is_word(row.cells[0], self.gaps)
        if len(row.cells) == self.width or self.has_number(row):
            return False
        return any(is_word(cell, self.gaps) for cell in row.cells)


def find_block(rows: list[Row], request: Request) -> Block:
    """The table in `rows` that was asked for, or else the dominant one."""
    pattern, notes = Pattern.of(rows, request.gaps), request.notes
    sections = _sections(rows, pattern)
    refusal = f"the table option is {request.table}, but the last table is number {len(sections)}"
    require((request.table or 1) <= len(sections), refusal)
    if len(sections) > 1:
        rows = sections[request.table - 1] if request.table else _dominant(sections, notes)
        pattern = Pattern.of(rows, request.gaps)
    names, units, start = _header(rows, pattern, notes)
    heads = {row.line for row in (names, units) if row}
    titles = [row for row in rows[:start] if any(row.cells) and row.line not in heads]
    note_left_out(titles, "above the table", notes)
    headings = [row.cells for row in rows[:start] if row.line in heads]
    body: list[Row] = []
    remarks: list[Row] = []
    for row in rows[start:]:
        (remarks if row.cells in headings or pattern.is_remark(row) else body).append(row)
    note_left_out(remarks, "that held no data", notes)
    if not any(map(pattern.has_number, body)):
        raise ValueError("no row of data was found below the names and comments")
    return Block(names, units, _trimmed(body, units, pattern, notes), pattern.width)


def note_left_out(rows: list[Row], why: str, notes: list[str]) -> None:
    """Say that `rows` were left out, if there are any."""
    if rows:
        count, first = (f"{len(rows)} lines", "first ") if rows[1:] else ("1 line", "")
        text = f": {quoted(rows[0].cells)}" if any(rows[0].cells) else ""
        notes.append(f"Left out {count} {why} ({first}line {rows[0].line}{text}).")


def _sections(rows: list[Row], pattern: Pattern) -> list[list[Row]]:
    """The rows of each table. One starts at new names between numbers, not at repeated ones."""
    cuts, seen, after_numbers = [0], set(), False
    for i, row in enumerate(rows):
        if pattern.has_number(row):
            after_numbers = after_numbers or not pattern.has_misfit(row)
            continue
        filled = [cell for cell in row.cells if cell]
        apart = i > 0 and (row.line > rows[i - 1].line + 1 or not any(rows[i - 1].cells))
        is_new = len(set(filled)) == len(filled) > 1 and tuple(filled) not in seen
        seen.add(tuple(filled))
        if not (after_numbers and is_new and all(is_word(c, pattern.gaps) for c in filled)):
            continue
        aligned = len(row.cells) == pattern.width and pattern.words(row) > 1
        begins = pattern.is_heading(row) and aligned and not pattern.is_remark(row)
        if begins or (apart and pattern.words(row) and not row.cells[0].startswith("#")):
            cuts.append(i)
            after_numbers = False
    if not after_numbers and len(cuts) > 1:
        cuts.pop()  # a footer
    return [rows[start:end] for start, end in itertools.pairwise([*cuts, len(rows)])]


def _dominant(sections: list[list[Row]], notes: list[str]) -> list[Row]:
    """The rows of the table that holds most of the numbers."""

    def size(rows: list[Row]) -> int:
        counts = (sum(map(bool, map(is_number, row.cells))) for row in rows[len(rows) // 2 :])
        return (rows[-1].line - rows[0].line) * next(filter(None, counts), 0)

    largest, *others = sorted(sections, key=size, reverse=True)
    if size(largest) < DOMINANCE * sum(map(size, others)):
        second = max(largest[0], others[0][0])
        raise ValueError(
            f"a second table of like size seems to start in line {second.line} "
            f"({quoted(second.cells)}); choose one by its number with the table option or, "
            "if that line is data, name its words in the missing option"
        )
    note_left_out(sorted(itertools.chain(*others)), "outside the largest table", notes)
    return largest


def _header(
    rows: list[Row], pattern: Pattern, notes: list[str]
) -> tuple[Row | None, Row | None, int]:
    """The names, the units, and the position of the first data row."""
    clean = next((i for i, row in enumerate(rows) if pattern.is_clean(row)), None)
    if clean is None:
        clean = next(i for i, row in enumerate(rows) if pattern.has_number(row))
    headings = [i for i in range(clean) if pattern.is_heading(rows[i])]
    if not headings:
        return _numeric_header(rows, clean, pattern, notes)
    top = bottom = headings[-1]
    while top - 1 in headings and rows[top - 1].line + 1 == rows[top].line:
        top -= 1
    for i in range(top + 1, min(bottom + 1, clean - 1) + 1):
        # A name that is merged with the cell below it has no unit.
        above = itertools.zip_longest(rows[i].cells, rows[i - 1].cells[: len(rows[i].cells)])
        units = Row(rows[i].line, ["" if cell == name else cell for cell, name in above])
        if _holds_units(units, pattern):
            if not pattern.words(rows[i]):
                notes.append(f"Took the dashes in line {rows[i].line} as units, not as gaps.")
            return rows[i - 1], units, max(i, bottom) + 1
    # Names differ from one another, unlike the cells of a row that reads "off, off, off".
    distinct = [i for i in range(top, bottom + 1) if len(set(pattern.values(rows[i]))) > 1]
    at = distinct[-1] if distinct else bottom
    return rows[at], None, at + 1


def _numeric_header(
    rows: list[Row], clean: int, pattern: Pattern, notes: list[str]
) -> tuple[Row | None, None, int]:
    """As `_header`, with no row of words: the first full row is names only if unlike data."""
    full = (i for i in range(clean) if len(rows[i].cells) == pattern.width)
    start = next((i for i in full if any(c for c in rows[i].cells[1:] or rows[i].cells)), clean)
    first = rows[start]
    counts = [str(j) for j in range(pattern.width)]
    is_numbered = first.cells == counts and len(counts) > 2
    is_numbered = is_numbered and not "".join(rows[-1].cells).isdigit()
    from_pandas = is_numbered or first.cells == ["", *counts[:-1]]
    if rows[start + 1 :] and (from_pandas or pattern.has_misfit(first)):
        notes.append(f"Took line {first.line} ({quoted(first.cells)}) as the column names.")
        return first, None, start + 1
    return None, None, start


def _holds_units(row: Row, pattern: Pattern) -> bool:
    cells = [cell for cell in pattern.values(row) if cell]
    if any(is_number(cell) and cell != "1" for cell in cells) or any(map(is_stamp, row.cells)):
        return False
    if not pattern.words(row):  # dashes alone are units only if no label marks the row as data
        return set(row.cells) - {""} == {"-"} and pattern.width > 1
    known = [cell for cell in cells if is_unit(cell) and cell != "1" and cell not in pattern.gaps]
    # A lone letter beside a 1 or an unknown word is too little to go by.
    sure = len("".join(known)) > 1 or (pattern.words(row) == 1 and "1" not in cells)
    return sure and 2 * len(known) >= pattern.words(row)


def _trimmed(rows: list[Row], units: Row | None, pattern: Pattern, notes: list[str]) -> list[Row]:
    """`rows` without spacers at the top, and without empty rows, sums and footers at the end."""
    spacers = list(itertools.takewhile(lambda row: row.cells[1:] and not any(row.cells), rows))
    note_left_out(spacers, "of empty cells above the data", notes)
    start, end = len(spacers), len(rows)
    # Below a row that is labelled as the units, or where data has no labels, "Min" is a limit.
    usual = rows[(start + end) // 2].cells[0]
    units_are_labelled = units and re.match("(?i)unit|einheit", units.cells[0])
    has_limits = not usual or is_number(usual) or units_are_labelled
    while has_limits and start + 1 < end and _is_statistic(rows[start].cells[0]):
        start += 1
    note_left_out(rows[len(spacers) : start], "of limits or statistics above the data", notes)
    while end > start + 1 and _is_footer(rows[end - 1], rows[start], pattern):
        end -= 1
    note_left_out([row for row in rows[end:] if any(row.cells)], "below the table", notes)
    note_left_out([row for row in rows[end:] if not any(row.cells)], "of empty cells", notes)
    return rows[start:end]


def _is_footer(row: Row, first: Row, pattern: Pattern) -> bool:
    if not pattern.has_number(row):
        return not any(row.cells) or 0 < pattern.words(row) < len(pattern.numeric)
    # Among other labels, "max" is the name of an operating point.
    labelled = is_word(first.cells[0], pattern.gaps) and not first.cells[0][0].isdigit()
    return bool(_is_total(row.cells[0]) or (_is_statistic(row.cells[0]) and not labelled))
