"""`lmnet predict`."""

import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import lmnet
from lmnet.cli import options
from lmnet.cli.console import check_writable, connected, note
from lmnet.cli.options import Reading

if TYPE_CHECKING:
    import pandas as pd


def predict(
    model_file: options.ModelFile,
    data: options.DataFile,
    out: options.TableOut = None,
    level: options.Level = 0.9,
    scheduler: options.Scheduler = None,
    *,
    reading: Reading,
) -> None:
    """Predict each row of a table, with a band and a domain flag. Inputs are matched by name.

    For a folder of Parquet files, --out is a new folder of them.
    """
    from lmnet.arguments.tables import check_units
    from lmnet.cli.table import DataTable, write_csv
    from lmnet.regressors.base import NetworkRegressor

    if data.is_dir() and (out is None or out.exists()):
        cure = "--out should name a folder that does not exist yet"
        raise ValueError(f"{data} is a folder, so {cure}")
    check_writable(out, model_file, data)
    model = lmnet.load(model_file)
    if not isinstance(model, NetworkRegressor):
        raise ValueError(f"{model_file} holds a dynamic model; use lmnet simulate")
    inputs = model.view().inputs
    with connected(scheduler):
        file = DataTable(data, reading, allows_folder=True)
        table = file.signals(inputs.names)
        check_units(table, inputs)
        if file.partitions is not None and out is not None:
            work = partial(_predictions, model.set_params(n_jobs=1), level)
            rows = file.partitioned_numbers(inputs.names)
            _write_folder(rows.map_partitions(work, meta=work(table[:1])[:0]), out)
            return
    result, n_gaps = _predictions(model, level, table), len(table) - len(table.dropna())
    if n_gaps:
        note(f"Rows that lack an input, and so a prediction: {n_gaps:,}.")
    if n_outside := len(table) - n_gaps - result.iloc[:, -1].sum():
        note(f"Rows outside the training data: {n_outside:,}. Do not trust them.")
    write_csv(result, out)


def _predictions(model: Any, level: float, table: "pd.DataFrame") -> "pd.DataFrame":
    """The outputs, their bands and the domain flag. A row that lacks an input gets gaps."""
    import numpy as np

    from lmnet.cli.table import unused, with_bands

    view, X = model.view(), table.to_numpy()
    is_complete = ~np.isnan(X).any(axis=1)
    X = np.where(is_complete[:, None], X, view.usual_input)
    result = with_bands(view.outputs.names, model.predict(X), *model.predict_interval(X, level))
    result[~is_complete] = np.nan
    result[unused("in_domain", result)] = model.in_domain(X) & is_complete
    return result


def _write_folder(result: Any, out: Path) -> None:
    """Write a Dask data frame to a folder, which gets its name only once it is whole."""
    with tempfile.TemporaryDirectory(dir=out.resolve().parent, prefix=".lmnet-") as draft:
        digits = len(str(result.npartitions))
        names = f"part.{{:0{digits}}}.parquet".format
        result.to_parquet(Path(draft, "parts"), write_index=False, name_function=names)
        Path(draft, "parts").rename(out)
    note(f"Wrote {result.npartitions:,} files to {out}.")
