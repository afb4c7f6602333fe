"""Regressors that grow one split at a time, and so can resume, shrink and regrow."""

import copy
import itertools
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lmnet.arguments.measurements import Measurements
from lmnet.arguments.options import check_options, whole
from lmnet.estimation.data import Data, Problem
from lmnet.estimation.linear.least_squares import LeastSquares
from lmnet.estimation.linear.local_models import Estimation, Estimator
from lmnet.growth.loop import BestOfWorst, Growing, grow
from lmnet.model.arrays import Floats, require
from lmnet.model.partitions.gates import GateTree
from lmnet.model.partitions.gaussians import Gaussians
from lmnet.regressors.base import NetworkRegressor
from lmnet.runtime.progress import Progress
from lmnet.runtime.threads import threads
from lmnet.selection.scores import Step, estimated_step
from lmnet.selection.search import Patience
from lmnet.selection.sizes import Criterion, History, choose_size
from lmnet.trust.band_calibration import Fit

Shape = TypeVar("Shape", GateTree, Gaussians)
Kept = dict[int, Floats]  # the coefficients of local models that stay as they are

# The structure is searched on at most this many rows. The estimates then use all of them.
_GROWTH_ROWS = 100_000
_AICC = Criterion(Patience(n_models=6, share=0.3))


@dataclass(repr=False, eq=False)
class GrownRegressor(NetworkRegressor, Generic[Shape]):
    n_models: int | None = None
    _: KW_ONLY
    max_models: int = 100
    estimation: Estimation = "local"
    ridge: float = 0.0
    smoothness: float = 1.0
    warm_start: bool = False

    @abstractmethod
    def _root(self, data: Data) -> Shape:
        """The partition with one local model."""

    @abstractmethod
    def _growing(
        self, data: Data, start: Shape, within: int, least_squares: LeastSquares
    ) -> Growing[Any]: ...

    def _settled(self, partition: Shape, problem: Problem, within: int) -> Shape:
        """The last word on a partition, before its local models are estimated."""
        return partition

    def at_size(
        self, n_models: int, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """A new model with the partition that this one had at a size in `history_`.

        Nothing is searched again; the local models are estimated from the rows given.
        """
        problem, given = self._problem_like_training(X, y, sample_weight)
        refusal = f"a model file holds only the chosen size; fit again with n_models={n_models}"
        require(self._partitions, refusal)
        held = f"{min(self._partitions)} to {max(self._partitions)} local models"
        require(n_models in self._partitions, f"the history holds {held}, not {n_models}")
        stopped = f"size {n_models} was taken from the history"
        history = History(self._past(), self._partitions, n_models, stopped)
        with threads(self.n_jobs):
            fit = self._estimated(history, problem)
            resized: Self = copy.copy(self).set_params(n_models=n_models)
            return resized._finish(fit, given, history)

    def regrow(
        self,
        models: Sequence[int],
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        n_models: int | None = None,
    ) -> Self:
        """A new model in which one subtree has been grown afresh from the rows given.

        The subtree is the smallest that holds the listed local models, which are numbered as
        in `rules()`. It gets `n_models` of its own, or as many as AICc chooses. All other gates,
        boxes and coefficients stay exactly as they are.
        """
        problem, given = self._problem_like_training(X, y, sample_weight)
        check_options({"n_models": n_models})
        listed = np.atleast_1d(models).tolist()
        require(listed, "models should list at least one local model")
        for model in listed:
            whole(0, self.n_models_ - 1).check("each of models", model)
        member: Any = self.network_.members[0]
        ancestor = member.partition.tree.common_ancestor(listed)
        first, end = member.partition.tree.spans[ancestor]
        start = member.partition.collapsed(ancestor)
        within = int(start.tree.leaves[first])
        total = n_models and start.n_models - 1 + n_models
        with threads(self.n_jobs), Progress(self.title, self.verbose) as progress:
            history = self._search(problem, start, within, total, progress)
            shift = history.chosen - self.n_models_
            kept = {i: member.coefficients[i] for i in range(first)}
            kept |= {i + shift: member.coefficients[i] for i in range(end, self.n_models_)}
            fit = self._estimated(history, problem, within, kept)
            regrown: Self = copy.copy(self)
            return regrown._finish(fit, given, history)

    def _continues(self) -> bool:
        return bool(self.warm_start) and self.__sklearn_is_fitted__()

    def _fit(self, problem: Problem, progress: Progress) -> tuple[Fit, History]:
        start = None
        if self._continues():
            start = self.network_.members[0].partition
            refusal = f"warm_start can only add to the {self.n_models_} local models"
            cure = "for fewer, use at_size or warm_start=False"
            require((self.n_models or self.max_models) >= self.n_models_, f"{refusal}; {cure}")
        history = self._search(problem, start, 0, self.n_models, progress)
        if start:
            history.table[:0] = [row for row in self._past() if row["n_models"] < start.n_models]
            history.partitions |= {n: p for n, p in self._partitions.items() if n < start.n_models}
        return self._estimated(history, problem), history

    def _past(self) -> Any:
        return self.history_.to_dict("records")

    def _search(
        self, problem: Problem, start: Any, within: int, n_models: int | None, progress: Progress
    ) -> History:
        sizes = self._sizes(problem, n_models, self.max_models)
        sample = problem.for_search(_GROWTH_ROWS)
        data, least_squares = sample.standardised(sample.rows), self._least_squares(problem)
        growing = self._growing(data, start or self._root(data), within, least_squares)
        steps = _steps(growing, data, exact=n_models is not None)
        if self.estimation != "local" and not n_models:  # a size is judged as it will be estimated
            estimator = Estimator(least_squares, self.estimation)
            steps = (estimated_step(estimator, step.partition, sample) for step in steps)
        return choose_size(steps, problem, sizes, _AICC, progress)[0]

    def _estimated(
        self, history: History, problem: Problem, within: int = 0, kept: Kept | None = None
    ) -> Fit:
        partition: Any = history.partitions[history.chosen]
        settled = self._settled(partition, problem, within)
        estimator = Estimator(self._least_squares(problem), self.estimation, kept=kept or {})
        return self._fitted(problem, *estimator(settled, problem))

    def _problem_like_training(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Problem, Measurements]:
        self._require_fitted()
        self.check_options()
        given = self._like_training(X, y, sample_weight)
        return Problem(given.rows, self.network_.features, self.network_.outputs), given


def _steps(growing: Growing[Any], data: Data, exact: bool) -> Iterator[Step]:
    """A model holds more rows than it has terms, unless an exact size needs thinner ones."""
    yield from grow(growing, BestOfWorst(growing, min_rows=data.n_terms + 1))
    if exact:
        thinner = grow(growing, BestOfWorst(growing, min_rows=data.weights.min()))
        yield from itertools.islice(thinner, 1, None)
