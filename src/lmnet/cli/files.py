"""The files that commands read and write, and the options that describe them."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import lmnet
from lmnet.cli.messages import note

if TYPE_CHECKING:
    import pandas as pd

DataFile = Annotated[
    Path, Argument(metavar="DATA", help="A table of measurements, such as a CSV file.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
Separator = Annotated[
    str | None, Option(metavar="CHAR", help="The column separator, if it is in doubt.")
]
Decimal = Annotated[str | None, Option(metavar="CHAR", help="The decimal mark, if it is in doubt.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The text encoding, if it is in doubt.")
]
Missing = Annotated[
    list[str] | None, Option(metavar="MARK", help="A mark for a missing value. Repeats.")
]


def read(
    path: Path,
    separator: str | None,
    decimal: str | None,
    encoding: str | None,
    missing: list[str] | None,
) -> "pd.DataFrame":
    """Read a table, and say what was read."""
    frame = lmnet.read_table(
        path, separator=separator, decimal=decimal, encoding=encoding, missing=missing or ()
    )
    note(f"Read {len(frame):,} rows and {frame.shape[1]} columns from {path}.")
    for line in frame.attrs["notes"]:
        note(f"  {line}")
    if "none" in (missing or ()):
        frame.attrs["gap_marks"] = {}
    return frame


def numbers(frame: "pd.DataFrame", names: list[str], path: Path) -> "pd.DataFrame":
    """The named columns, with NaN for whatever is not a finite number."""
    import numpy as np

    from lmnet.io.tables import find_column

    columns = [find_column(frame, name, path.name) for name in names]
    for column in columns:
        if columns.count(column) > 1:
            raise ValueError(f"column '{column}' is named more than once among targets and inputs")
        if frame[column].dtype.kind != "f":
            example = frame[column].dropna().iloc[0]
            raise ValueError(
                f"column '{column}' of {path.name} holds text such as '{example}', not numbers"
            )
        if (mark := frame.attrs["gap_marks"].get(column)) is not None:
            raise ValueError(
                f"column '{column}' of {path.name} holds {mark:g} in "
                f"{(frame[column] == mark).sum():,} rows, which looks like a mark for a missing "
                f"value; say so with --missing={mark:g}, or with --missing=none that it is not"
            )
    return frame[columns].replace([np.inf, -np.inf], np.nan)


def check_writable(out: Path, *sources: Path) -> None:
    """Refuse a destination before the work, not after it."""
    if out.is_dir():
        raise ValueError(f"{out} is a folder; --out should name a file")
    if out.exists() and any(source.exists() and out.samefile(source) for source in sources):
        raise ValueError(f"--out {out} would overwrite a file that this command reads")
    if out.exists() and not out.is_file():
        return
    folder = out.resolve().parent
    if not folder.is_dir():
        raise ValueError(f"cannot write {out}: the folder {out.parent} does not exist")
    if not os.access(folder, os.W_OK) or (out.exists() and not os.access(out, os.W_OK)):
        raise ValueError(f"cannot write {out}: permission denied")
