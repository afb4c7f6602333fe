"""Refined trees, alone or averaged."""

import math
from dataclasses import replace
from functools import partial

from lmnet.estimation.data import Problem
from lmnet.growth.refined.tree import RefinedStep, TreeOptions, finished, grow_tree, refitted
from lmnet.runtime.progress import Progress
from lmnet.runtime.threads import run_jobs
from lmnet.selection.ensemble import ensemble
from lmnet.selection.sizes import History


def grow_committee(
    problem: Problem, options: TreeOptions, seeds: list[int], n_jobs: int, progress: Progress
) -> tuple[list[RefinedStep], History]:
    """Grow a tree for each seed. Returns those worth averaging, and the history of the first."""
    member = partial(_member, replace(problem, remote=None), options, seeds, n_jobs, progress)
    with progress.halting_on_error():
        grown = list(filter(None, run_jobs(member, range(len(seeds)), n_jobs)))
    kept = ensemble(grown, [step.score / 2 for step, _ in grown])
    steps = [finished(step, problem, options, progress) for step, _ in kept]
    history = kept[0][1]
    history.stopped = progress.halted() or history.stopped
    return steps, history


def _member(
    problem: Problem,
    options: TreeOptions,
    seeds: list[int],
    n_jobs: int,
    progress: Progress,
    number: int,
) -> tuple[RefinedStep, History] | None:
    """One tree, in its share of the time that is left. The first is always grown."""
    if number and progress.halted():
        return None
    if len(seeds) > 1:
        turns = math.ceil(len(seeds) / n_jobs) - number // n_jobs
        progress = progress.part(f"member {number + 1} of {len(seeds)}", turns)
    step, history = grow_tree(problem, options, seeds[number], progress)
    return refitted(step, problem, options, progress), history
