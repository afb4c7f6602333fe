"""`lmnet suggest`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import lmnet
from lmnet.cli import options
from lmnet.cli.console import check_writable, note
from lmnet.cli.options import Method, Reading, Texts, numbers_in, option, settings

if TYPE_CHECKING:
    import pandas as pd

Bounds = dict[str, tuple[float, float]]

_DATA = "The measurements so far, if there are any."
_BOUND = "An input's range. Repeats. [default: where the measurements are]"
_PENDING = "Rows without a result are still to be measured; they did not fail."


def suggest(
    data: Annotated[Path | None, Argument(metavar="[DATA]", help=_DATA)] = None,
    target: Annotated[list[str] | None, option("COL", "A column to model. Repeats.")] = None,
    n: Annotated[int, option("N", "The number of points.", "-n", min=1)] = 10,
    inputs: options.Inputs = None,
    bound: Annotated[Texts, option("COL=LOW:HIGH", _BOUND)] = None,
    pending: Annotated[bool, Option("--pending", help=_PENDING)] = False,
    method: options.Kind = Method.auto,
    out: options.TableOut = None,
    random_state: options.Seed = 0,
    *,
    reading: Reading,
) -> None:
    """Write the points to measure next, as CSV.

    Without --bound they stay among the measurements so far.
    """
    from lmnet.active.hull import surrounded_by
    from lmnet.cli.table import DataTable, write_csv
    from lmnet.estimation.robust import fences
    from lmnet.regressors.catalogue import REGRESSORS

    if data is None and bound:
        check_writable(out)
        bounds = _bounds(bound, {text.rpartition("=")[0] or text: (0.0, 0.0) for text in bound})
        write_csv(_rounded(lmnet.space_filling(bounds, n, random_state=random_state), bounds), out)
        return
    if data is None or not target:
        for_first = "for a first plan, only a --bound for each input"
        raise ValueError(f"give DATA and --target or, {for_first}")
    check_writable(out, data)
    table = DataTable(data, reading).targets_and_inputs(target, inputs)
    y, X = table.iloc[:, : len(target)], table.iloc[:, len(target) :]
    if (lacks := X.isna().any(axis=1)).all():
        raise ValueError(f"no row of {data.name} has every input; choose them with --input")
    if lacks.any():
        note(f"Left out {lacks.sum():,} rows that lack an input.")
    X, y = X[~lacks], y[~lacks]
    lowest, highest = fences(X.to_numpy())
    if (is_outlier := (X.lt(lowest) | X.gt(highest)).any(axis=1)).any():
        lines = ", ".join(map(str, X.index[is_outlier][:10]))
        note(f"Left out {X.index.name} {lines}, where an input lies far from all others.")
    X, y = X[~is_outlier], y[~is_outlier]
    is_open = y.isna().any(axis=1)

    bounds = _bounds(bound or [], {name: (X[name].min(), X[name].max()) for name in X.columns})
    feasible = None if bound else surrounded_by(X[~is_open].to_numpy())
    regressor = REGRESSORS[method]()
    learner = lmnet.ActiveLearner(bounds, regressor, feasible=feasible, random_state=random_state)
    told = ~(is_open & pending)
    if told.any():
        learner.tell(X[told], y[told])
    if not told.all():
        learner.expect(X[~told])
    if is_open.any():
        failed = "failed, and are avoided; if they are only waiting, pass --pending"
        meaning = "pending" if pending else failed
        note(f"{is_open.sum():,} rows have no result. They count as {meaning}.")
    ranges = ", ".join(f"{name} {low:g} to {high:g}" for name, (low, high) in bounds.items())
    note(f"The points stay within {ranges}{'' if bound else ', and among the measurements'}.")
    write_csv(_rounded(learner.ask(n), bounds), out)


def _bounds(texts: list[str], usual: Bounds) -> Bounds:
    """The usual bounds, with those of the `--bound` options in their place."""
    bounds = dict(usual)
    for name, text in settings(texts, list(usual)).items():
        low, high = numbers_in(text, "--bound", 2)
        bounds[name] = low, high
    return bounds


def _rounded(points: "pd.DataFrame", bounds: Bounds) -> "pd.DataFrame":
    """The points, rounded to about a hundred-thousandth of each range."""
    for name, (low, high) in bounds.items():
        if high > low:
            digits = 5 - math.floor(math.log10(high - low))
            points[name] = points[name].round(digits).clip(low, high)
    return points
