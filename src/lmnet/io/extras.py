"""Packages that lmnet needs for only one job each."""

import importlib
from typing import Any


def extra(module: str, name: str) -> Any:
    """Import a module that the extra of this name installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        cure = f"in a clone of lmnet, run: pip install '.[{name}]'"
        raise ModuleNotFoundError(f"{error.name} is not installed; {cure}") from None
