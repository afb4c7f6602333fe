"""`lmnet identify`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lmnet
from lmnet.cli import cluster, files
from lmnet.cli.interrupts import interruptible
from lmnet.cli.messages import note
from lmnet.cli.reading import Reading
from lmnet.cli.report import ReportOut, write
from lmnet.cli.runs import Time, time_stamps


def identify(
    runs: Annotated[
        list[Path],
        Argument(metavar="RUN...", help="One table for each run, with a row for each step."),
    ],
    target: Annotated[list[str], Option(metavar="COL", help="An output. Repeats.")],
    inputs: Annotated[
        list[str] | None,
        Option(
            "--input",
            metavar="COL",
            help="An input. Repeats. [default: every other numeric column but the time]",
        ),
    ] = None,
    time: Time = None,
    dt: Annotated[
        float | None, Option(metavar="X", help="The sample time, if there is no time column.")
    ] = None,
    out: files.ModelOut = Path("model.json"),
    report: ReportOut = None,
    max_models: Annotated[int, Option(metavar="N", help="At most this many local models.")] = 16,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="End the search early.")
    ] = None,
    random_state: files.Seed = 0,
    n_jobs: files.Jobs = None,
    scheduler: cluster.Scheduler = None,
    *,
    reading: Reading,
) -> None:
    """Find a dynamic model of measured runs, and save it.

    Ctrl-C saves the best model so far.
    """
    files.check_writable(out, *runs)
    files.check_writable(report, out, *runs)
    us: list[Any] = []
    ys: list[Any] = []
    times = []
    for path in runs:
        frame = files.read(path, reading)
        stamps = time_stamps(frame, time, target + (inputs or []), path)
        if inputs is None:
            inputs = files.other_numbers(
                frame,
                target + ([] if stamps is None or not stamps.name else [str(stamps.name)]),
                path,
            )
        table = files.numbers(frame, target + inputs, path)
        if ys:  # names may differ in case from file to file
            table.columns = [*ys[0].columns, *us[0].columns]
        ys.append(table.iloc[:, : len(target)])
        us.append(table.iloc[:, len(target) :])
        times.append(stamps)
    with cluster.connected(scheduler), interruptible():
        model = lmnet.identify(
            us if inputs else None,
            [y.iloc[:, 0] for y in ys] if len(target) == 1 else ys,
            dt,
            time=times if any(stamps is not None for stamps in times) else None,
            max_models=max_models,
            time_limit=time_limit,
            random_state=random_state,
            n_jobs=n_jobs or -1,
        )
        lmnet.save(model, out)
    print(model.summary())
    note(f"Saved {out}.")
    write(model, us if inputs else None, ys, report)
