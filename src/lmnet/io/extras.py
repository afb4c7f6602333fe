"""Packages that lmnet needs for only one job each."""

import importlib
from typing import Any


def extra(module: str, name: str) -> Any:
    """Import a module that the extra of this name installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error.name} is not installed; in a clone of lmnet, run: pip install '.[{name}]'"
        ) from None
