"""`lmnet show`."""

from typing import Annotated

from typer import Option

import lmnet
from lmnet.cli import options


def show(
    model_file: options.ModelFile,
    rules: Annotated[bool, Option(help="Print the rules after the summary.")] = True,
) -> None:
    """Print a model's summary and its IF-THEN rules."""
    model = lmnet.load(model_file)
    print(model.summary())
    if rules:
        print(f"\n{model.rules()}")
