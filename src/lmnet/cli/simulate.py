"""`lmnet simulate`."""

import warnings
from typing import Annotated

from typer import Option

import lmnet
from lmnet.cli import files
from lmnet.cli.messages import note
from lmnet.cli.reading import Reading
from lmnet.cli.runs import Time, check_sample_time


def simulate(
    model_file: files.ModelFile,
    data: files.DataFile,
    out: files.TableOut = None,
    warm_up: Annotated[
        int, Option(metavar="N", min=0, help="The measured outputs that fix the initial state.")
    ] = 10,
    level: files.Level = 0.9,
    time: Time = None,
    *,
    reading: Reading,
) -> None:
    """Run a dynamic model freely on a table's inputs.

    If the table holds the outputs too, their first rows start the run, and the rest measure it.
    """
    from lmnet.dynamic.models import DynamicModel

    files.check_writable(out, model_file, data)
    model = lmnet.load(model_file)
    if not isinstance(model, DynamicModel):
        raise ValueError(f"{model_file} holds a static model; use lmnet predict")
    frame, system = files.read(data, reading), model.system_
    inputs, outputs = list(system.inputs.names), list(system.outputs.names)
    measured = [name for name in outputs if files.has_column(frame, name)]
    check_sample_time(model, frame, time, inputs + measured, data)
    table = files.renamed(files.numbers(frame, inputs + measured, data), inputs + measured)
    if len(gaps := table.index[table[inputs].isna().any(axis=1)]):
        raise ValueError(
            f"line {gaps[0]} of {data.name} lacks an input, and a free run needs them all"
        )

    u, y = table[inputs] if inputs else None, table.reindex(columns=outputs)
    y0 = y[:warm_up] if y[:warm_up].notna().any(axis=None) else None
    steps = None if inputs else len(table)
    simulated = model.simulate(u, y0, steps=steps)
    with warnings.catch_warnings(action="ignore", category=lmnet.RangeWarning):  # it has been said
        band = model.simulate_interval(u, y0, level, steps=steps)
    note("The run starts at rest." if y0 is None else f"The first {len(y0)} outputs start the run.")
    if warm_up and len(y.dropna()) > 2 * warm_up:
        note(model.evaluate(u, y, warm_up).to_string(float_format="{:.4g}".format))
    files.write(files.with_bands(outputs, simulated, *band), out)
