"""`lmnet predict`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import lmnet
from lmnet.cli import cluster, files
from lmnet.cli.messages import note
from lmnet.cli.reading import Reading

if TYPE_CHECKING:
    import pandas as pd


def predict(
    model_file: files.ModelFile,
    data: files.DataFile,
    out: files.TableOut = None,
    level: files.Level = 0.9,
    scheduler: cluster.Scheduler = None,
    *,
    reading: Reading,
) -> None:
    """Predict each row of a table, with a band and a domain flag. Inputs are matched by name.

    For a folder of Parquet files, --out is a new folder of them.
    """
    from lmnet.arguments.tables import check_units
    from lmnet.regressors.base import NetworkRegressor

    if data.is_dir() and (out is None or out.exists()):
        raise ValueError(
            f"{data} is a folder, so --out should name a folder that does not exist yet"
        )
    files.check_writable(out, model_file, data)
    model = lmnet.load(model_file)
    if not isinstance(model, NetworkRegressor):
        raise ValueError(f"{model_file} holds a dynamic model; use lmnet simulate")
    names = list(model.network_.inputs.names)
    with cluster.connected(scheduler):
        whole, frame = (
            cluster.read_folder(data, reading)
            if data.is_dir()
            else (None, files.read(data, reading))
        )
        table = files.numbers(frame, names, data)
        check_units(files.renamed(table, names), model.network_.inputs)
        if whole is not None and out is not None:
            work = partial(_predictions, model.set_params(n_jobs=1), level)
            _write_folder(
                cluster.numbers(whole, list(table.columns), reading).map_partitions(
                    work, meta=work(table[:1])[:0]
                ),
                out,
            )
            return
    result, n_gaps = _predictions(model, level, table), len(table) - len(table.dropna())
    if n_gaps:
        note(f"Rows that lack an input, and so a prediction: {n_gaps:,}.")
    if n_outside := len(table) - n_gaps - result.iloc[:, -1].sum():
        note(f"Rows outside the training data: {n_outside:,}. Do not trust them.")
    files.write(result, out)


def _predictions(model: Any, level: float, table: "pd.DataFrame") -> "pd.DataFrame":
    """A row that lacks an input gets gaps."""
    import numpy as np

    X = table.to_numpy()
    is_complete = ~np.isnan(X).any(axis=1)
    X = np.where(is_complete[:, None], X, model.network_.landmarks[0])
    result = files.with_bands(
        model.network_.outputs.names, model.predict(X), *model.predict_interval(X, level)
    )
    result[~is_complete] = np.nan
    result[files.unused("in_domain", result)] = model.in_domain(X) & is_complete
    return result


def _write_folder(result: Any, out: Path) -> None:
    """It gets its name only once it is whole."""
    import tempfile

    with tempfile.TemporaryDirectory(dir=out.resolve().parent, prefix=".lmnet-") as draft:
        digits = len(str(result.npartitions))
        result.to_parquet(
            Path(draft, "parts"),
            write_index=False,
            name_function=lambda k: f"part.{k:0{digits}}.parquet",
        )
        Path(draft, "parts").rename(out)
    note(f"Wrote {result.npartitions:,} files to {out}.")
