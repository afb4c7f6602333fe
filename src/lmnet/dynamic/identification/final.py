"""From runs and candidate forms to a finished system."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from msgspec import Struct

from lmnet.dynamic.data.reading import Experiment
from lmnet.dynamic.data.runs import Runs
from lmnet.dynamic.identification.extrapolation import escapes, feared, stressed
from lmnet.dynamic.identification.search import N_BLOCKS, Candidate, Race, Stage
from lmnet.dynamic.identification.simulators import finished
from lmnet.dynamic.objective.families import Trees
from lmnet.dynamic.objective.loop_fit import Chain, Setting
from lmnet.dynamic.starts.first_fits import from_linear
from lmnet.model.system import Simulator, System
from lmnet.runtime.progress import Progress
from lmnet.runtime.threads import run_jobs
from lmnet.selection.sizes import Sizes

_LONG = 30_000  # a longer record is raced on a part of it,
_RACE_ROWS = 12_000
_GROWTH_ROWS = 50_000  # and the winner grows on with more
_FINAL_ROWS = 200_000
_FINAL_CYCLES, _FINAL_SETTLED = (5, 40), 0.004
_FINAL_EFFORT = 10  # times that of a round
_THREADED = 3000  # values of y. With fewer, threads only wait for each other.
_LOOSE = np.log(2.5)  # an error this much above another's is a sign of failure
_SHORT = 8000  # values of y. Up to this many, every block is held out in turn.
_FORECAST_STEPS = 25  # without inputs a free run forgets its start, so runs are cut to this length
_ALLIED_CHAINS = 3  # of each form, where several are averaged
_MOST_RUNS = 400
_LEVELS = np.append(np.linspace(0, 0.98, 50), [0.99, 0.995, 0.999])


class SearchRecord(Struct, frozen=True, forbid_unknown_fields=True):
    """What a dynamic model remembers about its fit. Errors are free-run, on held-out rows."""

    is_flat: bool
    has_dt: bool  # otherwise time is counted in samples
    form: str
    data: str
    stopped: str
    rmse: list[float]
    linear_form: str
    linear_rmse: list[float]
    history: list[tuple[str, int, float]]  # form, local models and NRMSE of all that were tried


@dataclass(frozen=True)
class Plan:
    sizes: Sizes
    n_members: int | None  # None keeps all chains of a short record
    horizon: int | None
    seed: int
    n_threads: int

    def carry_out(
        self, experiment: Experiment, candidates: Sequence[Candidate], progress: Progress
    ) -> tuple[System, SearchRecord, Setting]:
        runs = experiment.runs
        n_chains = N_BLOCKS if runs.y.size <= _SHORT else 2 if len(runs) <= _LONG else 1
        n_chains = max(n_chains, self.n_members or 1)
        n_threads = self.n_threads if runs.y.size >= _THREADED else 1
        # Only whole runs must be stable. Cut ones are how an unstable plant is fitted.
        radius = None if self.horizon or not runs.u_names else 1 - 0.5 / np.diff(runs.bounds).max()
        with progress.halting_on_error():
            # A third of the time that is left at each point is kept for what follows.
            race = Race(
                self.sizes, n_chains, self.seed, n_threads, progress.part("search", 1.5), radius
            )
            race.run(candidates, self._part(runs, _RACE_ROWS if len(runs) > _LONG else _LONG))
            winner, baseline, tried = race.best(), race.baseline(), race.stages
            if (
                len(runs) > _LONG
                and winner is not baseline
                and isinstance(winner.chains[0].family, Trees)
                and not progress.halted()
            ):
                race.progress = progress.part("growth", 1.5)
                more = self._part(runs, _GROWTH_ROWS)
                baseline = race.run_again(baseline, more, grows=False)
                winner = race.run_again(winner, more, grows=True)
                tried = tried + race.stages
            stopped = race.progress.halted()
            progress.update(
                f"fitting {winner.form.describe()}, size {winner.n_models}, to all rows"
            )
            may_ally = runs.y.size <= _SHORT and not self.n_members
            allies, winner = race.allies(winner) if may_ally else ([winner], winner)
            count = self.n_members or (n_chains if winner.n_models > 1 else 1)
            count = count if len(allies) == 1 else min(count, _ALLIED_CHAINS)
            everything, reference = self._part(runs, _FINAL_ROWS), baseline.chains[0]
            chains = [chain for ally in allies for chain in _ranked(ally, reference)[:count]]
            chains.append(_ranked(baseline, reference)[0])
            *finals, (linear, _) = run_jobs(
                partial(_finished, everything, reference, progress), chains, n_threads
            )
        members = _sound(finals, runs)
        errors = np.quantile(np.abs(np.vstack([*winner.errors, 0 * runs.scale])), _LEVELS, axis=0).T
        system = System(
            experiment.inputs,
            experiment.outputs,
            experiment.dt or 1.0,
            tuple(members),
            linear,
            errors,
            _LEVELS,
        )
        history = [
            (s.form.describe(), s.n_models, float(np.mean(s.rmse / runs.scale))) for s in tried
        ]
        account = SearchRecord(
            experiment.is_flat,
            experiment.dt is not None,
            ", averaged with ".join(ally.form.describe() for ally in allies),
            experiment.note,
            progress.halted() or stopped,
            winner.rmse.tolist(),
            baseline.form.describe(),
            baseline.rmse.tolist(),
            history,
        )
        return system, account, winner.chains[0].setting

    def _part(self, runs: Runs, n_rows: int) -> Runs:
        if self.horizon and self.horizon > 1:
            return runs.thinned(min(n_rows, _MOST_RUNS * self.horizon)).cut(self.horizon)
        if not runs.u_names:
            return runs.thinned(min(n_rows, _MOST_RUNS * _FORECAST_STEPS)).cut(_FORECAST_STEPS)
        return runs.thinned(n_rows)


def _finished(
    runs: Runs, reference: Chain, progress: Progress, chain: Chain
) -> tuple[Simulator, float]:
    final = _final(chain, runs, reference, progress)
    return finished(final), _risk(final, reference)


def _sound(finals: list[tuple[Simulator, float]], runs: Runs) -> list[Simulator]:
    """One member that fits far worse, or that runs away, would take the average with it."""
    least = min(risk for _, risk in finals)
    members = [member for member, risk in finals if risk < least + _LOOSE]
    return [member for member in members if not escapes(member, runs)] or members


def _final(chain: Chain, runs: Runs, reference: Chain, progress: Progress) -> Chain:
    """Fitted to the held-out rows too, unless that makes it wild."""
    every_row = np.ones(len(runs), dtype=bool)
    if progress.halted():
        return chain
    if chain.setting.refines:
        final = chain.moved(runs, every_row, progress.halted)
        cycles = np.clip(_FINAL_EFFORT * chain.affordable_cycles, *_FINAL_CYCLES)
        final.refine(int(cycles), _FINAL_SETTLED)
    elif isinstance(chain.family, Trees):  # a plain ARX model
        setting = replace(chain.setting, runs=runs, trained=every_row)
        final = from_linear(setting, np.random.default_rng(0))
    else:
        return chain
    return final if _risk(final, reference) < _risk(chain, reference) + _LOOSE else chain


def _risk(chain: Chain, reference: Chain) -> float:
    """The logarithm of the error on all of its rows, with what is to be feared of it."""
    squares = np.square(chain.errors).mean(axis=0)
    squares += feared([stressed(chain, reference)], np.sqrt(squares)) ** 2
    return float(np.log(squares / reference.setting.runs.scale**2 + 1e-12).mean() / 2)


def _ranked(stage: Stage, reference: Chain) -> list[Chain]:
    """The best first. A chain that is far worse than most is left out."""
    risks = np.array([_risk(chain, reference) for chain in stage.chains])
    return [
        stage.chains[k]
        for k in risks.argsort(kind="stable")
        if risks[k] < np.median(risks) + _LOOSE
    ]
