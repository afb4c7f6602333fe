"""The regressors by the names that files and the command use."""

from lmnet.regressors.base import NetworkRegressor
from lmnet.regressors.cluster import ClusterRegressor
from lmnet.regressors.fractal import FractalRegressor
from lmnet.regressors.hilomot import HilomotRegressor
from lmnet.regressors.lattice import LatticeRegressor
from lmnet.regressors.lmn import LMNRegressor
from lmnet.regressors.lolimot import LolimotRegressor

REGRESSORS: dict[str, type[NetworkRegressor]] = {
    "auto": LMNRegressor,
    "hilomot": HilomotRegressor,
    "lolimot": LolimotRegressor,
    "cluster": ClusterRegressor,
    "fractal": FractalRegressor,
    "lattice": LatticeRegressor,
}
