"""The options that several commands share, and the parsing of their values."""

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def option(metavar: str, text: str, *names: str, **limits: Any) -> Any:
    """An option that takes a value, which the help shows as `metavar`."""
    return Option(*names, metavar=metavar, help=text, **limits)


Method = StrEnum("Method", ["auto", "hilomot", "lolimot", "cluster", "fractal", "lattice"])
Texts = list[str] | None  # of an option that repeats
Kind = Annotated[Method, Option(help="The kind of network.")]
_DATA = "A table of measurements, such as a CSV file."
DataFile = Annotated[Path, Argument(metavar="DATA", help=_DATA)]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file.")]
ModelOut = Annotated[Path, option("FILE", "Where to save the model.")]
ReportOut = Annotated[Path | None, option("FILE", "Also write an HTML report.")]
_TABLE_OUT = "Where to write the CSV. [default: standard output]"
TableOut = Annotated[Path | None, option("FILE", _TABLE_OUT)]
Level = Annotated[float, option("X", "The chance that the band holds a measurement.")]
_INPUTS = "An input. Repeats. [default: every other numeric column]"
Inputs = Annotated[Texts, option("COL", _INPUTS, "--input")]
Targets = Annotated[list[str], option("COL", "A column to model. Repeats.")]
_GROUP = "Rows with the same entry here are held out together. [default: rows that lie close]"
Group = Annotated[str | None, option("COL", _GROUP)]
Time = Annotated[str | None, option("COL", "The time stamps. [default: a column named like time]")]
Jobs = Annotated[int | None, option("N", "Threads. [default: all cores]")]
Seed = Annotated[int, option("N", "The seed.", min=0)]
_SCHEDULER = "A Dask scheduler to work on, such as tcp://127.0.0.1:8786."
Scheduler = Annotated[str | None, option("ADDRESS", _SCHEDULER)]
_RESAMPLE = "One time step for channels at different rates."


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options of `read_table`, which every command that reads a table takes."""

    separator: Annotated[str | None, option("CHAR", "The column separator, if in doubt.")] = None
    decimal: Annotated[str | None, option("CHAR", "The decimal mark, if in doubt.")] = None
    encoding: Annotated[str | None, option("NAME", "The text encoding, if in doubt.")] = None
    missing: Annotated[list[str] | None, option("MARK", "A mark for a gap. Repeats.")] = None
    sheet: Annotated[str | None, option("NAME", "The sheet, variable or channel group.")] = None
    table: Annotated[int | None, option("N", "Which of several tables to read, from 1.")] = None
    resample: Annotated[float | None, option("SECONDS", _RESAMPLE)] = None

    def given(self) -> dict[str, Any]:
        return given(**asdict(self))


def given(**options: Any) -> dict[str, Any]:
    """The options that the user has set."""
    return {name: value for name, value in options.items() if value is not None}


def with_table_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command with one option for each field of its `reading` parameter, if it has one."""
    others = dict(inspect.signature(command).parameters)
    if others.pop("reading", None) is None:
        return command
    fields = inspect.signature(Reading).parameters

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        reading = Reading(**{name: values.pop(name) for name in fields})
        command(**values, reading=reading)

    parameters = [*others.values(), *fields.values()]
    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded


def settings(texts: list[str] | None, names: Sequence[str]) -> dict[str, str | None]:
    """The texts, by input, of options like `COL=TEXT` or `COL`. A name may hold `=` itself."""
    from lmnet.io.tables import find_name

    result: dict[str, str | None] = {}
    for text in texts or ():
        is_bare = text in names or "=" not in text
        name, _, value = (text, "", None) if is_bare else text.rpartition("=")
        result[find_name(names, name, "the inputs")] = value
    return result


def numbers_in(text: str | None, name: str, count: int | None = None) -> list[float]:
    """The numbers between commas or colons in the value of the option `name`."""
    try:
        values = [float(part) for part in re.split("[,:]", text or "")]
    except ValueError:
        values = []
    if not values or count not in (None, len(values)):
        example = {1: "load=0.5", 2: "speed=1000:4000"}.get(count or 0, "speed=1000,2000,4000")
        raise ValueError(f"{name} should look like {example}, but gives '{text or ''}'")
    return values
