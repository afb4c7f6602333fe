"""The `lmnet` command."""

import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

import lmnet
from lmnet.cli.compare import compare
from lmnet.cli.console import note
from lmnet.cli.export import export
from lmnet.cli.fit import fit
from lmnet.cli.identify import identify
from lmnet.cli.options import with_table_options
from lmnet.cli.predict import predict
from lmnet.cli.report import report
from lmnet.cli.show import show
from lmnet.cli.simulate import simulate
from lmnet.cli.suggest import suggest

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (fit, compare, show, predict, identify, simulate, report, suggest, export):
    app.command()(with_table_options(command))


def _version(asked: bool) -> None:
    if asked:
        print(f"lmnet {lmnet.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version.")
    ] = False,
) -> None:
    """Fit, read and use local model networks."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A user's mistake ends in one line on standard error and exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            app(arguments, prog_name="lmnet")
    except OSError as error:
        note(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(1)
    except (ValueError, ModuleNotFoundError) as error:
        note(f"error: {error}")
        sys.exit(1)
