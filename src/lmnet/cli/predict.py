"""`lmnet predict`."""

import lmnet
from lmnet.cli import files
from lmnet.cli.messages import note
from lmnet.cli.reading import Reading


def predict(
    model_file: files.ModelFile,
    data: files.DataFile,
    out: files.TableOut = None,
    level: files.Level = 0.9,
    *,
    reading: Reading,
) -> None:
    """Predict each row of a table, with a band and a domain flag. Inputs are matched by name."""
    from lmnet.regressors.base import NetworkRegressor
    from lmnet.regressors.tables import check_units

    files.check_writable(out, model_file, data)
    model = lmnet.load(model_file)
    if not isinstance(model, NetworkRegressor):
        raise ValueError(f"{model_file} holds a dynamic model; use lmnet simulate")
    inputs, frame = model.network_.inputs, files.read(data, reading)
    table = files.renamed(files.numbers(frame, list(inputs.names), data), list(inputs.names))
    check_units(table, inputs)
    complete = table.dropna()
    X = complete.to_numpy()
    result = files.with_bands(
        model.network_.outputs.names, model.predict(X), *model.predict_interval(X, level)
    )
    result = result.set_axis(complete.index).reindex(table.index)
    inside = model.in_domain(X)
    result[files.unused("in_domain", result)] = table.index.isin(complete.index[inside])
    if len(complete) < len(table):
        note(f"Rows that lack an input, and so a prediction: {len(table) - len(complete):,}.")
    if not inside.all():
        note(f"Rows outside the training data: {len(X) - inside.sum():,}. Do not trust them.")
    files.write(result, out)
