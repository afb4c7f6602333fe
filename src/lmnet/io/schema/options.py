"""An estimator's class and options as plain JSON."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lmnet.dynamic.models import NARXModel, StateSpaceModel
from lmnet.model.arrays import require
from lmnet.regressors.catalogue import REGRESSORS

DYNAMIC = {"narx": NARXModel, "state_space": StateSpaceModel}
_METHODS: dict[str, Any] = {**REGRESSORS, **DYNAMIC}


def describe(model: Any) -> tuple[str, dict[str, Any]]:
    """An estimator's method and options. A function or a random generator is not stored."""
    found = [(method, kind) for method, kind in _METHODS.items() if isinstance(model, kind)]
    if not found:
        raise TypeError(
            f"save takes an lmnet model and then a path, but got {type(model).__name__} first"
        )
    method, kind = found[0]
    model.check_options()
    options = {name: getattr(model, name) for name in kind().get_params(deep=False)}
    if options.get("regressor") is not None:
        inner_method, inner_options = describe(options["regressor"])
        options["regressor"] = {"method": inner_method, "options": inner_options}
    return method, _plain(options)


def construct(method: Any, options: Any) -> Any:
    """The unfitted estimator that `describe` described."""
    require(isinstance(method, str) and method in _METHODS, f"there is no method '{method}'")
    require(isinstance(options, dict), "'options' should be an object")
    model = _METHODS[method]()
    unknown = options.keys() - model.get_params(deep=False).keys()
    require(not unknown, f"method '{method}' has no option '{min(unknown, default='')}'")
    model.set_params(**options)
    if isinstance(inner := options.get("regressor"), dict):
        model.regressor = construct(inner.get("method"), inner.get("options"))
    model.check_options()
    return model


def _plain(option: Any) -> Any:
    if callable(option) or isinstance(option, np.random.RandomState):
        return None
    if isinstance(option, np.generic | np.ndarray):
        return option.tolist()
    if isinstance(option, Mapping):
        return {str(name): _plain(value) for name, value in option.items()}
    if np.iterable(option) and not isinstance(option, str):
        return [_plain(item) for item in option]
    return option
