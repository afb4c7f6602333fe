"""`lmnet predict`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import lmnet
from lmnet.cli import files
from lmnet.cli.messages import note


def predict(
    model_file: files.ModelFile,
    data: files.DataFile,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Where to write the CSV. [default: standard output]"),
    ] = None,
    separator: files.Separator = None,
    decimal: files.Decimal = None,
    encoding: files.Encoding = None,
    missing: files.Missing = None,
) -> None:
    """Predict each row of a table. Inputs are matched by name."""
    import pandas as pd

    from lmnet.io.atomic import write_atomically
    from lmnet.io.csv_file import to_csv

    if out:
        files.check_writable(out, model_file, data)
    model = lmnet.load(model_file)
    network = model.network_
    frame = files.read(data, separator, decimal, encoding, missing)
    table = files.numbers(frame, list(network.inputs.names), data).reset_index(drop=True)
    complete = table.dropna()
    if len(complete) < len(table):
        note(f"{len(table) - len(complete):,} rows lack an input, so their predictions are empty.")
    result = pd.DataFrame(
        network.predict(complete.to_numpy()), complete.index, list(network.outputs.names)
    )
    content = to_csv(result.reindex(table.index))
    if out:
        write_atomically(out, content)
        note(f"Wrote {len(table):,} rows to {out}.")
    else:
        sys.stdout.buffer.write(content)
