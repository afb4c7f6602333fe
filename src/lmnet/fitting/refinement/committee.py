"""Refined networks, alone or averaged."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lmnet.fitting.calibration import Fit
from lmnet.fitting.data import Data, Problem
from lmnet.fitting.estimation import member_of
from lmnet.fitting.growth import BestShare, grow
from lmnet.fitting.online import blank_correction
from lmnet.fitting.progress import Progress
from lmnet.fitting.refinement.evidence import Estimate
from lmnet.fitting.refinement.refined_tree import RefinedStep, RefinedTree
from lmnet.fitting.refinement.stalls import roughness
from lmnet.fitting.refinement.static import residual_of
from lmnet.fitting.refinement.stretch import Stretch
from lmnet.fitting.size import History, Judge, Sizes, choose_size
from lmnet.fitting.smoothness import Adjustment
from lmnet.model.arrays import Floats, require
from lmnet.model.gates import GateTree
from lmnet.model.limits import MAX_JOINT_PARAMETERS
from lmnet.model.member import Member
from lmnet.model.network import BareNetwork

# Unless the user asks for more, a network stops at this many parameters for one output, or this
# many local models: past that, time grows much faster than accuracy.
_PARAMETERS = 1400
_MODELS = 100
_GROWTH_ROWS = 50_000  # the final refinement uses all rows
_GROWTH = 0.4  # the share of leaves that split in a round
# At this locality, gates are sharpened to an activation of one half; at 0.3 that makes 0.95.
_HALF_LOCAL = 0.015
_SHARPENINGS = 4  # each about doubles a gate's steepness
_LUCK = 3.0  # rows' worth of squared error, and half a row for each term
_JUDGE = Judge("score", "the estimated error on new rows", patience=3, share=0.7, margin=0.002)
_BOLD_PATIENCE = 30  # local models, in a second attempt after a stall
_WILD = 1.5  # a member whose estimated RMSE exceeds the median's by this factor counts less


class Candidate(NamedTuple):
    member: Member
    step: RefinedStep
    history: History


@dataclass(frozen=True)
class Recipe:
    n_models: int | None
    max_models: int | None
    locality: float
    robust: bool

    def fit(
        self, problem: Problem, seeds: list[int], n_jobs: int, progress: Progress
    ) -> tuple[Fit, History]:
        """One network for each seed. The history is that of the first."""
        workers = min(n_jobs, len(seeds))
        rounds = math.ceil(len(seeds) / workers)

        def fit_one(number: int) -> Candidate | None:
            if number and progress.halted():
                return None
            own = (
                progress.part(f"member {number + 1} of {len(seeds)}", rounds - number // workers)
                if len(seeds) > 1
                else progress
            )
            return self._candidate(problem, np.random.default_rng(seeds[number]), own)

        if workers == 1:
            found = [fit_one(number) for number in range(len(seeds))]
        else:
            with ThreadPoolExecutor(workers) as pool, progress.halting_on_error():
                found = list(pool.map(fit_one, range(len(seeds))))
        candidates = [candidate for candidate in found if candidate]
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

    def _sizes(self, problem: Problem) -> Sizes:
        per_model = problem.features.basis.n_terms + 1 + len(problem.features.premise)
        affordable = MAX_JOINT_PARAMETERS // (per_model * math.sqrt(len(problem.outputs)))
        require(
            (self.n_models or 1) <= max(affordable, 1),
            f"with these inputs and outputs, the limit is {affordable:.0f} local models",
        )
        usual = min(max(_PARAMETERS // per_model, 3), _MODELS)
        return Sizes(self.n_models, max(int(min(self.max_models or usual, affordable)), 1))

    def _candidate(
        self, problem: Problem, rng: np.random.Generator, progress: Progress
    ) -> Candidate:
        sizes, data = self._sizes(problem), _rounded(problem, _GROWTH_ROWS)
        stretch = Stretch.of(data, getattr(problem.features.basis, "degree", 0) == 1)
        data = stretch.apply(data)
        start = Estimate.initial(data.n_outputs, data.n_terms, len(data.z))
        # Among few rows a larger network often scores better by luck.
        judge = _JUDGE._replace(
            margin=_JUDGE.margin + (_LUCK + data.n_terms / 2) / data.weights.sum()
        )
        min_rows = 0.0 if sizes.exact else data.n_terms if self.locality else 1.0

        def grown(judge: Judge, rough: Floats | float) -> tuple[History, RefinedStep]:
            tree = RefinedTree(data, start, self.locality, self.robust, rng, progress.halted, rough)
            steps = grow(tree, BestShare(tree, _GROWTH, sizes.limit, min_rows))
            return choose_size(map(stretch.undo, steps), problem, sizes, judge, progress)

        history, best = grown(judge, np.inf)
        rough = roughness(data, residual_of(best.estimate.layout, best.estimate.parameters, data))
        if rough is not None and not progress.halted():
            second = grown(judge._replace(patience=_BOLD_PATIENCE), rough)
            if second[1].score < best.score - judge.margin:
                history, best = second
        is_sampled = len(data) < len(problem.rows.X)
        data = stretch.apply(_rounded(problem, len(problem.rows.X))) if is_sampled else data
        tree = RefinedTree(data, best.estimate, self.locality, self.robust, rng, progress.halted)
        if not progress.halted():
            polished = stretch.undo(tree.polished())
            best = polished if is_sampled or polished.score < best.score else best
        if self.locality and isinstance(best.partition, GateTree):
            # A gate between two models that agree costs nothing, however soft it is.
            adjustment = Adjustment(self.locality / (self.locality + _HALF_LOCAL), "softest")
            tree.estimate = best.estimate
            sharpened = adjustment.settle(best.partition, problem, 0, _SHARPENINGS)
            best = stretch.undo(tree.with_gates(stretch.gates(sharpened)))
        return Candidate(member_of(best.partition, best.coefficients, problem), best, history)


def _rounded(problem: Problem, count: int) -> Data:
    return problem.standardised(problem.for_search(count).rows).rounded()


def _weights(scores: Floats) -> Floats:
    """Equal, but for a wild member. A score is about the logarithm of a mean squared error."""
    scores = np.minimum(scores, 100.0)
    excess = np.maximum(scores - np.median(scores) - 2 * np.log(_WILD), 0.0)
    weights = np.exp(-2 * np.minimum(excess, 10.0))
    return weights / weights.sum()
