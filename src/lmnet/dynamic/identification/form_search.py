"""The search for a form and a size, by the error of free runs through held-out rows.

All forms grow a round at a time, and after each round fewer go on (successive halving).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, repeat
from operator import call

from lmnet.dynamic.data.runs import LEAD, Runs
from lmnet.dynamic.identification.candidates import CandidateForm
from lmnet.dynamic.identification.fitter import Fitter, FoldFit
from lmnet.dynamic.identification.trial import FormTrial
from lmnet.dynamic.objective.task import Task
from lmnet.dynamic.starts.first_fits import from_linear
from lmnet.model.arrays import Flags
from lmnet.runtime.threads import run_jobs
from lmnet.selection.ensemble import FAILURE
from lmnet.selection.search import Candidate, Patience, search
from lmnet.selection.splitter import by_time

_SURVIVORS = (12, 5, 3, 2)  # in each round. Linear errors say little, so many are split once.
_PATIENCE = Patience(n_models=2, share=0.8)  # two rounds

Jobs = list[Callable[[], FoldFit | None]]  # one for each fold


@dataclass
class FormSearch:
    runs: Runs
    n_folds: int  # that are held out in turn
    radius: float | None  # that the poles of linear models must keep within
    fitter: Fitter
    n_jobs: int
    trials: list[FormTrial] = field(default_factory=list)  # all so far

    def begin(self, candidates: Sequence[CandidateForm]) -> list[FormTrial]:
        """The first trials. However short the time, the first form is fitted, and with it any
        that is not a mere alternative to it."""
        needed = candidates[: 1 if candidates[0].competes else None]
        jobs: list[Jobs] = []
        for c in candidates:
            tasks = (Task(c.form, self.runs, rows, self.radius) for rows in self._trained)
            jobs.append([partial(self.fitter.first, c, task, c in needed) for task in tasks])
        firsts = list(filter(None, self._run(candidates, jobs)))
        if not any(trial.candidate.start is from_linear for trial in firsts):
            raise ValueError(f"the runs are too short for {candidates[0].form.describe()}")
        return firsts

    def take_over(self, trial: FormTrial) -> FormTrial:
        """Another search's trial, fitted to these runs."""
        folds, again = zip(trial.fits, self._trained, strict=True), self.fitter.again
        jobs: Jobs = [partial(again, trial.candidate, fit, self.runs, rows) for fit, rows in folds]
        self._run([trial.candidate], [jobs])
        return self.trials[-1]

    def grow(self, firsts: Sequence[FormTrial]) -> None:
        counts, fitter = chain(_SURVIVORS, repeat(_SURVIVORS[-1])), self.fitter

        def survivors(candidates: list[Candidate[FormTrial]]) -> list[Candidate[FormTrial]]:
            return self._promising(candidates)[: next(counts)]

        growing = [trial for trial in firsts if trial.candidate.grows]
        search(growing, self._larger, fitter.sizes, _PATIENCE, fitter.progress.halted, survivors)

    def ranking(self) -> list[FormTrial]:
        """The best first. For an exact size, those that came closest to it."""
        size, trials = self.fitter.sizes.exact, self.trials
        misses = {trial: abs(trial.n_models - size) if size else 0 for trial in trials}
        return sorted(trials, key=lambda t: (not t.candidate.competes, misses[t], t.score))

    def baseline(self) -> FormTrial:
        """The best linear model."""
        linear = (t for t in self.trials if t.n_models == 1 and t.candidate.start is from_linear)
        return min(linear, key=lambda trial: trial.score)

    @cached_property
    def _trained(self) -> list[Flags]:
        """For each fold, the rows that are not held out."""
        folds = by_time(self.runs.age, LEAD)
        return [~folds.held_out(fold) for fold in range(self.n_folds)]

    def _larger(self, candidates: list[Candidate[FormTrial]]) -> list[FormTrial | None]:
        last, larger = [c.last for c in candidates], self.fitter.larger
        jobs: list[Jobs] = [[partial(larger, fit, k) for k, fit in enumerate(t.fits)] for t in last]
        return self._run([trial.candidate for trial in last], jobs)

    def _run(self, candidates: Sequence[CandidateForm], jobs: list[Jobs]) -> list[FormTrial | None]:
        """A trial of each candidate, or None if it lacks the fit of a fold."""
        results = iter(run_jobs(call, list(chain.from_iterable(jobs)), self.n_jobs))
        trials = []
        for candidate in candidates:
            fits = [fit for _ in range(self.n_folds) if (fit := next(results))]
            trials.append(FormTrial(candidate, fits) if len(fits) == self.n_folds else None)
        self.trials += filter(None, trials)
        return trials

    def _promising(self, candidates: list[Candidate[FormTrial]]) -> list[Candidate[FormTrial]]:
        """The best first. A high order pays only in a large network, so here it costs nothing;
        but the lowest order comes third at worst. Of forms that differ only in dead time, one
        goes on."""
        kept: dict[object, Candidate[FormTrial]] = {}
        for c in sorted(candidates, key=lambda c: c.best.score):
            leader = min(trial.error for trial in self.trials if trial.n_models <= c.last.n_models)
            if self.fitter.sizes.exact or c.best.error < leader + FAILURE:
                form = c.best.candidate.form
                kept.setdefault((form.n_states, form.y_lags, c.best.candidate.start), c)
        ranked = sorted(kept.values(), key=lambda c: min(c.best.error, c.last.error))
        simplest = min(ranked, key=lambda c: c.best.candidate.form.order, default=None)
        return sorted(ranked, key=lambda c: c is not simplest and c not in ranked[:2])
