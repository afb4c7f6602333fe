"""`lmnet fit`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import lmnet
from lmnet.cli import cluster, files
from lmnet.cli.interrupts import interruptible
from lmnet.cli.messages import note
from lmnet.cli.reading import Reading
from lmnet.cli.report import ReportOut, write

if TYPE_CHECKING:
    from lmnet.regressors.base import NetworkRegressor


class Method(StrEnum):
    auto = "auto"
    hilomot = "hilomot"
    lolimot = "lolimot"
    cluster = "cluster"
    fractal = "fractal"
    lattice = "lattice"


Kind = Annotated[Method, Option(help="The kind of network.")]


def fit(
    data: files.DataFile,
    target: files.Targets,
    inputs: files.Inputs = None,
    method: Kind = Method.auto,
    out: files.ModelOut = Path("model.json"),
    report: ReportOut = None,
    n_models: Annotated[
        int | None, Option(metavar="N", help="Exactly this many local models.")
    ] = None,
    max_models: Annotated[
        int | None, Option(metavar="N", help="At most this many local models.")
    ] = None,
    degree: Annotated[
        int | None, Option(metavar="N", help="Of the local polynomials. [default: 1]")
    ] = None,
    n_members: Annotated[
        int | None, Option(metavar="N", help="Average a committee of this many (auto).")
    ] = None,
    locality: Annotated[
        float | None, Option(metavar="X", help="0.3 gives rules that can be read (auto).")
    ] = None,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", min=0, help="For all fitting (auto).")
    ] = None,
    tolerance: Annotated[
        float | None, Option(metavar="X", help="The largest error wanted (fractal).")
    ] = None,
    resolution: Annotated[
        int | None, Option(metavar="N", help="Units along each input (lattice).")
    ] = None,
    premise: Annotated[
        list[str] | None,
        Option(metavar="COL", help="An input of the validities. Repeats. [default: all]"),
    ] = None,
    random_state: Annotated[
        int | None, Option(metavar="N", min=0, help="The seed. [default: 0]")
    ] = None,
    device: Annotated[
        str | None, Option(metavar="NAME", help="cuda refines on a GPU (auto).")
    ] = None,
    n_jobs: files.Jobs = None,
    scheduler: cluster.Scheduler = None,
    *,
    reading: Reading,
) -> None:
    """Fit a model to a table or a folder of Parquet files, measure it on held-out rows, and save
    it.

    Ctrl-C saves the best model so far.
    """
    files.check_writable(out, data)
    files.check_writable(report, out, data)

    from lmnet.io.tables import find_column
    from lmnet.regressors.catalogue import REGRESSORS

    model = REGRESSORS[method]()
    options = {
        "n_models": n_models,
        "max_models": max_models,
        "degree": degree,
        "n_members": n_members,
        "locality": locality,
        "time_limit": time_limit,
        "tolerance": tolerance,
        "resolution": resolution,
        "device": device,
        "n_jobs": n_jobs,
        "random_state": random_state,
    }
    for name, value in options.items():
        if value is None:
            continue
        if name not in model.get_params():
            raise ValueError(f"--{name.replace('_', '-')} does not apply to --method {method}")
        model.set_params(**{name: value})
    with cluster.connected(scheduler):
        X, y, sample = _training_rows(data, reading, target, inputs)
        model.premise = premise and [find_column(X, name, "the inputs") for name in premise]
        is_whole = _fit_and_save(model, X, y, sample, out)
    print(model.summary())
    note(f"Saved {out}.")
    if is_whole:
        write(model, *sample, report)
    elif report:
        note(f"For the report, run: lmnet report {out} {data}")


def _fit_and_save(
    model: "NetworkRegressor", X: Any, y: Any, sample: tuple[Any, Any], out: Path
) -> bool:
    """The model on all rows comes first, so that whatever happens later, it is safe.
    Says whether the work went uninterrupted."""
    from lmnet.trust.assessment import MIN_POINTS

    limit = model.time_limit
    with interruptible() as interrupted:
        # The fit that is saved and the fits that measure it get half of the time each.
        model.verbose, model.time_limit = True, limit and limit / 2
        model.fit(X, y[y.columns[0]] if len(y.columns) == 1 else y)
        model.verbose = False
        lmnet.save(model, out)
    try:
        if interrupted.is_set():
            raise KeyboardInterrupt
        if len(sample[0].drop_duplicates()) < MIN_POINTS:
            note("There are too few distinct rows to hold any out, so the error is unknown.")
            return True
        note("Fitting again without some rows, to measure the error on them.")
        model.assess(*sample)
    except KeyboardInterrupt:
        note("Interrupted, so the error on unseen rows was not measured.")
        return False
    lmnet.save(model, out)
    return True


def _training_rows(
    path: Path, reading: Reading, targets: list[str], inputs: list[str] | None
) -> tuple[Any, Any, tuple[Any, Any]]:
    """The complete rows of the inputs and of the targets, and as many of them as memory holds."""
    whole, frame = (
        cluster.read_folder(path, reading) if path.is_dir() else (None, files.read(path, reading))
    )
    table = files.numbers(
        frame, targets + (inputs or files.inputs_beside(frame, targets, path)), path
    )
    if not inputs:
        files.check_mostly_complete(table, len(targets), path)
    outputs, inputs = list(table.columns[: len(targets)]), list(table.columns[len(targets) :])
    if whole is None:
        table = files.complete_rows(table, path)
        return table[inputs], table[outputs], (table[inputs], table[outputs])

    import numpy as np

    from lmnet.arguments.partitioned import draw_sample

    note("Incomplete rows are left out. The error is measured on a sample.")
    complete = cluster.numbers(whole, outputs + inputs, reading).dropna()
    X, y = complete[inputs], complete[outputs]
    return X, y, draw_sample(X, y, None, np.random.default_rng(0))[:2]
