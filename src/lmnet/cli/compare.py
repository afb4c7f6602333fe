"""`lmnet compare`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import lmnet
from lmnet.cli import options
from lmnet.cli.console import note
from lmnet.cli.options import Method, Reading, option

_METHODS = "A kind of network, with its default options. Repeats. [default: auto, hilomot, lolimot]"
_MODELS = "A model file, whose kind and options are fitted afresh. Repeats."


def compare(
    data: options.DataFile,
    target: options.Targets,
    inputs: options.Inputs = None,
    method: Annotated[list[Method] | None, Option(help=_METHODS)] = None,
    model: Annotated[list[Path] | None, option("FILE", _MODELS)] = None,
    group: options.Group = None,
    random_state: options.Seed = 0,
    *,
    reading: Reading,
) -> None:
    """Fit several models with the same rows held out, and print their errors, sizes and times."""
    from lmnet.cli.table import DataTable
    from lmnet.regressors.catalogue import REGRESSORS

    methods = method or ([] if model else [Method.auto, Method.hilomot, Method.lolimot])
    models = {str(name): REGRESSORS[name](random_state=random_state) for name in methods}
    for path in model or ():
        models[str(path)] = lmnet.load(path)
        if not isinstance(models[str(path)], tuple(REGRESSORS.values())):
            raise ValueError(f"{path} is a dynamic model, and compare takes static ones")
    X, y, groups = DataTable(data, reading).training_rows(target, inputs, group)
    note(f"Fitting each of {len(models)} models up to five times.")
    table = lmnet.compare(models, X, y, groups=groups, random_state=random_state)
    print(table.to_string(float_format="{:.4g}".format))
    print(f"Rows were held out {table.attrs['held_out']}.")
