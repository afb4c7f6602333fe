"""Refined networks, alone or averaged."""

import dataclasses
import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lmnet.estimation.data import Data, Problem
from lmnet.estimation.devices import HOST
from lmnet.estimation.linear.local_models import member_of
from lmnet.estimation.linear.online import blank_correction
from lmnet.estimation.posterior import Estimate
from lmnet.estimation.static_objective import residual_of
from lmnet.estimation.whitening import Stretch
from lmnet.growth.hilomot.smoothness import Adjustment
from lmnet.growth.loop import BestShare, grow
from lmnet.growth.refined.ripples import roughness
from lmnet.growth.refined.tree import Aims, RefinedStep, RefinedTree
from lmnet.model.arrays import Floats, require
from lmnet.model.limits import MAX_JOINT_PARAMETERS
from lmnet.model.member import Member
from lmnet.model.network import BareNetwork
from lmnet.model.partitions.gates import GateTree
from lmnet.runtime.progress import Progress
from lmnet.runtime.threads import run_jobs
from lmnet.selection.sizes import History, Judge, Sizes, choose_size
from lmnet.trust.band import Fit

# Unless the user asks for more, a network stops at this many parameters for one output, or this
# many local models: past that, time grows much faster than accuracy.
_PARAMETERS = 1400
_MODELS = 100
_GROWTH_ROWS = 50_000
_POLISH_ROWS = 200_000  # more rows get a few last steps, a chunk at a time
_GROWTH = 0.4  # the share of leaves that split in a round
# At this locality, gates are sharpened to an activation of one half; at 0.3 that makes 0.95.
_HALF_LOCAL = 0.015
_SHARPENINGS = 4  # each about doubles a gate's steepness
_LUCK = 3.0  # rows' worth of squared error, and half a row for each term
_JUDGE = Judge("score", "the estimated error on new rows", patience=3, share=0.7, margin=0.002)
_BOLD_PATIENCE = 30  # local models, in a second attempt after a stall
_WILD = 1.5  # a member whose estimated RMSE exceeds the median's by this factor counts less


Grown = tuple[RefinedStep, History, Stretch, np.random.Generator]


class Candidate(NamedTuple):
    member: Member
    step: RefinedStep
    history: History


