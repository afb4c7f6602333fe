"""Local model networks: smooth blends of a few local linear models.

Names are imported on first use, so that `import lmnet` and `lmnet --help` are quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from lmnet.version import __version__ as __version__

if TYPE_CHECKING:
    from lmnet import export, plot
    from lmnet.active.excitation import next_input
    from lmnet.active.learner import ActiveLearner
    from lmnet.active.plans import aprbs, multisine, space_filling
    from lmnet.dynamic.fitted import RangeWarning
    from lmnet.dynamic.models import NARXModel, StateSpaceModel, identify
    from lmnet.io.model_file import load, save
    from lmnet.io.tables import read_table
    from lmnet.regressors.cluster import ClusterRegressor
    from lmnet.regressors.fractal import FractalRegressor
    from lmnet.regressors.hilomot import HilomotRegressor
    from lmnet.regressors.lattice import LatticeRegressor
    from lmnet.regressors.lmn import LMNRegressor
    from lmnet.regressors.lolimot import LolimotRegressor
    from lmnet.report.page import write_report

__all__ = [
    "ActiveLearner",
    "ClusterRegressor",
    "FractalRegressor",
    "HilomotRegressor",
    "LMNRegressor",
    "LatticeRegressor",
    "LolimotRegressor",
    "NARXModel",
    "RangeWarning",
    "StateSpaceModel",
    "aprbs",
    "export",
    "identify",
    "load",
    "multisine",
    "next_input",
    "plot",
    "read_table",
    "save",
    "space_filling",
    "write_report",
]

_HOMES = {
    "write_report": "report.page",
    "ActiveLearner": "active.learner",
    "aprbs": "active.plans",
    "multisine": "active.plans",
    "space_filling": "active.plans",
    "next_input": "active.excitation",
    "HilomotRegressor": "regressors.hilomot",
    "LMNRegressor": "regressors.lmn",
    "LolimotRegressor": "regressors.lolimot",
    "ClusterRegressor": "regressors.cluster",
    "FractalRegressor": "regressors.fractal",
    "LatticeRegressor": "regressors.lattice",
    "NARXModel": "dynamic.models",
    "StateSpaceModel": "dynamic.models",
    "identify": "dynamic.models",
    "RangeWarning": "dynamic.fitted",
    "load": "io.model_file",
    "read_table": "io.tables",
    "save": "io.model_file",
}


def __getattr__(name: str) -> Any:
    if name in ("export", "plot"):
        return importlib.import_module(f"lmnet.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'lmnet' has no attribute '{name}'")
    return getattr(importlib.import_module(f"lmnet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
