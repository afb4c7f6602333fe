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
    level: Annotated[
        float, Option(metavar="X", help="The chance that the band holds a new measurement.")
    ] = 0.9,
    separator: files.Separator = None,
    decimal: files.Decimal = None,
    encoding: files.Encoding = None,
    missing: files.Missing = None,
) -> None:
    """Predict each row of a table, with a band and a domain flag. Inputs are matched by name."""
    import pandas as pd

    from lmnet.io.atomic import write_atomically
    from lmnet.io.csv_file import to_csv
    from lmnet.regressors.tables import check_units

    out = None if out == Path("-") else out
    if out:
        files.check_writable(out, model_file, data)
    model = lmnet.load(model_file)
    network = model.network_
    frame = files.read(data, separator, decimal, encoding, missing)
    if frame.shape[1] == 1:  # there a blank line is an empty cell
        frame = frame.reindex(range(frame.index[0], frame.index[-1] + 1))
    table = files.numbers(frame, list(network.inputs.names), data).reset_index(drop=True)
    complete = table.dropna()
    if len(complete) < len(table):
        note(f"Rows that lack an input, and so a prediction: {len(table) - len(complete):,}.")
    check_units(complete, network.inputs)
    X, names = complete.to_numpy(), list(network.outputs.names)
    answers = [model.predict(X), *model.predict_interval(X, level)]
    mean, lower, upper = (answer.reshape(len(X), len(names)).T for answer in answers)
    columns = dict(zip(names, mean, strict=True))
    extras = [
        (f"{name}_{end}", band[o])
        for o, name in enumerate(names)
        for end, band in (("lower", lower), ("upper", upper))
    ]
    inside = model.in_domain(X)
    for name, values in [*extras, ("in_domain", inside)]:
        while name in columns:  # a target's own name comes first
            name += "_"
        columns[name] = values
    result = pd.DataFrame(columns, complete.index).reindex(table.index)
    result[name] = result[name].eq(True)
    if not inside.all():
        note(f"Rows outside the training data: {len(X) - inside.sum():,}. Do not trust them.")
    content = to_csv(result)
    if out:
        write_atomically(out, content)
        note(f"Wrote {len(table):,} rows to {out}.")
    else:
        sys.stdout.buffer.write(content)
