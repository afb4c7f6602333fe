"""Tables out, as plain CSV."""

import csv
import io

import pandas as pd
import pyarrow.csv

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def to_csv(frame: pd.DataFrame) -> bytes:
    """A frame of numbers and flags as UTF-8 CSV, at full precision.

    A name that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    names = [f"'{n}" if n.lstrip(" ").startswith(_FORMULA_STARTS) else n for n in frame.columns]
    header = io.StringIO()
    csv.writer(header, lineterminator="\r\n").writerow(names)  # this ending quotes both kinds
    content = io.BytesIO()
    content.write(f"{header.getvalue()[:-2]}\n".encode())
    options = pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(frame, preserve_index=False), content, options)
    return content.getvalue()
