"""`lmnet identify`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import lmnet
from lmnet.cli import options
from lmnet.cli.console import check_writable, connected, interruptible, note
from lmnet.cli.options import Reading, Texts, option
from lmnet.cli.report import write_report

_RUNS = "One table for each run, with a row for each step."
_INPUTS = "An input. Repeats. [default: every other numeric column but the time]"


def identify(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help=_RUNS)],
    target: Annotated[list[str], option("COL", "An output. Repeats.")],
    inputs: Annotated[Texts, option("COL", _INPUTS, "--input")] = None,
    time: options.Time = None,
    dt: Annotated[float | None, option("X", "The sample time, if there is no time column.")] = None,
    out: options.ModelOut = Path("model.json"),
    report: options.ReportOut = None,
    max_models: Annotated[int, option("N", "At most this many local models.")] = 16,
    time_limit: Annotated[float | None, option("SECONDS", "End the search early.")] = None,
    random_state: options.Seed = 0,
    n_jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    *,
    reading: Reading,
) -> None:
    """Find a dynamic model of measured runs, and save it.

    Ctrl-C saves the best model so far.
    """
    check_writable(out, *runs)
    check_writable(report, out, *runs)

    from lmnet.cli.table import DataTable

    us: list[Any] = []
    ys: list[Any] = []
    times = []
    for path in runs:
        file = DataTable(path, reading)
        stamps = file.time_stamps(time, target + (inputs or []))
        if inputs is None:
            clock = [] if stamps is None or not stamps.name else [str(stamps.name)]
            inputs = file.other_numbers(target + clock)
        table = file.numbers(target + inputs)
        if ys:  # names may differ in case from file to file
            table.columns = [*ys[0].columns, *us[0].columns]
        ys.append(table.iloc[:, : len(target)])
        us.append(table.iloc[:, len(target) :])
        times.append(stamps)
    for tables in (ys, us):
        for name in tables[0]:
            if not any(table[name].count() for table in tables):
                raise ValueError(f"column '{name}' has no values in any run")
    with connected(scheduler), interruptible():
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
    write_report(model, us if inputs else None, ys, report)
