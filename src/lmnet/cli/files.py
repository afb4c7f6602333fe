"""The files that commands read and write, and the options that describe them."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import lmnet
from lmnet.cli.messages import note
from lmnet.cli.reading import Reading

if TYPE_CHECKING:
    import pandas as pd

    from lmnet.model.arrays import Floats

DataFile = Annotated[
    Path, Argument(metavar="DATA", help="A table of measurements, such as a CSV file.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
ModelOut = Annotated[Path, Option(metavar="FILE", help="Where to save the model.")]
TableOut = Annotated[
    Path | None, Option(metavar="FILE", help="Where to write the CSV. [default: standard output]")
]
Level = Annotated[float, Option(metavar="X", help="The chance that the band holds a measurement.")]
Targets = Annotated[list[str], Option(metavar="COL", help="A column to model. Repeats.")]
Inputs = Annotated[
    list[str] | None,
    Option(
        "--input", metavar="COL", help="An input. Repeats. [default: every other numeric column]"
    ),
]
Jobs = Annotated[int | None, Option(metavar="N", help="Threads. [default: all cores]")]
Seed = Annotated[int, Option(metavar="N", min=0, help="The seed.")]


def read(path: Path, reading: Reading) -> "pd.DataFrame":
    """Read a table, and say what was read."""
    import pandas as pd

    frame = settled(lmnet.read_table(path, **reading.given()), reading)
    if frame.shape[1] == 1 and frame.index.name == "line":  # there a blank line is an empty cell
        return frame.reindex(pd.RangeIndex(frame.index[0], frame.index[-1] + 1, name="line"))
    return frame


def settled(frame: "pd.DataFrame", reading: Reading) -> "pd.DataFrame":
    if "none" in (reading.missing or ()):
        frame.attrs["gap_marks"] = {}
    return frame


def numbers(frame: "pd.DataFrame", names: list[str], path: Path) -> "pd.DataFrame":
    """The named columns, with NaN for whatever is not a finite number."""
    import numpy as np

    from lmnet.io.tables import find_column

    columns = [find_column(frame, name, path.name) for name in names]
    for column in columns:
        if columns.count(column) > 1:
            raise ValueError(f"column '{column}' is named more than once among targets and inputs")
        if frame[column].dtype.kind != "f":
            example = frame[column].dropna().iloc[0]
            raise ValueError(
                f"column '{column}' of {path.name} holds text such as '{example}', not numbers"
            )
        if (mark := frame.attrs["gap_marks"].get(column)) is not None:
            raise ValueError(
                f"column '{column}' of {path.name} holds {mark:g} in "
                f"{(frame[column] == mark).sum():,} rows, which looks like a mark for a missing "
                f"value; say so with --missing={mark:g}, or with --missing=none that it is not"
            )
    return frame[columns].replace([np.inf, -np.inf], np.nan)


def check_mostly_complete(table: "pd.DataFrame", n_targets: int, path: Path) -> None:
    """Inputs that nobody asked for, such as a note beside the table, must not cost most rows."""
    known = table.dropna(subset=list(table.columns[:n_targets]))
    if 2 * len(known.dropna()) < len(known):
        gaps = known.isna().sum()
        raise ValueError(
            f"only {len(known.dropna()):,} of {len(known):,} rows of {path.name} are "
            "complete, since "
            f"{gaps.max():,} lack '{gaps.idxmax()}'; choose the inputs with --input"
        )


def complete_rows(table: "pd.DataFrame", path: Path) -> "pd.DataFrame":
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
    return complete


def other_numbers(frame: "pd.DataFrame", taken: list[str], path: Path) -> list[str]:
    """The numeric columns that are not taken."""
    from lmnet.io.tables import find_column

    others = frame.drop(columns=[find_column(frame, name, path.name) for name in taken])
    names = [
        name for name in others.columns if others[name].dtype.kind == "f" and others[name].count()
    ]
    if text := [f"'{name}'" for name in others if name not in names]:
        note(f"Left out columns that hold text or nothing: {', '.join(text)}.")
    return names


def inputs_beside(frame: "pd.DataFrame", targets: list[str], path: Path) -> list[str]:
    if not (inputs := other_numbers(frame, targets, path)):
        raise ValueError(
            f"{path.name} has no numeric column beside the targets, to serve as an input"
        )
    for name in inputs if len(inputs) > 1 and len(frame) > 5 else ():
        if (frame[name].diff().iloc[1:] == 1).all():
            note(
                f"Column '{name}' counts the rows. If it is no input, choose the inputs "
                "with --input."
            )
    return inputs


def has_column(frame: "pd.DataFrame", name: str) -> bool:
    from lmnet.io.tables import find_column

    try:
        find_column(frame, name, "")
    except ValueError:
        return False
    return True


def settings(texts: list[str], names: Sequence[str]) -> list[tuple[str, str | None]]:
    """Options of the form `COL=TEXT` or `COL`. A name may hold `=` itself."""
    from lmnet.io.tables import find_name

    result = list[tuple[str, str | None]]()
    for text in texts:
        name, _, value = (
            (text, "", None) if text in names or "=" not in text else text.rpartition("=")
        )
        result.append((find_name(names, name, "the inputs"), value))
    return result


def numbers_in(text: str, option: str, count: int | None = None) -> list[float]:
    """Numbers between commas or colons."""
    try:
        values = [float(part) for part in re.split("[,:]", text)]
    except ValueError:
        values = []
    if not values or count not in (None, len(values)):
        example = {1: "load=0.5", 2: "speed=1000:4000"}.get(count or 0, "speed=1000,2000,4000")
        raise ValueError(f"{option} should look like {example}, but gives '{text}'")
    return values


def renamed(table: "pd.DataFrame", names: list[str]) -> "pd.DataFrame":
    """Under a model's own spelling of the names, with their units."""
    units = {new: table.attrs["units"].get(old, "") for old, new in zip(table, names, strict=True)}
    table = table.set_axis(names, axis=1)
    table.attrs["units"] = units
    return table


