"""Networks whose Gaussians come from clustering."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

from lmnet.estimation.data import Problem
from lmnet.estimation.linear.local_models import Estimation, Estimator
from lmnet.growth.cluster import Clustering, cluster
from lmnet.regressors.base import NetworkRegressor
from lmnet.runtime.progress import Progress
from lmnet.selection.scores import Step, estimated_step
from lmnet.selection.search import Patience, Sizes
from lmnet.selection.sizes import Criterion, History, choose_size
from lmnet.trust.band_calibration import Fit

_CLUSTER_ROWS = 3000  # or 30 for each cluster
_SCORE_ROWS = 50_000
_MORE = 1.4  # from one number of clusters that is tried to the next
_AICC = Criterion(Patience(n_models=4, share=0.9))


@dataclass(repr=False, eq=False)
class ClusterRegressor(NetworkRegressor):
    """Flat normalised Gaussians on clusters. They can rise again far from their centres, which
    `reactivation` finds.

    Parameters
    ----------
    clustering : "gustafson-kessel", "gath-geva" or "k-means"
        The first two give axis-oblique Gaussians, of equal and of free volume. The last gives
        round ones, as wide as the distances to their neighbours suggest.
    n_models, max_models, degree, basis, premise, consequent, estimation, ridge, smoothness
        As in `HilomotRegressor`, and so are `random_state`, `n_jobs` and `verbose`.
    """

    title = "Cluster network"

    n_models: int | None = None
    _: KW_ONLY
    clustering: Clustering = "gustafson-kessel"
    max_models: int = 60
    estimation: Estimation = "local"
    ridge: float = 0.0
    smoothness: float = 1.0

    def _fit(self, problem: Problem, progress: Progress) -> tuple[Fit, History]:
        estimator = Estimator(self._least_squares(problem), self.estimation)
        sizes = self._sizes(problem, self.n_models, self.max_models)
        sample = problem.for_search(_SCORE_ROWS)

        def step(count: int) -> Step:
            data = sample.sample(max(_CLUSTER_ROWS, 30 * count))
            partition = cluster(data, count, self.clustering, float(self.smoothness))
            return estimated_step(estimator, partition, sample)

        steps = map(step, _counts(sizes, sample))
        history, best = choose_size(steps, sample, sizes, _AICC, progress)
        return self._fitted(problem, *estimator(best.partition, problem)), history


def _counts(sizes: Sizes, problem: Problem) -> Iterator[int]:
    """The numbers of clusters to try, while each can have as many rows as terms."""
    count = sizes.exact or 1
    yield count
    n_terms, weight = problem.features.basis.n_terms, problem.rows.weights.sum()
    while count < sizes.limit and (count + 1) * n_terms <= weight:
        count = min(max(count + 1, round(count * _MORE)), sizes.limit)
        yield count
