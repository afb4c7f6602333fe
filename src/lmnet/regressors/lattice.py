"""The fractal paper's regular net."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from lmnet.estimation.data import Problem
from lmnet.estimation.linear.local_models import Estimation, Estimator
from lmnet.growth.lattice import finer_lattices, lay_lattice
from lmnet.model.partitions.lattice import Layout
from lmnet.regressors.base import NetworkRegressor
from lmnet.runtime.progress import Progress
from lmnet.selection.scores import estimated_step
from lmnet.selection.search import Patience, Sizes
from lmnet.selection.sizes import Criterion, History, choose_size
from lmnet.trust.band_calibration import Fit

_SEARCH_ROWS = 100_000
_AICC = Criterion(Patience(n_models=10, share=2.0))


@dataclass(repr=False, eq=False)
class LatticeRegressor(NetworkRegressor):
    """Regular cos² units, recalled by address: the time of a prediction does not depend on how
    many there are. It suits up to about four premise inputs.

    Parameters
    ----------
    resolution : int, optional
        Units along each premise input. By default AICc or validation rows choose it.
    layout : "grid" or "offset"
        The offset layout shifts alternate rows by half a spacing.
    degree, basis, premise, consequent, estimation, ridge, random_state, n_jobs, verbose
        As in `HilomotRegressor`.
    """

    title = "Lattice"

    resolution: int | None = None
    _: KW_ONLY
    layout: Layout = "grid"
    estimation: Estimation = "local"
    ridge: float = 0.0

    @property
    def resolution_(self) -> int:
        """The units along each premise input that varies."""
        self._require_fitted()
        return _resolution(self.network_.members[0].partition)

    def _fit(self, problem: Problem, progress: Progress) -> tuple[Fit, History]:
        estimator = Estimator(self._least_squares(problem), self.estimation)
        sample = problem.for_search(_SEARCH_ROWS)
        if self.resolution:
            lattice = lay_lattice(problem, int(self.resolution), self.layout)
            lattices = iter([lattice])
        else:
            lattices = finer_lattices(sample, self.layout)
        steps = (estimated_step(estimator, lattice, sample) for lattice in lattices)
        history, best = choose_size(steps, sample, Sizes(None, 2**62), _AICC, progress)
        if not self.resolution:
            lattice = lay_lattice(problem, _resolution(best.partition), self.layout)
        if history.stopped == History.stopped:
            too_fine = "a finer lattice would have too many cells"
            history.stopped = "the resolution was given" if self.resolution else too_fine
        return self._fitted(problem, *estimator(lattice, problem)), history


def _resolution(lattice: Any) -> int:
    return int(lattice.counts.max())
