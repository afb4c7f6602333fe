"""`lmnet fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import lmnet
from lmnet.cli import options
from lmnet.cli.console import check_writable, connected, interruptible, note
from lmnet.cli.options import Method, Reading, given, option
from lmnet.cli.report import write_report

if TYPE_CHECKING:
    from lmnet.regressors.base import NetworkRegressor


def fit(
    data: options.DataFile,
    target: options.Targets,
    inputs: options.Inputs = None,
    group: options.Group = None,
    method: options.Kind = Method.auto,
    out: options.ModelOut = Path("model.json"),
    report: options.ReportOut = None,
    n_models: Annotated[int | None, option("N", "Exactly this many local models.")] = None,
    max_models: Annotated[int | None, option("N", "At most this many local models.")] = None,
    degree: Annotated[int | None, option("N", "Of the local polynomials.")] = None,
    n_members: Annotated[
        int | None, option("N", "Trees to average; 1 gives one small network (auto).")
    ] = None,
    locality: Annotated[
        float | None, option("X", "0.3 gives rules that can be read (auto).")
    ] = None,
    time_limit: Annotated[float | None, option("SECONDS", "For all fitting (auto).", min=0)] = None,
    tolerance: Annotated[float | None, option("X", "The largest error wanted (fractal).")] = None,
    resolution: Annotated[int | None, option("N", "Units along each input (lattice).")] = None,
    premise: Annotated[
        list[str] | None, option("COL", "An input of the validities. Repeats. [default: all]")
    ] = None,
    random_state: Annotated[int | None, option("N", "The seed. [default: 0]", min=0)] = None,
    device: Annotated[str | None, option("NAME", "cuda refines on a GPU (auto).")] = None,
    n_jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    *,
    reading: Reading,
) -> None:
    """Fit a model to a table or a folder of Parquet files, measure its error, and save it.

    Ctrl-C saves the best model so far.
    """
    check_writable(out, data)
    check_writable(report, out, data)

    from lmnet.io.tables import find_column
    from lmnet.regressors.catalogue import REGRESSORS

    model = REGRESSORS[method]()
    sizes = given(n_models=n_models, max_models=max_models, n_members=n_members, degree=degree)
    tuning = given(locality=locality, tolerance=tolerance, resolution=resolution)
    running = given(time_limit=time_limit, device=device, n_jobs=n_jobs, random_state=random_state)
    for name, value in (sizes | tuning | running).items():
        if name not in model.get_params():
            raise ValueError(f"--{name.replace('_', '-')} does not apply to --method {method}")
        model.set_params(**{name: value})
    with connected(scheduler):
        X, y, groups, sample = _training_rows(data, reading, target, inputs, group)
        model.premise = premise and [find_column(X, name, "the inputs") for name in premise]
        is_finished = _fit_and_save(model, X, y, groups, sample, out)
    print(model.summary())
    note(f"Saved {out}.")
    if is_finished:
        write_report(model, *sample, report)
    elif report:
        note(f"For the report, run: lmnet report {out} {data}")


def _fit_and_save(
    model: "NetworkRegressor", X: Any, y: Any, groups: Any, sample: tuple[Any, Any], out: Path
) -> bool:
    """Fit and save, then assess and save again. Returns whether that went uninterrupted."""
    from lmnet.selection.splitter import N_FOLDS

    limit = model.time_limit
    with interruptible() as interrupted:
        # The fit that is saved and the fits that measure it get half of the time each.
        model.verbose, model.time_limit = True, limit and limit / 2
        model.fit(X, y[y.columns[0]] if len(y.columns) == 1 else y, groups=groups)
        model.verbose = False
        lmnet.save(model, out)
    try:
        if interrupted.is_set():
            raise KeyboardInterrupt
        if len(sample[0].drop_duplicates()) < N_FOLDS:
            note("There are too few distinct rows to hold any out, so the error is unknown.")
            return True
        note("Fitting again without some rows, to measure the error on them.")
        model.assess(*sample, groups=groups)
    except KeyboardInterrupt:
        note("Interrupted, so the error on unseen rows was not measured.")
        return False
    lmnet.save(model, out)
    return True


def _training_rows(
    path: Path, reading: Reading, targets: list[str], inputs: list[str] | None, group: str | None
) -> tuple[Any, Any, Any, tuple[Any, Any]]:
    """The complete rows of the inputs and targets, their groups, and as many as memory holds."""
    import numpy as np

    from lmnet.arguments.partitioned import draw_sample
    from lmnet.cli.table import DataTable

    file = DataTable(path, reading, allows_folder=True)
    if file.partitions is None:
        X, y, groups = file.training_rows(targets, inputs, group)
        return X, y, groups, (X, y)
    if group:
        raise ValueError("--group does not apply to a folder of Parquet files")
    table = file.targets_and_inputs(targets, inputs)
    outputs, inputs = list(table.columns[: len(targets)]), list(table.columns[len(targets) :])
    note("Incomplete rows are left out. The error is measured on a sample.")
    complete = file.partitioned_numbers(outputs + inputs).dropna()
    X, y = complete[inputs], complete[outputs]
    return X, y, None, draw_sample(X, y, None, np.random.default_rng(0))[:2]
