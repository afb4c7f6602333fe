"""`lmnet fit`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import lmnet
from lmnet.cli import files
from lmnet.cli.messages import note

if TYPE_CHECKING:
    import pandas as pd


class Method(StrEnum):
    auto = "auto"
    hilomot = "hilomot"
    lolimot = "lolimot"


def fit(
    data: files.DataFile,
    target: Annotated[list[str], Option(metavar="COL", help="A column to model. Repeats.")],
    inputs: Annotated[
        list[str] | None,
        Option(
            "--input",
            metavar="COL",
            help="An input. Repeats. [default: every other numeric column]",
        ),
    ] = None,
    method: Annotated[Method, Option(help="The kind of network.")] = Method.auto,
    out: Annotated[Path, Option(metavar="FILE", help="Where to save the model.")] = Path(
        "model.json"
    ),
    n_models: Annotated[
        int | None, Option(metavar="N", help="Exactly this many local models.")
    ] = None,
    max_models: Annotated[
        int | None, Option(metavar="N", help="At most this many local models.")
    ] = None,
    degree: Annotated[
        int | None, Option(metavar="N", help="Of the local polynomials. [default: 1]")
    ] = None,
    random_state: Annotated[
        int | None, Option(metavar="N", min=0, help="The seed. [default: 0]")
    ] = None,
    separator: files.Separator = None,
    decimal: files.Decimal = None,
    encoding: files.Encoding = None,
    missing: files.Missing = None,
) -> None:
    """Fit a model to a table, measure it on held-out rows, and save it."""
    files.check_writable(out, data)
    X, y = _training_rows(
        files.read(data, separator, decimal, encoding, missing), data, target, inputs
    )

    from lmnet.regressors.assessment import MIN_POINTS
    from lmnet.regressors.catalogue import REGRESSORS

    model = REGRESSORS["hilomot" if method == Method.auto else method]()
    given = {
        "n_models": n_models,
        "max_models": max_models,
        "degree": degree,
        "random_state": random_state,
    }
    model.set_params(
        verbose=True, **{name: value for name, value in given.items() if value is not None}
    )
    model.fit(X, y.iloc[:, 0] if y.shape[1] == 1 else y).set_params(verbose=False)
    if len(X.drop_duplicates()) >= MIN_POINTS:
        note("Fitting again without some rows, to measure the error on them.")
        model.assess(X, y)
    else:
        note("There are too few distinct rows to hold any out, so the error is unknown.")
    lmnet.save(model, out)
    print(model.summary())
    note(f"Saved {out}.")


def _training_rows(
    frame: "pd.DataFrame", path: Path, targets: list[str], inputs: list[str] | None
) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    """The complete rows of the inputs and of the targets."""
    if not inputs:
        others = frame.drop(columns=files.numbers(frame, targets, path).columns)
        inputs = [name for name in others.columns if others[name].dtype.kind == "f"]
        if text := [f"'{name}'" for name in others if name not in inputs]:
            note(f"Left out columns that hold text: {', '.join(text)}.")
        if not inputs:
            raise ValueError(
                f"{path.name} has no numeric column beside the targets, to serve as an input"
            )
    table = files.numbers(frame, targets + inputs, path)
    complete = table.dropna()
    if len(complete) < len(table):
        gaps = table.isna().sum().sort_values(ascending=False, kind="stable")
        where = ", ".join(
            f"{count:,} lack '{name}'" for name, count in gaps.head(5).items() if count
        )
        if complete.empty:
            raise ValueError(
                f"no row of {path.name} is complete ({where}); choose inputs with --input"
            )
        note(
            f"Left out {len(table) - len(complete):,} incomplete rows of {len(table):,} ({where})."
        )
    return complete.iloc[:, len(targets) :], complete.iloc[:, : len(targets)]
