"""Fitting one form with one fold held out. Each call holds all it needs, so it runs anywhere."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lmnet.dynamic.data.runs import Runs
from lmnet.dynamic.identification.candidates import CandidateForm
from lmnet.dynamic.identification.simulator import simulator_of
from lmnet.dynamic.identification.validation import WINDOW, drift, held_out_errors
from lmnet.dynamic.objective.simulation_error import LoopEstimate
from lmnet.dynamic.objective.task import Task
from lmnet.dynamic.starts.linear import has_rows
from lmnet.dynamic.states import initial_state
from lmnet.estimation.estimate import Effort, Estimate
from lmnet.growth.refined.splits import split_leaves
from lmnet.model.arrays import Flags, Floats
from lmnet.runtime.progress import Progress
from lmnet.selection.search import Sizes

ROUND = Effort(cycles=40, settled=0.01, quasi_newton_steps=8, tolerance=5e-4)
_LEAST_CYCLES = 5
_LEAST_ROWS = 10  # of a local model


class FoldFit(NamedTuple):
    estimate: LoopEstimate
    n_models: int
    errors: Floats  # (held-out rows, outputs)
    drift: Floats  # (outputs,)


@dataclass(frozen=True)
class Fitter:
    """`budget` is the number of multiplications that one refinement may spend on JᵀJ. Work is
    counted, not timed, so that the result does not depend on the machine."""

    sizes: Sizes
    seed: int
    budget: float
    progress: Progress
    effort: Effort = ROUND

    def first(self, candidate: CandidateForm, task: Task, is_needed: bool) -> FoldFit | None:
        """None if the rows are too few, or if time is up and the search can do without it."""
        if (self.progress.halted() and not is_needed) or not has_rows(task):
            return None
        return self._validated(self.started(candidate, task))

    def larger(self, fit: FoldFit, fold: int) -> FoldFit | None:
        """After one more round of splits; None if it cannot grow."""
        estimate, rng = fit.estimate, np.random.default_rng([self.seed, fold, fit.n_models])
        if self.progress.halted() or not np.isfinite(estimate.objective(estimate.parameters)[0]):
            return None
        least_rows = 0 if self.sizes.exact else _LEAST_ROWS
        split = split_leaves(estimate, self.sizes.limit, least_rows, self._effort, rng)
        return self._validated(self._refined(split)) if split else None

    def again(self, candidate: CandidateForm, fit: FoldFit, runs: Runs, trained: Flags) -> FoldFit:
        """The same network, fitted to other rows."""
        return self._validated(self.moved(candidate, fit, runs, trained))

    def started(self, candidate: CandidateForm, task: Task) -> LoopEstimate:
        estimate = candidate.start(task, self._effort)
        return self._refined(estimate) if candidate.refines else estimate

    def moved(
        self, candidate: CandidateForm, fit: FoldFit, runs: Runs, trained: Flags
    ) -> LoopEstimate:
        """A fit, refined on the `trained` rows of some runs."""
        old = fit.estimate
        task, parameters = replace(old.objective.task, runs=runs, trained=trained), old.parameters
        if not candidate.refines and fit.n_models == 1:
            return self.started(candidate, task)
        if not np.array_equal(runs.bounds, old.objective.task.runs.bounds):
            simulator, (guess, scale) = simulator_of(old), task.initial_states
            pieces = ((runs.u[a:b], runs.y[a:b][:WINDOW]) for a, b in pairwise(runs.bounds))
            offsets = [initial_state(simulator, u, y0) for u, y0 in pieces] - guess
            parameters = np.append(offsets[:, : len(scale)] / scale, old.network_parameters)
        new = Estimate.at(replace(old.objective, task=task), parameters)
        return self._refined(replace(new, damping=old.damping)) if candidate.refines else new

    @property
    def _effort(self) -> Effort:
        return self.effort._replace(halted=self.progress.halted)

    def _refined(self, estimate: LoopEstimate) -> LoopEstimate:
        cycle = estimate.objective.errors.size * len(estimate.network_parameters) ** 2
        cycles = int(np.clip(self.budget / cycle, _LEAST_CYCLES, self.effort.cycles))
        return estimate.refined(self._effort._replace(cycles=cycles))

    def _validated(self, estimate: LoopEstimate) -> FoldFit:
        objective = estimate.objective
        n_models = objective.structure.network(estimate.network_parameters).n_models
        self.progress.update(f"{objective.task.form.describe()}, size {n_models}")
        return FoldFit(estimate, n_models, held_out_errors(estimate), drift(estimate))
