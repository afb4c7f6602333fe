"""`lmnet report`."""

from pathlib import Path
from typing import Annotated, Any

import lmnet
from lmnet.cli import options
from lmnet.cli.console import check_writable, note
from lmnet.cli.options import Reading, option


def report(
    model_file: options.ModelFile,
    data: options.DataFile,
    out: Annotated[Path, option("FILE", "Where to write it.")] = Path("report.html"),
    time: options.Time = None,
    *,
    reading: Reading,
) -> None:
    """Write an HTML report on a model, with its training data or with new measurements."""
    from lmnet.cli.table import DataTable
    from lmnet.views import DynamicView

    check_writable(out, model_file, data)
    model, file = lmnet.load(model_file), DataTable(data, reading)
    view = model.view()
    inputs, outputs = list(view.inputs.names), list(view.outputs.names)
    table = file.signals(inputs + outputs)
    if isinstance(view, DynamicView):
        file.check_sample_time(model, time, inputs + outputs)
    else:
        table = file.complete_rows(table)
    write_report(model, table[inputs] if inputs else None, table[outputs], out)


def write_report(model: Any, X: Any, y: Any, out: Path | None) -> None:
    """Write the report, if a file is named for it."""
    if out:
        lmnet.write_report(model, X, y, out)
        note(f"Wrote {out}.")
