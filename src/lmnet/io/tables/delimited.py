"""From delimited text to rows of cells: the separator, and the plain way to split."""

import csv
import io
import re

from lmnet.io.tables.cells import Row, is_number

BLANKS = " "  # stands for any run of spaces and tabs
NO_SEPARATOR = "\x1f"  # lets a one-column file pass through the same splitters
SAMPLE_LINES = 30


def split_lines(data: bytes) -> list[str]:
    """Lines with any of the three line ends, which all become a line feed."""
    return io.StringIO(data.decode(), newline=None).readlines()


def split_rows(lines: list[str], separator: str | None, first: int = 1) -> list[Row]:
    """The records in `lines`, numbered from `first`. Blank lines give none."""
    if separator == BLANKS:
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    delimiter = separator or NO_SEPARATOR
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
        raise ValueError(
            f"line {first + start} cannot be split into cells ({error}); look for an unclosed "
            "quote there, or set the separator option"
        ) from None
    return rows


def find_separator(lines: list[str], decimal: str | None, notes: list[str]) -> str | None:
    """The separator under which the last of `lines` hold numbers; None for a single column."""
    sample = [line for line in lines if re.search(r"\d", line)][-SAMPLE_LINES:]
    split = {
        separator: [_cells(line, separator) for line in sample]
        for separator in (";", "|", "\t", ",", BLANKS, None)
    }
    # Lines count by their digit groups, so that data outweighs titles and footers.
    weights = [len(re.findall(r"\d+", line)) for line in sample]
    support = {
        separator: sum(
            weight
            for weight, cells in zip(weights, rows, strict=True)
            if (len(cells) > 1 or separator is None) and any(map(is_number, cells))
            if not cells[0].endswith(",")
        )
        for separator, rows in split.items()
    }
    if not any(support.values()):
        return ","

    def share(separator: str | None) -> float:
        cells = [cell for row in split[separator] for cell in row if cell]
        return sum(map(bool, map(is_number, cells))) / max(len(cells), 1)

    def widths(separator: str | None) -> set[int]:
        return {len(cells) for cells in split[separator] if any(map(is_number, cells))}

    def headings(separator: str) -> list[list[str]]:
        rows = (_cells(line, separator) for line in lines if line.strip())
        return [cells for cells in rows if not any(map(is_number, cells))]

    # Blanks also split prose, such as "Rate: 100 Hz", so they count only as they yield numbers.
    scores = {**support, BLANKS: support[BLANKS] * share(BLANKS)}
    fitting = [key for key, score in scores.items() if 2 * score > max(scores.values())]
    best = fitting[0]
    if best == "\t" and BLANKS in fitting and len(widths(BLANKS)) == 1:
        # Tabs that only line up the columns leave uneven rows, or several numbers in a cell.
        uneven = len(widths("\t")) > 1 or share("\t") < share(BLANKS) == 1
        named = any(len(cells) == max(widths("\t")) and all(cells) for cells in headings("\t"))
        return BLANKS if uneven and not named else best
    if best != "," or len(fitting) == 1:
        return best

    # The commas may be decimal marks. Names that split as the data does show that they are not.
    above = headings(",")
    if {len(cells) for cells in above} & (widths(",") - {1}):
        return ","
    if None not in fitting:
        return BLANKS if share(BLANKS) > share(",") else ","
    padded = any(re.search(r",0\d", line) for line in sample)
    if decimal == "," or (decimal is None and (above or padded or 1 in widths(","))):
        return None
    if decimal is None:
        notes.append("Split at the commas; if they are decimal marks, set the decimal option.")
    return ","


def _cells(line: str, separator: str | None) -> list[str]:
    return [cell for row in split_rows([line], separator) for cell in row.cells]
