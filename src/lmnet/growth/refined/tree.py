"""Growing one refined tree on a table of rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lmnet.estimation.data import Problem
from lmnet.estimation.estimate import Effort, Estimate
from lmnet.estimation.objective.all_rows import stepped_on_all_rows
from lmnet.estimation.objective.static import Sample, StaticObjective
from lmnet.estimation.posterior import Posterior
from lmnet.estimation.structure.devices import HOST, Host
from lmnet.estimation.structure.predictive import TreePosterior
from lmnet.estimation.structure.tree import TreeStructure
from lmnet.estimation.structure.whitening import Whitening
from lmnet.growth.hilomot.smoothness import Adjustment
from lmnet.growth.refined.ripples import roughness
from lmnet.growth.refined.splits import split_leaves
from lmnet.model.arrays import Floats, require
from lmnet.model.limits import MAX_JOINT_PARAMETERS
from lmnet.runtime.progress import Progress
from lmnet.selection.scores import Step, leave_one_out, realistic
from lmnet.selection.search import Patience, Sizes
from lmnet.selection.sizes import Criterion, History, choose_size

# Unless the user asks for more, a tree stops at this many parameters for one output, or this many
# local models: past that, time grows much faster than accuracy.
_PARAMETERS, _MODELS = 1400, 100
_GROWTH_ROWS = 50_000
_HELD_ROWS = 200_000  # the chosen tree is refined on these. More rows get a few last steps.
ROUND = Effort(cycles=4, settled=0.03, quasi_newton_steps=30, tolerance=1e-4)
_REFIT_CYCLES = 6
_PATIENCE = Patience(n_models=3, share=0.7, margin=0.002)
_RIPPLE_PATIENCE = 30  # local models
_LUCK = 3.0  # rows' worth of squared error, and half a row for each term
# At this locality, gates are sharpened to an activation of one half; at 0.3 that makes 0.95.
_HALF_LOCAL = 0.015

StaticEstimate = Estimate[StaticObjective]


@dataclass(frozen=True)
class RefinedStep(Step):
    """A refined tree, with what is needed to go on from it and to say how certain it is."""

    estimate: StaticEstimate
    posterior: Posterior
    leverage: Floats  # (outputs, the first rows)

    @classmethod
    def of(cls, estimate: StaticEstimate) -> "RefinedStep":
        objective = estimate.objective
        posterior, leverage = objective.posterior(estimate.parameters)
        leverage = realistic(leverage)
        return cls(
            *objective.structure.unwhitened(estimate.parameters),
            objective.errors**2 @ objective.sample.data.weights / objective.n_rows,
            posterior.n_effective / len(leverage),
            leave_one_out(objective, posterior.n_effective, leverage),
            estimate,
            posterior,
            leverage,
        )

    def outputs(self, X: Floats) -> Floats:
        """Standardised, (outputs, rows)."""
        network = self.estimate.objective.structure.network(self.estimate.parameters)
        return network.outputs.scaling.apply(network.predict(X))

    @property
    def tree_posterior(self) -> TreePosterior:
        objective = self.estimate.objective
        return TreePosterior(objective.structure, self.posterior, objective.noise)


@dataclass(frozen=True)
class TreeOptions:
    """As in `LMNRegressor`."""

    n_models: int | None
    max_models: int | None
    locality: float
    robust: bool
    device: Host
    seeks_ripples: bool  # where there are no radial units to catch them

    def sizes(self, problem: Problem) -> Sizes:
        per_model = problem.features.basis.n_terms + 1 + len(problem.features.premise)
        affordable = int(MAX_JOINT_PARAMETERS // (per_model * math.sqrt(len(problem.outputs))))
        message = f"with these inputs and outputs, the limit is {affordable} local models"
        require((self.n_models or 1) <= max(affordable, 1), message)
        usual = min(max(_PARAMETERS // per_model, 3), _MODELS)
        return Sizes(self.n_models, max(min(self.max_models or usual, affordable), 1))


def grow_tree(
    problem: Problem, options: TreeOptions, seed: int, progress: Progress
) -> tuple[RefinedStep, History]:
    """The tree of the best size, grown on a sample of the rows."""
    rng, sizes = np.random.default_rng(seed), options.sizes(problem)
    effort, search = ROUND._replace(halted=progress.halted), problem.for_search(_GROWTH_ROWS)
    data = search.standardised(search.rows).rounded()
    is_linear = getattr(problem.features.basis, "degree", 0) == 1
    whitening = Whitening.of_thin_directions(data, is_linear)
    structure = TreeStructure.root(problem.features, problem.outputs, whitening)
    sample = Sample(whitening.apply(data), options.locality, options.robust, options.device, seed)
    min_rows = 0.0 if sizes.exact else data.n_terms if options.locality else 1.0
    # Among few rows a larger network often scores better by luck.
    margin = _PATIENCE.margin + (_LUCK + data.n_terms / 2) / data.weights.sum()

    def steps(objective: StaticObjective) -> Iterator[RefinedStep]:
        # The first plane is cheap, and must be right whatever the time limit.
        root = Estimate(objective, structure.prior.mean, damping=0.0)
        estimate: StaticEstimate | None = root.refined(ROUND._replace(cycles=6, settled=0.0))
        while estimate:
            yield RefinedStep.of(estimate)
            split = split_leaves(estimate, sizes.limit, min_rows, effort, rng)
            estimate = split and split.refined(effort)

    def best_size(objective: StaticObjective, patience: int) -> tuple[History, RefinedStep]:
        waiting = _PATIENCE._replace(n_models=patience, margin=margin)
        criterion = Criterion(waiting, "the estimated error on new rows", "score", is_log_mse=True)
        return choose_size(steps(objective), problem, sizes, criterion, progress)

    objective = StaticObjective.of(structure, sample)
    history, best = best_size(objective, _PATIENCE.n_models)
    rough = roughness(sample.data, best.estimate.objective.errors)
    may_seek = options.seeks_ripples and not problem.far_rows and not problem.size_limit
    if may_seek and np.isfinite(rough).any() and not progress.halted():
        other_history, other = best_size(replace(objective, roughness=rough), _RIPPLE_PATIENCE)
        if other.score < best.score - margin:
            history, best = other_history, other
    return best, history


def refitted(
    step: RefinedStep, problem: Problem, options: TreeOptions, progress: Progress
) -> RefinedStep:
    """The tree, refined on as many of a problem's rows as one machine holds."""
    estimate, held = step.estimate, problem.for_search(_held_rows(problem, options))
    structure, sample = estimate.objective.structure, estimate.objective.sample
    if progress.halted() and step.n_models > 1:
        return step
    if len(held.rows.X) == len(sample.data):  # a tree that its size limits still gains from cycles
        effort = ROUND._replace(cycles=2 * _REFIT_CYCLES, halted=progress.halted)
        objective = replace(estimate.objective, roughness=np.inf)
        polished = RefinedStep.of(replace(estimate, objective=objective).refined(effort))
        return polished if polished.score < step.score else step
    sample = replace(sample, data=structure.whitening.apply(held.standardised(held.rows).rounded()))
    objective = StaticObjective.of(structure, sample)
    objective = objective.measured(estimate.parameters, estimate.n_effective)
    effort = ROUND._replace(cycles=_REFIT_CYCLES, halted=progress.halted)
    return RefinedStep.of(replace(estimate, objective=objective).refined(effort))