def with_bands(names: Sequence[str], *answers: "Floats") -> "pd.DataFrame":
    """A column for each output under its name, and then the lower and upper end of each."""
    import pandas as pd

    mean, lower, upper = (answer.reshape(len(answer), len(names)) for answer in answers)
    table = pd.DataFrame(mean, columns=list(names))
    for o, name in enumerate(names):
        table[unused(f"{name}_lower", table)] = lower[:, o]
        table[unused(f"{name}_upper", table)] = upper[:, o]
    return table


def unused(name: str, table: "pd.DataFrame") -> str:
    return unused(f"{name}_", table) if name in table else name


def write(table: "pd.DataFrame", out: Path | None) -> None:
    from lmnet.io.atomic import write_atomically
    from lmnet.io.csv_file import to_csv

    if out is None or out == Path("-"):
        sys.stdout.buffer.write(to_csv(table))
    else:
        write_atomically(out, to_csv(table))
        note(f"Wrote {len(table):,} rows to {out}.")


def check_writable(out: Path | None, *sources: Path) -> None:
    """Refuse a destination before the work, not after it."""
    if out is None:
        return
    if out.is_dir():
        raise ValueError(f"{out} is a folder, but should name a file")
    for source in sources:
        if (
            out.samefile(source)
            if out.exists() and source.exists()
            else out.resolve() == source.resolve()
        ):
            raise ValueError(
                f"writing {out} would overwrite a file that this command reads or writes"
            )
    if out.exists() and not out.is_file():
        return
    folder = out.resolve().parent
    if not folder.is_dir():
        raise ValueError(f"cannot write {out}: the folder {out.parent} does not exist")
    if not os.access(folder, os.W_OK) or (out.exists() and not os.access(out, os.W_OK)):
        raise ValueError(f"cannot write {out}: permission denied")
