"""A folder of Parquet files as one table, and the Dask cluster that works on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from lmnet.cli import files
from lmnet.cli.messages import note
from lmnet.cli.reading import Reading

if TYPE_CHECKING:
    import pandas as pd

Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="A Dask scheduler to work on, such as tcp://127.0.0.1:8786."),
]

_HEAD_ROWS = 100_000
_PARTITION = "32MB"  # as stored. Larger files are divided along their row groups.


@contextmanager
def connected(scheduler: str | None) -> Iterator[None]:
    """Inside, Dask collections, committees and candidates go to the scheduler's workers."""
    if scheduler is None:
        yield
        return
    import joblib

    from lmnet.io.extras import extra

    with extra("distributed", "dask").Client(scheduler), joblib.parallel_config(backend="dask"):
        yield


def read_folder(folder: Path, reading: Reading) -> tuple[Any, "pd.DataFrame"]:
    """The Dask data frame, and its first rows as `read_table` gives them, to find names and types
    in."""
    from lmnet.io.extras import extra
    from lmnet.io.tables.binary.recordings import typed_frame
    from lmnet.io.tables.request import Request

    if others := reading.given().keys() - {"missing"}:
        raise ValueError(f"--{min(others)} does not apply to a folder of Parquet files")
    try:
        whole = extra("dask.dataframe", "dask").read_parquet(
            folder.resolve(), blocksize=_PARTITION, index=False
        )
        first = whole.partitions[0].compute().head(_HEAD_ROWS)
    except ValueError as error:
        raise ValueError(f"{folder} cannot be read as a folder of Parquet files: {error}") from None
    if first.empty:
        raise ValueError(f"{folder} holds no Parquet file, or its first one is empty")
    head = typed_frame(first, Request(missing=tuple(reading.missing or ())))
    note(f"Reading {whole.npartitions:,} partitions of {head.shape[1]} columns from {folder}.")
    return whole.rename(columns=dict(zip(whole.columns, head.columns, strict=True))), files.settled(
        head, reading
    )


def numbers(whole: Any, names: list[str], reading: Reading) -> Any:
    """Some columns, with NaN for whatever is not a finite number or is a mark for a gap."""
    import numpy as np

    from lmnet.io.tables.grid.marks import declared_marks

    table = whole[names].astype(float)
    return table.mask(table.isin([np.inf, -np.inf, *declared_marks(reading.missing or (), ".")]))