def finished(
    step: RefinedStep, problem: Problem, options: TreeOptions, progress: Progress
) -> RefinedStep:
    """The tree after the steps that need all rows, wherever they are."""
    estimate, effort, n_held = step.estimate, ROUND._replace(halted=progress.halted), 0
    if options.locality:
        # A gate between two models that agree costs nothing, however soft it is. So the gates are
        # sharpened, in up to four doublings, and then held.
        structure = estimate.objective.structure
        adjustment = Adjustment(options.locality / (options.locality + _HALF_LOCAL), "softest")
        partition = adjustment.settle(structure.unwhitened(estimate.parameters)[0], problem, 0, 4)
        parameters = structure.with_gates(estimate.parameters, partition)
        n_held = partition.gates.size
        sharpened = replace(estimate, parameters=parameters, damping=0.0)
        estimate = sharpened.stepped(effort, n_held=n_held)
    has_more = problem.remote or len(problem.rows.X) > _held_rows(problem, options)
    if has_more and not progress.halted():
        brief = effort._replace(quasi_newton_steps=8)
        estimate = stepped_on_all_rows(estimate, problem, brief, n_held)
    return step if estimate is step.estimate else RefinedStep.of(estimate)


def _held_rows(problem: Problem, options: TreeOptions) -> int:
    """A GPU has room for all."""
    return _HELD_ROWS if options.device is HOST else len(problem.rows.X)
