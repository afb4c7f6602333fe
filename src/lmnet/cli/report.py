"""`lmnet report`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lmnet
from lmnet.cli import files
from lmnet.cli.messages import note
from lmnet.cli.reading import Reading
from lmnet.cli.runs import Time, check_sample_time

ReportOut = Annotated[Path | None, Option(metavar="FILE", help="Also write an HTML report.")]


def report(
    model_file: files.ModelFile,
    data: files.DataFile,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write it.")] = Path("report.html"),
    time: Time = None,
    *,
    reading: Reading,
) -> None:
    """Write an HTML report on a model, with its training data or with new measurements."""
    from lmnet.views import DynamicView

    files.check_writable(out, model_file, data)
    model, frame = lmnet.load(model_file), files.read(data, reading)
    view = model.view()
    inputs, outputs = list(view.inputs.names), list(view.outputs.names)
    table = files.renamed(files.numbers(frame, inputs + outputs, data), inputs + outputs)
    if isinstance(view, DynamicView):
        check_sample_time(model, frame, time, inputs + outputs, data)
    else:
        table = files.complete_rows(table, data)
    write(model, table[inputs] if inputs else None, table[outputs], out)


def write(model: Any, X: Any, y: Any, out: Path | None) -> None:
    if out:
        lmnet.write_report(model, X, y, out)
        note(f"Wrote {out}.")
