"""Growing a stack: a tree without each fold, and then radial units."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import structs

from lmnet.estimation.data import Problem
from lmnet.growth.refined.tree import TreeOptions, finished, grow_tree, refitted
from lmnet.growth.stack.blend import with_radial_units
from lmnet.growth.stack.tree_errors import FoldTree, TreeErrors
from lmnet.model.arrays import Floats
from lmnet.model.features.bases import Polynomial
from lmnet.model.radial import Radial
from lmnet.runtime.progress import Progress
from lmnet.runtime.threads import run_jobs
from lmnet.selection.scores import HeldOut
from lmnet.selection.splitter import Folds, without_fold

_QUADRATIC_TERMS = 21  # at most: five inputs. With more, too few local models are affordable.
_VETO = 1.6  # as in `Problem`; high, since averaging cures much of a large tree's error
_CLEARLY_BETTER = 0.2  # in the score: a tenth of the RMSE


class Stack(NamedTuple):
    """Each output is its `share` of the trees' mean, plus its radial units."""

    trees: list[FoldTree]
    shares: Floats  # (outputs,)
    radial: list[Radial]
    held_out: HeldOut


@dataclass(frozen=True)
class Stacker:
    """Grows a `Stack`. With `chooses_degree`, the local models may be quadratic."""

    options: TreeOptions
    folds: Folds
    seeds: list[int]  # one for each tree
    chooses_degree: bool
    n_jobs: int

    def grow(self, problem: Problem, progress: Progress) -> Stack:
        trees = self._trees(problem, progress.part("trees", 1.5))
        seen = TreeErrors.of(trees, problem, len(self.folds.group), self.options.robust)
        shares, radial = np.ones(len(seen.far)), []
        errors, variances = seen.far.copy(), np.zeros(seen.far.shape)
        for o in range(len(shares)):
            if not progress.halted():
                progress.update("fitting radial units")
                shares[o], units, errors[o], variances[o] = with_radial_units(seen, o, self.folds)
                radial.append(units)
        return Stack(trees, shares, radial, HeldOut(seen.rows, errors, variances))

    def _trees(self, problem: Problem, progress: Progress) -> list[FoldTree]:
        """One tree for each seed. The degree of all is chosen on the first fold."""
        problems, n_inputs = [problem], len(problem.features.consequent)
        if self.chooses_degree and n_inputs > 0 and math.comb(n_inputs + 2, 2) <= _QUADRATIC_TERMS:
            features = structs.replace(problem.features, basis=Polynomial(n_inputs, 2))
            problems.append(replace(problem, features=features))

        def run(jobs: list[tuple[Problem, int]]) -> list[FoldTree | None]:
            local = [(replace(each, remote=None), number) for each, number in jobs]
            with progress.halting_on_error():
                return run_jobs(partial(self._tree, progress), local, self.n_jobs)

        firsts = []
        if len(problems) > 1:
            firsts = list(filter(None, run([(each, 0) for each in problems])))
            best = int(firsts[-1].history.score < firsts[0].history.score - _CLEARLY_BETTER)
            problem, firsts = problems[best], [firsts[best]]
        jobs = [(problem, number) for number in range(len(firsts), len(self.seeds))]
        trees = firsts + list(filter(None, run(jobs)))
        trees[0].history.stopped = progress.halted() or trees[0].history.stopped
        finish = partial(finished, problem=problem, options=self.options, progress=progress)
        return [tree._replace(step=finish(tree.step)) for tree in trees]

    def _tree(self, progress: Progress, job: tuple[Problem, int]) -> FoldTree | None:
        """One tree, in its share of the time that is left. The first is always grown."""
        problem, number = job
        if number and progress.halted():
            return None
        turns = math.ceil((len(self.seeds) - number) / self.n_jobs)
        part = progress.part(f"{number + 1} of {len(self.seeds)}", turns)
        training, rows = without_fold(problem, self.folds, number, _VETO)
        step, history = grow_tree(training, self.options, self.seeds[number], part)
        held = problem.rows.take(rows)
        errors = problem.outputs.scaling.apply(held.Y) - step.outputs(held.X)
        return FoldTree(refitted(step, problem, self.options, progress), history, rows, errors)