@dataclass(frozen=True)
class Recipe:
    n_models: int | None
    max_models: int | None
    aims: Aims

    def fit(
        self, problem: Problem, seeds: list[int], n_jobs: int, progress: Progress
    ) -> tuple[Fit, History]:
        """One network for each seed. The history is that of the first."""
        sample = dataclasses.replace(problem, remote=None)
        with progress.halting_on_error():
            grown = run_jobs(
                partial(self._turn, sample, seeds, min(n_jobs, len(seeds)), progress),
                range(len(seeds)),
                n_jobs,
            )
        candidates = [self._finished(problem, *own, progress) for own in grown if own]
        weights = _weights(np.array([candidate.step.score for candidate in candidates]))
        members = tuple(
            replace(c.member, weight=float(w)) for c, w in zip(candidates, weights, strict=True)
        )
        leverage = np.average([c.step.leverage for c in candidates], axis=0, weights=weights)
        history = candidates[0].history
        history.stopped = progress.halted() or history.stopped
        return Fit(
            problem,
            BareNetwork(problem.features, problem.outputs, members, blank_correction(problem)),
            leverage,
        ), history

    def _held_rows(self, problem: Problem) -> int:
        """A GPU has room for all."""
        return _POLISH_ROWS if self.aims.device is HOST else len(problem.rows.X)

    def _sizes(self, problem: Problem) -> Sizes:
        per_model = problem.features.basis.n_terms + 1 + len(problem.features.premise)
        affordable = MAX_JOINT_PARAMETERS // (per_model * math.sqrt(len(problem.outputs)))
        require(
            (self.n_models or 1) <= max(affordable, 1),
            f"with these inputs and outputs, the limit is {affordable:.0f} local models",
        )
        usual = min(max(_PARAMETERS // per_model, 3), _MODELS)
        return Sizes(self.n_models, max(int(min(self.max_models or usual, affordable)), 1))

    def _turn(
        self, problem: Problem, seeds: list[int], workers: int, progress: Progress, number: int
    ) -> Grown | None:
        """One member, in its share of the time."""
        if number and progress.halted():
            return None
        if len(seeds) > 1:
            turns = math.ceil(len(seeds) / workers) - number // workers
            progress = progress.part(f"member {number + 1} of {len(seeds)}", turns)
        return self._grown(problem, np.random.default_rng(seeds[number]), progress)

    def _grown(self, problem: Problem, rng: np.random.Generator, progress: Progress) -> Grown:
        sizes, data = self._sizes(problem), _rounded(problem, _GROWTH_ROWS)
        stretch = Stretch.of(data, getattr(problem.features.basis, "degree", 0) == 1)
        data = stretch.apply(data)
        start = Estimate.initial(data.n_outputs, data.n_terms, len(data.z))
        # Among few rows a larger network often scores better by luck.
        judge = _JUDGE._replace(
            margin=_JUDGE.margin + (_LUCK + data.n_terms / 2) / data.weights.sum()
        )
        min_rows = 0.0 if sizes.exact else data.n_terms if self.aims.locality else 1.0

        def grown(judge: Judge, rough: Floats | float) -> tuple[History, RefinedStep]:
            tree = RefinedTree(data, start, self.aims, rng, progress.halted, rough)
            steps = grow(tree, BestShare(tree, _GROWTH, sizes.limit, min_rows))
            return choose_size(map(stretch.undo, steps), problem, sizes, judge, progress)

        history, best = grown(judge, np.inf)
        rough = roughness(data, residual_of(best.estimate.layout, best.estimate.parameters, data))
        if rough is not None and not progress.halted():
            second = grown(judge._replace(patience=_BOLD_PATIENCE), rough)
            if second[1].score < best.score - judge.margin:
                history, best = second
        is_sampled = len(data) < len(problem.rows.X)
        data = stretch.apply(_rounded(problem, self._held_rows(problem))) if is_sampled else data
        tree = RefinedTree(data, best.estimate, self.aims, rng, progress.halted)
        if not progress.halted():
            polished = stretch.undo(tree.polished())
            best = polished if is_sampled or polished.score < best.score else best
        return best, history, stretch, rng

    def _finished(
        self,
        problem: Problem,
        best: RefinedStep,
        history: History,
        stretch: Stretch,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Candidate:
        """The steps that need all rows, wherever they are."""
        has_more = problem.remote or len(problem.rows.X) > self._held_rows(problem)
        if has_more or self.aims.locality:
            data = stretch.apply(_rounded(problem, self._held_rows(problem)))
            tree = RefinedTree(data, best.estimate, self.aims, rng, progress.halted)
        if self.aims.locality and isinstance(best.partition, GateTree):
            # A gate between two models that agree costs nothing, however soft it is.
            adjustment = Adjustment(
                self.aims.locality / (self.aims.locality + _HALF_LOCAL), "softest"
            )
            sharpened = adjustment.settle(best.partition, problem, 0, _SHARPENINGS)
            best = stretch.undo(tree.with_gates(stretch.gates(sharpened)))
        if has_more and not progress.halted():
            best = stretch.undo(
                tree.on_all_rows(problem, stretch, holds_gates=bool(self.aims.locality))
            )
        return Candidate(member_of(best.partition, best.coefficients, problem), best, history)


def _rounded(problem: Problem, count: int) -> Data:
    return problem.standardised(problem.for_search(count).rows).rounded()


def _weights(scores: Floats) -> Floats:
    """Equal, but for a wild member. A score is about the logarithm of a mean squared error."""
    scores = np.minimum(scores, 100.0)
    excess = np.maximum(scores - np.median(scores) - 2 * np.log(_WILD), 0.0)
    weights = np.exp(-2 * np.minimum(excess, 10.0))
    return weights / weights.sum()
