from . import export as export
from . import plot as plot
from .active.excitation import next_input as next_input
from .active.learner import ActiveLearner as ActiveLearner
from .active.plans import aprbs as aprbs
from .active.plans import multisine as multisine
from .active.plans import space_filling as space_filling
from .dynamic.fitted import RangeWarning as RangeWarning
from .dynamic.models import NARXModel as NARXModel
from .dynamic.models import StateSpaceModel as StateSpaceModel
from .dynamic.models import identify as identify
from .io.model_file import load as load
from .io.model_file import save as save
from .io.tables import read_table as read_table
from .regressors.cluster import ClusterRegressor as ClusterRegressor
from .regressors.comparison import compare as compare
from .regressors.fractal import FractalRegressor as FractalRegressor
from .regressors.hilomot import HilomotRegressor as HilomotRegressor
from .regressors.lattice import LatticeRegressor as LatticeRegressor
from .regressors.lmn import LMNRegressor as LMNRegressor
from .regressors.lolimot import LolimotRegressor as LolimotRegressor
from .report.page import write_report as write_report

__version__: str
