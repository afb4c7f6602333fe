"""`lmnet simulate`."""

import warnings
from typing import Annotated

import lmnet
from lmnet.cli import options
from lmnet.cli.console import check_writable, note
from lmnet.cli.options import Reading, option

_WARM_UP = "The measured outputs that fix the initial state."


def simulate(
    model_file: options.ModelFile,
    data: options.DataFile,
    out: options.TableOut = None,
    warm_up: Annotated[int, option("N", _WARM_UP, min=0)] = 10,
    level: options.Level = 0.9,
    time: options.Time = None,
    *,
    reading: Reading,
) -> None:
    """Run a dynamic model freely on a table's inputs.

    If the table holds the outputs too, their first rows start the run, and the rest measure it.
    """
    from lmnet.cli.table import DataTable, with_bands, write_csv
    from lmnet.dynamic.models import DynamicModel

    check_writable(out, model_file, data)
    model = lmnet.load(model_file)
    if not isinstance(model, DynamicModel):
        raise ValueError(f"{model_file} holds a static model; use lmnet predict")
    file, view = DataTable(data, reading), model.view()
    inputs, outputs = list(view.inputs.names), list(view.outputs.names)
    signals = inputs + [name for name in outputs if name in file]
    file.check_sample_time(model, time, signals)
    table = file.signals(signals)
    if len(gaps := table.index[table[inputs].isna().any(axis=1)]):
        where = f"line {gaps[0]} of {data.name}"
        raise ValueError(f"{where} lacks an input, and a free run needs them all")

    u, y = table[inputs] if inputs else None, table.reindex(columns=outputs)
    y0 = y[:warm_up] if y[:warm_up].notna().any(axis=None) else None
    steps = None if inputs else len(table)
    simulated = model.simulate(u, y0, steps=steps)
    with warnings.catch_warnings(action="ignore", category=lmnet.RangeWarning):  # it has been said
        band = model.simulate_interval(u, y0, level, steps=steps)
    note("The run starts at rest." if y0 is None else f"The first {len(y0)} outputs start the run.")
    if warm_up and len(y.dropna()) > 2 * warm_up:
        note(model.evaluate(u, y, warm_up).to_string(float_format="{:.4g}".format))
    write_csv(with_bands(outputs, simulated, *band), out)
