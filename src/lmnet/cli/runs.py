"""The time column of a run's table."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from lmnet.cli.messages import note

if TYPE_CHECKING:
    import pandas as pd

Time = Annotated[
    str | None, Option(metavar="COL", help="The time stamps. [default: a column named like time]")
]

# A capital T is more often a temperature.
_TIME = re.compile(r"(t|(?i:time|timestamp|date_?time|zeit|seconds))([ _]?[\[(].*|_m?s)?")


def time_stamps(
    frame: "pd.DataFrame", name: str | None, taken: list[str], path: Path
) -> "pd.Series[Any] | None":
    """Checked to be even. `taken` are the names of inputs and outputs."""
    from lmnet.dynamic.data.reading import sample_time
    from lmnet.io.tables import find_column

    signals = {find_column(frame, own, path.name) for own in taken}
    likely = (
        column for column in frame.columns if _TIME.fullmatch(column) and column not in signals
    )
    column = find_column(frame, name, path.name) if name else next(likely, None)
    if column is None:  # a waveform has a step of its own
        return frame.index.to_series(name="") * frame.attrs["dt"] if "dt" in frame.attrs else None
    try:
        note(f"  Column '{column}' gives a sample time of {sample_time(frame[column]):.6g}.")
    except ValueError as error:
        raise ValueError(f"in column '{column}' of {path.name}, {error}") from None
    return frame[column]


def check_sample_time(
    model: Any, frame: "pd.DataFrame", name: str | None, taken: list[str], path: Path
) -> None:
    from lmnet.dynamic.data.reading import sample_time

    stamps = time_stamps(frame, name, taken, path)
    if (
        stamps is not None
        and model.record_.has_dt
        and abs((step := sample_time(stamps)) / model.dt_ - 1) > 0.01
    ):
        raise ValueError(
            f"{path.name} has a sample time of {step:.6g}, but the model's is {model.dt_:.6g}"
        )
