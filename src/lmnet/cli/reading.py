"""The options of `read_table`, which every command that reads a table takes."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from typer import Option


@dataclass(frozen=True, kw_only=True)
class Reading:
    separator: Annotated[
        str | None, Option(metavar="CHAR", help="The column separator, if it is in doubt.")
    ] = None
    decimal: Annotated[
        str | None, Option(metavar="CHAR", help="The decimal mark, if it is in doubt.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The text encoding, if it is in doubt.")
    ] = None
    missing: Annotated[
        list[str] | None, Option(metavar="MARK", help="A mark for a missing value. Repeats.")
    ] = None
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The sheet, variable or channel group to read.")
    ] = None
    table: Annotated[
        int | None, Option(metavar="N", help="Which of several tables to read, from 1.")
    ] = None
    resample: Annotated[
        float | None,
        Option(metavar="SECONDS", help="One time step for channels at different rates."),
    ] = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


def with_table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees a command's `reading` parameter as one option for each of its fields."""
    own, options = (
        dict(inspect.signature(command).parameters),
        inspect.signature(Reading).parameters,
    )
    if own.pop("reading", None) is None:
        return command

    @functools.wraps(command)
    def expanded(**given: Any) -> None:
        reading = Reading(**{name: given.pop(name) for name in options})
        command(**given, reading=reading)

    parameters = [*own.values(), *options.values()]
    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded
