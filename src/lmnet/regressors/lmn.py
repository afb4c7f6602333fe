"""The default model: an oblique tree, refined for accuracy."""

from dataclasses import KW_ONLY, dataclass, replace

import msgspec.structs
import numpy as np

from lmnet.arguments.options import OPTIONS
from lmnet.estimation.data import Problem
from lmnet.estimation.linear.local_models import member_of
from lmnet.estimation.linear.online import blank_correction
from lmnet.estimation.robust import rescaled, without_wild_inputs
from lmnet.estimation.structure.devices import device_named
from lmnet.estimation.structure.predictive import TreePosterior
from lmnet.growth.refined.committee import grow_committee
from lmnet.growth.refined.tree import TreeOptions
from lmnet.model.network import BareNetwork
from lmnet.regressors.base import NetworkRegressor
from lmnet.runtime.progress import Progress
from lmnet.runtime.threads import thread_count
from lmnet.selection.sizes import History
from lmnet.selection.warps import choose_warp
from lmnet.trust.band_calibration import Fit


@dataclass(repr=False, eq=False)
class LMNRegressor(NetworkRegressor):
    """A tree whose gates and local models are fitted together. There is nothing to tune: size,
    regularisation and the weight of each input are learned from the training rows.

    Parameters
    ----------
    n_models : int, optional
        The exact number of local models in each member. By default it is chosen.
    max_models : int, optional
        The most that may be chosen. By default 100, or fewer where there are many inputs.
    n_members : int
        Average this many networks, grown with different random draws.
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
    degree, basis, premise, consequent, random_state, n_jobs, verbose
        As in `HilomotRegressor`.
    """

    title = "Refined network"
    _advice = "fit with locality=0.3"
    _options = OPTIONS | {"max_models": OPTIONS["max_models"].or_none()}

    n_models: int | None = None
    _: KW_ONLY
    max_models: int | None = None
    n_members: int = 1
    locality: float = 0.0
    time_limit: float | None = None
    robust: bool = True
    warp: bool = True
    device: str = "cpu"

    def _fit(self, problem: Problem, progress: Progress) -> tuple[Fit, History]:
        if self.robust:
            problem = rescaled(problem)
        if self.warp and self.basis is None:  # a user's basis already says how inputs should enter
            problem = replace(
                problem,
                features=msgspec.structs.replace(problem.features, warp=choose_warp(problem)),
            )
        if self.robust:
            problem = without_wild_inputs(problem)
        seeds = self._rng().integers(2**31, size=self.n_members).tolist()
        options = TreeOptions(
            self.n_models,
            self.max_models,
            float(self.locality),
            bool(self.robust),
            device_named(self.device),
        )
        steps, history = grow_committee(
            problem, options, seeds, thread_count(self.n_jobs), progress
        )
        members = tuple(
            msgspec.structs.replace(
                member_of(step.partition, step.coefficients, problem), weight=1 / len(steps)
            )
            for step in steps
        )
        network = BareNetwork(problem.features, problem.outputs, members, blank_correction(problem))
        leverage = np.mean([step.leverage for step in steps], axis=0)
        first = steps[0].estimate.objective
        posterior = TreePosterior(first.structure, steps[0].posterior, first.noise)
        return Fit(problem, network, leverage, posterior=posterior), history
