"""Choosing among forms and sizes by their free-run error on held-out rows.

Every candidate grows one round at a time, and after each round only the better ones go on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from lmnet.dynamic.data.runs import Runs
from lmnet.dynamic.forms import Form
from lmnet.dynamic.identification.extrapolation import feared
from lmnet.dynamic.identification.folds import (
    Job,
    Starter,
    first_round,
    judged,
    moved_round,
    next_round,
)
from lmnet.dynamic.identification.simulators import N_STARTS
from lmnet.dynamic.objective.families import Trees
from lmnet.dynamic.objective.loop_fit import Chain, Setting
from lmnet.dynamic.objective.noise import correlation_times
from lmnet.dynamic.starts.first_fits import from_linear
from lmnet.model.arrays import Flags, Floats
from lmnet.runtime.progress import Progress
from lmnet.runtime.threads import run_jobs
from lmnet.selection.sizes import Sizes

N_BLOCKS = 5  # each chain holds out one of them
_SURVIVORS = (12, 7, 6, 4, 3, 2)  # after each round
_HOPELESS = np.log(5.0)  # a candidate this far behind the leader stops at once
_UNFIT = np.log(1.5)  # and a linear model this far behind never grows
# Work is counted, not timed, so that the result does not depend on the machine.
_EFFORT = 1.2e11  # for one candidate in one round
_COSTLY = 30_000  # values of y, times chains. With more, fewer candidates go on.
_PATIENCE = 2  # rounds without a better score
# Scores are logarithms of an RMSE, so these are shares of it. A simpler model extrapolates better.
_COST_OF_A_STATE = 0.02
_COST_OF_DOUBLING = 0.03  # the number of local models
_USUAL_DOUBT = 0.1  # those costs double where held-out errors are this uncertain
_EXACT = 3e-5  # an NRMSE; among smaller ones the simplest model wins
_ALLIES = 3  # forms in one committee
_NEAR = 3.0  # standard errors of a score


class Stage(NamedTuple):
    """A candidate at one size: a chain for each held-out block."""

    chains: list[Chain]
    errors: list[Floats]
    fear: Floats  # (outputs,): of further error under other inputs
    rmse: Floats  # (outputs,)
    error: float  # the logarithm of the NRMSE to fear
    doubt: float  # the standard error of that
    competes: bool = True

    @property
    def form(self) -> Form:
        return self.chains[0].setting.form

    @property
    def score(self) -> float:
        order = (self.form.n_states + sum(map(len, self.form.y_lags))) / len(self.rmse)
        costs = _COST_OF_A_STATE * order + _COST_OF_DOUBLING * np.log2(self.n_models)
        return self.error + costs * (1 + self.doubt / _USUAL_DOUBT)

    @property
    def n_models(self) -> int:
        return max(chain.n_models for chain in self.chains)


@dataclass
class Candidate:
    form: Form
    start: Starter = from_linear
    grows: bool = True
    refines: bool = True  # if not, it is the one-step fit
    competes: bool = True  # if not, it is only a baseline
    stages: list[Stage] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)  # for its next stage

    @property
    def error(self) -> float:
        return min(stage.error for stage in self.stages)

    @property
    def is_stalled(self) -> bool:
        """One that has outgrown its effort gets no second chance."""
        idle = len(self.stages) - 1 - int(np.argmin([stage.score for stage in self.stages]))
        return idle >= (_PATIENCE if self.stages[-1].chains[0].affordable_cycles > 3 else 1)


@dataclass
class Race:
    sizes: Sizes
    n_chains: int
    seed: int
    n_jobs: int
    progress: Progress
    radius: float | None  # that the poles of linear models must keep within
    stages: list[Stage] = field(default_factory=list)
    reference: Chain | None = None  # the best linear chain, which others should stay near

    def run(self, candidates: Sequence[Candidate], runs: Runs) -> None:
        """The linear candidates come first. However short the time, the first of them is fitted."""
        linear = [candidate for candidate in candidates if candidate.start is from_linear]
        alive = self._begin(linear, runs)
        if not alive:
            raise ValueError(f"the runs are too short for {linear[0].form.describe()}")
        self.reference = self.baseline().chains[0]
        alive = self._culled(_without_twins([c for c in alive if c.grows]), 0)
        self._go_on(
            alive + self._begin([c for c in candidates if c.start is not from_linear], runs)
        )

    def run_again(self, stage: Stage, runs: Runs, grows: bool) -> Stage:
        """Go on from one stage alone, on more rows. Gives the best that comes of it."""
        self.stages, halted = [], self.progress.halted
        jobs: list[Job] = [
            partial(moved_round, chain, Setting(stage.form, runs, _trained(runs, fold), halted))
            for fold, chain in enumerate(stage.chains)
        ]
        self._go_on(self._advance([Candidate(stage.form, grows=grows, jobs=jobs)]))
        return self.best()

    def best(self) -> Stage:
        """For an exact size, the best of those that came closest to it."""
        size = self.sizes.exact
        return min(
            self.stages,
            key=lambda stage: (
                not stage.competes,
                abs(stage.n_models - size) if size else 0,
                stage.score,
            ),
        )

    def allies(self, winner: Stage) -> tuple[list[Stage], Stage]:
        """The winner and the other forms to average it with, and how that average does.

        Where the held-out rows cannot tell a nonlinear winner from its rivals, luck chose it.
        """
        chosen, joint = [winner], winner
        if winner.n_models > 1 and winner.doubt > _USUAL_DOUBT:
            for rival in sorted(self.stages, key=lambda stage: stage.score):
                is_near = rival.score < winner.score + _NEAR * winner.doubt
                is_new = all(rival.form != stage.form for stage in chosen)
                if is_near and is_new and len(chosen) < _ALLIES:
                    trial = _averaged([*chosen, rival])
                    if trial.error < winner.error:
                        chosen, joint = [*chosen, rival], trial
        return chosen, joint

    def baseline(self) -> Stage:
        return min(
            (s for s in self.stages if s.n_models == 1 and isinstance(s.chains[0].family, Trees)),
            key=lambda s: s.score,
        )

    def _begin(self, candidates: Sequence[Candidate], runs: Runs) -> list[Candidate]:
        for number, candidate in enumerate(candidates):
            is_needed = number == 0 and (not self.stages or not candidate.grows)
            for fold in range(self.n_chains):
                setting = Setting(
                    candidate.form,
                    runs,
                    _trained(runs, fold),
                    self.progress.halted,
                    self.radius,
                    candidate.refines,
                    effort=_EFFORT / self.n_chains,
                )
                candidate.jobs.append(
                    partial(first_round, candidate.start, setting, [self.seed, fold], is_needed)
                )
        return self._advance(candidates)

    def _go_on(self, alive: list[Candidate]) -> None:
        round_number = 0
        while alive and not self.progress.halted():
            round_number += 1
            alive = self._culled(self._advance(alive), round_number)

    def _advance(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """One more stage of each. Gives those that had one."""
        jobs = [job for candidate in candidates for job in candidate.jobs]
        results = iter(run_jobs(partial(judged, self.reference, self.progress), jobs, self.n_jobs))
        advanced = []
        for candidate in candidates:
            found = [result for _ in candidate.jobs if (result := next(results))]
            if found and len(found) == len(candidate.jobs):
                chains, errors, stresses = zip(*found, strict=True)
                candidate.stages.append(
                    _stage(list(chains), list(errors), feared(stresses, _rmse(errors)))._replace(
                        competes=candidate.competes
                    )
                )
                self.stages.append(candidate.stages[-1])
                candidate.jobs = [
                    partial(next_round, chain, self.sizes, self.progress)
                    for chain in chains
                    if candidate.grows
                ]
                advanced.append(candidate)
        return advanced

    def _culled(self, candidates: list[Candidate], round_number: int) -> list[Candidate]:
        """A high order pays only once the network is large, so here it costs nothing."""
        ranked = sorted(candidates, key=lambda candidate: candidate.error)
        if not self.sizes.exact and ranked:
            behind = _HOPELESS if round_number else _UNFIT
            ranked = [
                c
                for c in ranked
                if not c.is_stalled and c.error < min(s.error for s in self.stages) + behind
            ]
        is_costly = self.n_chains * self.stages[0].chains[0].setting.runs.y.size > _COSTLY
        return ranked[: _SURVIVORS[min(round_number + 2 * is_costly, len(_SURVIVORS) - 1)]]


def _trained(runs: Runs, fold: int) -> Flags:
    return ~runs.held_out(2 * fold % N_BLOCKS, N_BLOCKS)


def _rmse(errors: Sequence[Floats]) -> Floats:
    return np.mean(
        [np.sqrt(np.square(own).sum(axis=0) / max(len(own), 1)) for own in errors], axis=0
    )


def _stage(chains: list[Chain], errors: list[Floats], fear: Floats) -> Stage:
    scale, rmse = chains[0].setting.runs.scale, _rmse(errors)
    error = float(np.log(np.hypot(rmse, fear) / scale + _EXACT).mean())
    independent = (
        sum(len(own) / correlation_times(own).mean() for own in errors if len(own) > 1) / N_STARTS
    )
    doubt = (2 * independent + 1) ** -0.5
    return Stage(chains, errors, fear, rmse, error, doubt)


def _averaged(stages: list[Stage]) -> Stage:
    errors = [np.mean(own, axis=0) for own in zip(*(s.errors for s in stages), strict=True)]
    return _stage(stages[0].chains, errors, np.mean([s.fear for s in stages], axis=0))


def _without_twins(candidates: list[Candidate]) -> list[Candidate]:
    """Of two forms that differ only in dead time, the delayed one must be clearly better."""
    kept: dict[object, Candidate] = {}
    for candidate in sorted(
        candidates,
        key=lambda c: c.error + _COST_OF_A_STATE * any(own and own[0] for own in c.form.u_lags),
    ):
        kept.setdefault((candidate.form.n_states, candidate.form.y_lags), candidate)
    return list(kept.values())
