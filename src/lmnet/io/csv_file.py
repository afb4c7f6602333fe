"""Tables out, as plain CSV."""

import csv
import io

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_csv(frame: pd.DataFrame) -> bytes:
    """UTF-8 with commas and full precision. A name that a spreadsheet would run as a formula
    gets a leading apostrophe, so that it stays text."""
    header = io.StringIO()
    csv.writer(header, lineterminator="\r\n").writerow(  # this ending makes it quote both kinds
        f"'{name}" if name.lstrip(" ").startswith(_FORMULA_STARTS) else name
        for name in frame.columns
    )
    body = frame.to_csv(index=False, header=False, lineterminator="\n")
    return f"{header.getvalue()[:-2]}\n{body}".encode()
