"""From runs and candidate forms to a finished system: search, refit on all rows, average."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lmnet.dynamic.data.reading import Experiment
from lmnet.dynamic.data.runs import Runs
from lmnet.dynamic.identification.candidates import CandidateForm
from lmnet.dynamic.identification.fitter import ROUND, Fitter, FoldFit
from lmnet.dynamic.identification.form_search import FormSearch
from lmnet.dynamic.identification.record import SearchRecord
from lmnet.dynamic.identification.simulator import finished
from lmnet.dynamic.identification.trial import FormTrial, log_error
from lmnet.dynamic.identification.validation import diverges
from lmnet.dynamic.objective.simulation_error import LoopEstimate
from lmnet.model.arrays import rms
from lmnet.model.system import Simulator, System
from lmnet.runtime.progress import Progress
from lmnet.runtime.threads import run_jobs
from lmnet.selection.ensemble import FAILURE, ensemble
from lmnet.selection.search import Sizes
from lmnet.selection.splitter import N_FOLDS

_SHORT = 8000  # values of y. Up to this many, every fold is held out in turn.
_LONG = 30_000  # rows. A longer record is searched on a part, and the winner goes on with more.
_SEARCH_ROWS, _GROWTH_ROWS, _FINAL_ROWS = 12_000, 50_000, 200_000
_SEARCH_BUDGET, _WINNER_BUDGET = 1.2e11, 1.2e12  # as in `Fitter`, for all folds together
_FINAL = ROUND._replace(settled=0.004)
_THREADED = 3000  # values of y. With fewer, threads only wait for each other.
_FORECAST_STEPS = 25  # without inputs a free run forgets its start, so runs are cut to this length
_MOST_RUNS = 400
_LEVELS = np.append(np.linspace(0, 0.98, 50), [0.99, 0.995, 0.999])  # of the errors that are kept


@dataclass(frozen=True)
class Procedure:
    """The options are as in `NARXModel`. Without `n_members`, each fold gives a member."""

    sizes: Sizes
    n_members: int | None
    horizon: int | None
    seed: int
    n_threads: int

    def identify(
        self, experiment: Experiment, candidates: Sequence[CandidateForm], progress: Progress
    ) -> tuple[System, SearchRecord, CandidateForm]:
        """The system, the record of its search, and the form that won."""
        runs = experiment.runs
        n_threads = self.n_threads if runs.y.size >= _THREADED else 1
        with progress.halting_on_error():
            searches = self._search(runs, candidates, n_threads, progress)
            last = searches[-1]
            winner, baseline = last.ranking()[0], last.baseline()
            stopped = last.fitter.progress.halted()
            progress.update(f"fitting {winner.name}, size {winner.n_models}, to all rows")
            count = self.n_members or (last.n_folds if winner.n_models > 1 else 1)
            fits = [(winner.candidate, fit) for fit in _best_fits(winner)[:count]]
            fits.append((baseline.candidate, _best_fits(baseline)[0]))
            fitter = Fitter(self.sizes, self.seed, _WINNER_BUDGET / last.n_folds, progress, _FINAL)
            refit = partial(_on_all_rows, fitter, self._part(runs, _FINAL_ROWS))
            *finals, (linear, _) = run_jobs(refit, fits, n_threads)
        members = ensemble(*zip(*finals, strict=True))
        members = [member for member in members if not diverges(member, runs)] or members
        errors = np.abs(np.vstack([*(fit.errors for fit in winner.fits), 0 * runs.scale]))
        quantiles = np.quantile(errors, _LEVELS, axis=0).T
        inputs, outputs, dt = experiment.inputs, experiment.outputs, experiment.dt or 1.0
        system = System(inputs, outputs, dt, tuple(members), linear, quantiles, _LEVELS)
        trials = [trial for search in searches for trial in search.trials]
        record = SearchRecord(
            is_flat=experiment.is_flat,
            has_dt=experiment.dt is not None,
            form=winner.name,
            data=experiment.note,
            stopped=progress.halted() or stopped,
            rmse=winner.rmse.tolist(),
            linear_form=baseline.name,
            linear_rmse=baseline.rmse.tolist(),
            history=[(t.name, t.n_models, float(np.mean(t.rmse / runs.scale))) for t in trials],
        )
        return system, record, winner.candidate

    def _search(
        self, runs: Runs, candidates: Sequence[CandidateForm], n_threads: int, progress: Progress
    ) -> list[FormSearch]:
        """The search among all forms, and for a long record the winner's search on more rows.
        Each leaves a third of the remaining time for what follows."""
        is_long = len(runs) > _LONG
        usual_folds = N_FOLDS if runs.y.size <= _SHORT else 1 if is_long else 2
        n_folds = max(usual_folds, self.n_members or 1)
        # Only whole runs must be stable. Cut ones are how an unstable plant is fitted.
        radius = None if self.horizon or not runs.u_names else 1 - 0.5 / np.diff(runs.bounds).max()

        def new_search(name: str, n_rows: int, budget: float) -> FormSearch:
            fitter = Fitter(self.sizes, self.seed, budget / n_folds, progress.part(name, 1.5))
            return FormSearch(self._part(runs, n_rows), n_folds, radius, fitter, n_threads)

        first = new_search("search", _SEARCH_ROWS if is_long else _LONG, _SEARCH_BUDGET)
        first.grow(first.begin(candidates))
        winner, baseline = first.ranking()[0], first.baseline()
        if not is_long or winner is baseline or not winner.candidate.grows or progress.halted():
            return [first]
        second = new_search("growth", _GROWTH_ROWS, _WINNER_BUDGET)
        second.take_over(baseline)
        for trial in first.ranking():  # one that diverges on the further rows gives way to the next
            moved = second.take_over(trial)
            if moved.error < trial.error + FAILURE or progress.halted():
                second.grow([moved])
                break
        return [first, second]

    def _part(self, runs: Runs, n_rows: int) -> Runs:
        """About `n_rows` rows, in the pieces that are simulated."""
        if self.horizon and self.horizon > 1:
            return runs.thinned(min(n_rows, _MOST_RUNS * self.horizon)).cut(self.horizon)
        if not runs.u_names:
            return runs.thinned(min(n_rows, _MOST_RUNS * _FORECAST_STEPS)).cut(_FORECAST_STEPS)
        return runs.thinned(n_rows)


def _error(estimate: LoopEstimate) -> float:
    """On all of its rows, held out or not."""
    return log_error(rms(estimate.objective.errors), estimate.objective.task.runs.scale)


def _best_fits(trial: FormTrial) -> list[FoldFit]:
    """Those that have not failed, the best first."""
    fits = sorted(trial.fits, key=lambda fit: _error(fit.estimate))
    return ensemble(fits, [_error(fit.estimate) for fit in fits])


def _on_all_rows(
    fitter: Fitter, runs: Runs, job: tuple[CandidateForm, FoldFit]
) -> tuple[Simulator, float]:
    """A fit after it has seen the held-out rows too, unless that makes it fail; and its error."""
    candidate, fit = job
    estimates = [fit.estimate]
    if not fitter.progress.halted():
        estimates.insert(0, fitter.moved(candidate, fit, runs, np.ones(len(runs), dtype=bool)))
    estimate = ensemble(estimates, list(map(_error, estimates)))[0]
    return finished(estimate), _error(estimate)
