"""`lmnet suggest`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import lmnet
from lmnet.cli import files
from lmnet.cli.fit import Kind, Method
from lmnet.cli.messages import note
from lmnet.cli.reading import Reading

if TYPE_CHECKING:
    import pandas as pd

Bounds = dict[str, tuple[float, float]]


def suggest(
    data: Annotated[
        Path | None, Argument(metavar="[DATA]", help="The measurements so far, if there are any.")
    ] = None,
    target: Annotated[
        list[str] | None, Option(metavar="COL", help="A column to model. Repeats.")
    ] = None,
    n: Annotated[int, Option("-n", metavar="N", min=1, help="The number of points.")] = 10,
    inputs: files.Inputs = None,
    bound: Annotated[
        list[str] | None,
        Option(
            metavar="COL=LOW:HIGH",
            help="An input's range. Repeats. [default: where the measurements are]",
        ),
    ] = None,
    pending: Annotated[
        bool,
        Option(
            "--pending", help="Rows without a result are still to be measured; they did not fail."
        ),
    ] = False,
    method: Kind = Method.auto,
    out: files.TableOut = None,
    random_state: files.Seed = 0,
    *,
    reading: Reading,
) -> None:
    """Write the points to measure next, as CSV.

    Without --bound they stay among the measurements so far.
    """
    if data is None and bound:
        files.check_writable(out)
        bounds = _bounds(bound, {text.rpartition("=")[0] or text: (0.0, 0.0) for text in bound})
        files.write(
            _rounded(lmnet.space_filling(bounds, n, random_state=random_state), bounds), out
        )
        return
    if data is None or not target:
        raise ValueError(
            "give DATA and --target or, for a first plan, only a --bound for each input"
        )
    files.check_writable(out, data)
    frame = files.read(data, reading)
    table = files.numbers(
        frame, target + (inputs or files.inputs_beside(frame, target, data)), data
    )
    if not inputs:
        files.check_mostly_complete(table, len(target), data)
    y, X = table.iloc[:, : len(target)], table.iloc[:, len(target) :]
    if (lacks := X.isna().any(axis=1)).all():
        raise ValueError(f"no row of {data.name} has every input; choose them with --input")
    if lacks.any():
        note(f"Left out {lacks.sum():,} rows that lack an input.")
    X, y = X[~lacks], y[~lacks]
    if (is_wild := _has_wild_input(X)).any():
        note(
            f"Left out {X.index.name} {', '.join(map(str, X.index[is_wild][:10]))}, where "
            "an input lies far from all others."
        )
    X, y = X[~is_wild], y[~is_wild]
    is_open = y.isna().any(axis=1)

    from lmnet.active.hull import surrounded_by
    from lmnet.regressors.catalogue import REGRESSORS

    bounds = _bounds(bound or [], {name: (X[name].min(), X[name].max()) for name in X.columns})
    learner = lmnet.ActiveLearner(
        bounds,
        REGRESSORS[method](),
        feasible=None if bound else surrounded_by(X[~is_open].to_numpy()),
        random_state=random_state,
    )
    told = ~(is_open & pending)
    if told.any():
        learner.tell(X[told], y[told])
    if not told.all():
        learner.expect(X[~told])
    if is_open.any():
        meaning = (
            "pending"
            if pending
            else "failed, and are avoided; if they are only waiting, pass --pending"
        )
        note(f"{is_open.sum():,} rows have no result. They count as {meaning}.")
    note(
        "The points stay within "
        + ", ".join(f"{name} {low:g} to {high:g}" for name, (low, high) in bounds.items())
        + ("." if bound else ", and among the measurements.")
    )
    files.write(_rounded(learner.ask(n), bounds), out)


def _bounds(given: list[str], usual: Bounds) -> Bounds:
    bounds = dict(usual)
    for name, text in files.settings(given, list(usual)):
        low, high = files.numbers_in(text or "", "--bound", 2)
        bounds[name] = low, high
    return bounds


def _has_wild_input(X: "pd.DataFrame") -> Any:
    from lmnet.estimation.robust import fences

    low, high = fences(X.to_numpy())
    return (X.lt(low) | X.gt(high)).any(axis=1)


def _rounded(points: "pd.DataFrame", bounds: Bounds) -> "pd.DataFrame":
    """To about a hundred-thousandth of each range."""
    for name, (low, high) in bounds.items():
        if high > low:
            points[name] = (
                points[name].round(5 - math.floor(math.log10(high - low))).clip(low, high)
            )
    return points
