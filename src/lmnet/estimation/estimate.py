"""The evidence procedure: steps on the parameters alternate with updates of prior and noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from lmnet.estimation.objective.base import Objective
from lmnet.estimation.posterior import Posterior
from lmnet.estimation.refiner import Refiner
from lmnet.model.arrays import Floats

AnyObjective = TypeVar("AnyObjective", bound=Objective)
_CHAOS = 1e60  # a curvature that only a chaotic simulation reaches


class Effort(NamedTuple):
    """How long to refine. Gains are shares of the objective's usual cost."""

    cycles: int  # at most
    settled: float  # two cycles in a row that gain less are the last
    quasi_newton_steps: int  # in a cycle, at most
    tolerance: float  # a quasi-Newton step that gains less is the last of its cycle
    halted: Callable[[], object] = bool  # says when to stop at once


@dataclass(frozen=True)
class Estimate(Generic[AnyObjective]):
    """Parameters, and the objective as it was measured at them."""

    objective: AnyObjective
    parameters: Floats
    damping: float = 1.0
    n_effective: float = 0.0  # parameters, as last counted
    gain: float = np.inf  # of the step that led here

    @classmethod
    def at(cls, objective: AnyObjective, parameters: Floats, n_effective: float = 0.0) -> Self:
        return cls(objective.measured(parameters, n_effective), parameters, 1.0, n_effective)

    @property
    def network_parameters(self) -> Floats:
        """Those of the objective's structure."""
        return self.parameters[-len(self.objective.structure.prior) :]

    def refined(self, effort: Effort) -> Self:
        """After cycles of a prior update and a step, until they gain little."""
        estimate, last_gain = self, np.inf
        for cycle in range(effort.cycles):
            estimate = estimate.stepped(effort, learns_prior=cycle > 0)
            if max(estimate.gain, last_gain) < effort.settled or effort.halted():
                break
            last_gain = estimate.gain
        return estimate

    def stepped(self, effort: Effort, learns_prior: bool = False, n_held: int = 0) -> Self:
        """After one step of the refiner, which leaves the last `n_held` parameters alone."""
        objective, n_effective = self.objective, self.n_effective
        with np.errstate(all="ignore"):
            curvature = objective.curvature(self.parameters)
        if not curvature.diagonal().max() < _CHAOS:
            return replace(self, gain=0.0)
        if learns_prior:
            posterior = Posterior.of(self.parameters, objective.prior, curvature)
            parameters, n_effective = self.network_parameters, posterior.n_effective
            determined = posterior.determined[-len(parameters) :]
            structure = objective.structure.updated(parameters, determined)
            objective = objective.with_structure(structure)
        prior = objective.prior.holding_last(n_held)
        tolerance = effort.tolerance * objective.usual_cost
        refiner = Refiner(objective, prior, tolerance, effort.quasi_newton_steps, effort.halted)
        parameters, gain, damping = refiner.step(self.parameters, curvature, self.damping)
        measured = objective.measured(parameters, n_effective)
        return type(self)(measured, parameters, damping, n_effective, gain / objective.usual_cost)
