"""The default model: refined oblique trees, with radial units."""

from dataclasses import KW_ONLY, dataclass, replace

import numpy as np
from msgspec import structs

from lmnet.arguments.options import OPTIONS
from lmnet.estimation.data import Problem
from lmnet.estimation.linear.local_models import member_of
from lmnet.estimation.linear.online import blank_correction
from lmnet.estimation.robust import rescaled, without_wild_inputs
from lmnet.estimation.structure.devices import device_named
from lmnet.growth.refined.committee import grow_committee
from lmnet.growth.refined.tree import TreeOptions
from lmnet.growth.stack.stacker import Stacker
from lmnet.model.network import BareNetwork
from lmnet.regressors.base import NetworkRegressor
from lmnet.regressors.stacked import fit_stacked
from lmnet.runtime.progress import Progress
from lmnet.runtime.threads import thread_count
from lmnet.selection.sizes import History
from lmnet.selection.splitter import N_FOLDS, Folds, affordable_folds
from lmnet.selection.warps import choose_warp
from lmnet.trust.band_calibration import Fit

# On more rows trees get large enough to depend on their seed, so each fold has two while they are
# cheap.
_FEW_ROWS = 500


@dataclass(repr=False, eq=False)
class LMNRegressor(NetworkRegressor):
    """Trees whose gates and local models are fitted together, stacked with radial units. There is
    nothing to tune: sizes, degree, regularisation and each input's weight come from the rows.

    With `n_models`, `max_models`, `locality` or `n_members=1` there are no radial units, and the
    result is one small network, or a plain committee.

    Parameters
    ----------
    n_models : int, optional
        The exact number of local models in each member. By default it is chosen.
    max_models : int, optional
        The most that may be chosen. By default 100, or fewer where there are many inputs.
    n_members : int, optional
        The number of trees to average. By default up to ten in a stack, by the number of rows.
    degree : int, optional
        Of the local polynomials. By default a stack chooses 1 or 2, and other networks take 1.
    locality : float
        The weight of each local model's own error beside that of the blend. At 0 only the blend
        means anything. From about 0.3 the local models can be read as local slopes.
    time_limit : float, optional
        Seconds after which the fit ends with the best model so far.
    robust : bool
        Give little weight to isolated gross errors.
    warp : bool
        Let a skewed input enter through a log-like function, where that fits better.
    device : "cpu" or "cuda"
        Where to refine. A GPU needs PyTorch or CuPy. The fitted model does not need it.
    basis, premise, consequent, random_state, n_jobs, verbose
        As in `HilomotRegressor`.
    """

    title = "Refined network"
    _advice = "fit with locality=0.3"
    _options = OPTIONS | {
        name: OPTIONS[name].or_none() for name in ("max_models", "n_members", "degree")
    }

    n_models: int | None = None
    _: KW_ONLY
    max_models: int | None = None
    n_members: int | None = None
    degree: int | None = None  # type: ignore[assignment]
    locality: float = 0.0
    time_limit: float | None = None
    robust: bool = True
    warp: bool = True
    device: str = "cpu"

    @property
    def _is_stacked(self) -> bool:
        return not (self.n_models or self.max_models or self.locality or self.n_members == 1)

    def _fit_with_hold_outs(
        self, problem: Problem, folds: Folds, progress: Progress
    ) -> tuple[Fit, History]:
        if not self._is_stacked or folds.n_groups < 2:
            return super()._fit_with_hold_outs(problem, folds, progress)
        n_folds = max(affordable_folds(len(folds.group)), 1 if folds.are_single else 3)
        is_doubled = n_folds == N_FOLDS and len(folds.group) > _FEW_ROWS
        seeds = self._seeds(self.n_members or n_folds * (1 + is_doubled))
        chooses_degree = self.degree is None and self.basis is None and n_folds == N_FOLDS
        n_threads = thread_count(self.n_jobs)
        stacker = Stacker(self._tree_options(), folds, seeds, chooses_degree, n_threads)
        return fit_stacked(self._prepared(problem), stacker, progress)

    def _fit(self, problem: Problem, progress: Progress) -> tuple[Fit, History]:
        problem, seeds = self._prepared(problem), self._seeds(self.n_members or 1)
        n_threads = thread_count(self.n_jobs)
        steps, history = grow_committee(problem, self._tree_options(), seeds, n_threads, progress)
        members = (member_of(step.partition, step.coefficients, problem) for step in steps)
        weighted = tuple(structs.replace(member, weight=1 / len(steps)) for member in members)
        correction = blank_correction(problem)
        network = BareNetwork(problem.features, problem.outputs, weighted, correction)
        leverage = np.mean([step.leverage for step in steps], axis=0)
        return Fit(problem, network, leverage, posterior=steps[0].tree_posterior), history

    def _prepared(self, problem: Problem) -> Problem:
        """With its warps, and scaled as if its gross errors were not there."""
        if self.robust:
            problem = rescaled(problem)
        if self.warp and self.basis is None:  # a user's basis already says how inputs should enter
            features = structs.replace(problem.features, warp=choose_warp(problem))
            problem = replace(problem, features=features)
        return without_wild_inputs(problem) if self.robust else problem

    def _seeds(self, count: int) -> list[int]:
        return self._rng().integers(2**31, size=count).tolist()

    def _tree_options(self) -> TreeOptions:
        sizes = self.n_models, self.max_models
        locality, robust = float(self.locality), bool(self.robust)
        device = device_named(self.device)
        return TreeOptions(*sizes, locality, robust, device, seeks_ripples=not self._is_stacked)
