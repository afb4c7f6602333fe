"""Driving a campaign with a function, on any executor."""

import queue
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from lmnet.active.campaign import Campaign
from lmnet.active.journal import Confirmed, Told
from lmnet.active.planner import Surrogate, initial_size
from lmnet.active.results import told
from lmnet.arguments.options import tolerances
from lmnet.model.arrays import Floats, require
from lmnet.model.limits import MAX_BATCH
from lmnet.regressors.fractal import FractalRegressor
from lmnet.runtime.progress import Progress

_START = 0.2  # of the budget fills the space before a model is asked
_GROWTH = 0.12  # the results grow by this share between fits
_USUAL_BUDGET = 2000  # where only a tolerance is given
_USUAL_PARALLEL = 8
_FRESH, _FRESH_SHARE = 30, 0.2  # points that confirm a tolerance: a least number, and of all
_MOST_FAILURES = 25  # failures in a row
_OUTAGE, _UNLIKELY = 10, 1e-4  # or fewer at the end of a run, if chance cannot explain them


class _Inline(Executor):
    """An executor that calls each function at once, on the calling thread."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class Runner:
    """The loop that asks a campaign for points, evaluates `f` there, and tells the results."""

    def __init__(
        self,
        campaign: Campaign,
        f: Callable[[Any], Any],
        budget: int | None,
        tolerance: Any,
        executor: Executor | None,
        n_parallel: int | None,
    ) -> None:
        """The arguments are those of `ActiveLearner.run`."""
        regressor = campaign.planner.regressor
        if isinstance(regressor, FractalRegressor):  # it has a tolerance of its own
            if regressor.tolerance is None and tolerance is not None:
                campaign.switch_to(clone(regressor).set_params(tolerance=tolerance))
            elif budget is None and tolerance is None:
                tolerance = regressor.tolerance
        require(budget or tolerance is not None, "run needs a budget, a tolerance or both")
        refusal = f"executor should be a concurrent.futures executor, but is {executor!r}"
        require(executor is None or hasattr(executor, "submit"), refusal)
        pending = campaign.ledger.pending  # the limits may have changed since they were asked for
        campaign.forget(pending[~campaign.ledger.space.admits(pending)])
        # No public attribute of a pool gives its size.
        workers = getattr(executor, "_max_workers", _USUAL_PARALLEL) if executor else 1
        self.campaign, self.f, self.tolerance = campaign, f, tolerance
        self.budget, self.executor = budget or _USUAL_BUDGET, executor or _Inline()
        self.n_parallel = n_parallel or min(workers, MAX_BATCH)
        self.n_start = initial_size(campaign.ledger)
        if budget and tolerance is None:
            self.n_start = max(self.n_start, int(_START * budget))
        self.waiting = campaign.ledger.pending  # asked for, but not yet sent
        self.running: set[Future[Any]] = set()
        self.finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.failures: list[tuple[Floats, BaseException | None]] = []  # in a row
        self.trial: Surrogate | None = None  # the model that may be within the tolerance

    def run(self, verbose: bool) -> str:
        """Run to the end, and return the reason that it ended."""
        with Progress("Learning", verbose) as progress:
            try:
                while self._send() or self.running:
                    self._receive()
                    progress.update(self._state())
            finally:
                for future in self.running:  # those that have started are still recorded
                    future.cancel()
            self._check_failures(at_end=True)
            self.campaign.forget(self.waiting)
            reason = self._conclude()
            progress.update(f"{self._state()}; {reason}")
        return reason

    def _send(self) -> bool:
        """Keep the executor busy, while there is budget left and the tolerance is not met."""
        ledger = self.campaign.ledger
        # A result may be recorded a moment before it leaves `running`.
        unsent = len(self.waiting) - len(ledger.pending) - int(ledger.was_asked.sum()) + self.budget
        free = min(self.n_parallel - len(self.running), unsent)
        if free <= 0 or self._is_met():
            return False
        if len(self.waiting) < free:
            count = min(max(free, self._batch_size()), unsent, MAX_BATCH) - len(self.waiting)
            asked = self.campaign.ask(count, self._guide(), for_worst=self.tolerance is not None)
            self.waiting = np.vstack([self.waiting, asked])
        points, self.waiting = self.waiting[:free], self.waiting[free:]
        for x in points:
            future = self.executor.submit(self.f, ledger.space.point(x))
            self.running.add(future)
            future.add_done_callback(partial(self._finish, x))
        return True

    def _batch_size(self) -> int:
        ledger = self.campaign.ledger
        missing = self.n_start - ledger.n_successes - len(ledger.pending)
        # Small batches let a start learn from its failures.
        return max(min(missing, initial_size(ledger)), int(_GROWTH * ledger.n_successes) + 1)

    def _guide(self) -> Surrogate | None:
        if self.campaign.ledger.n_successes < self.n_start:
            return None
        if self.tolerance is None:
            return self.campaign.refit()
        if self._streak() is None:  # a model is fitted again only once it has been wrong
            self.trial = self.campaign.refit(is_guide=False)
        return self.trial

    def _streak(self) -> int | None:
        """The fresh points that the trial model has passed, or None if it has missed any point."""
        ledger = self.campaign.ledger
        if self.trial is None or self.tolerance is None:
            return None
        holds = (self.trial.absolute_errors(ledger, 0) <= self._tolerances).all()
        return ledger.n_successes - self.trial.n_rows if holds else None

    @property
    def _tolerances(self) -> Floats:
        """The tolerance of each output, (outputs,). The outputs are known after one result."""
        return tolerances(self.tolerance, self.campaign.ledger.output_names)

    def _is_met(self) -> bool:
        ledger = self.campaign.ledger
        if self.tolerance is None or not ledger.n_successes:
            return False
        wanted = self._tolerances
        if ledger.confirmed and np.all(ledger.confirmed.tolerance <= wanted):
            return True
        needed = max(_FRESH, _FRESH_SHARE * self.trial.n_rows) if self.trial else np.inf
        return (self._streak() or 0) >= needed

    def _finish(self, x: Floats, future: Future[Any]) -> None:
        """Record a result the moment that it exists, even while a model is being fitted."""
        error: BaseException | None = None
        try:
            try:
                event = told(self.campaign.ledger, x[None], future.result())
                self.campaign.ledger.after(event)  # a result of the wrong shape is a failure too
            except (BrokenExecutor, CancelledError):  # these say nothing about the point
                raise
            except Exception as raised:
                error, event = raised, Told([x.tolist()], [[None]], [], True, repr(raised))
            self.campaign.record(event)
            self.finished.put((future, (x, error) if None in event.y[0] else None))
        except BaseException as fatal:
            self.finished.put((future, fatal))

    def _receive(self) -> None:
        """Wait for one evaluation, and take all that have finished."""
        while True:
            future, failure = self.finished.get()
            self.running.remove(future)
            if isinstance(failure, BrokenExecutor):
                failure.add_note("No result is lost. The points in progress are in pending_.")
            if isinstance(failure, BaseException):
                raise failure
            self.failures = [*self.failures, failure] if failure else []
            self._check_failures()
            if self.finished.empty():
                return

    def _check_failures(self, at_end: bool = False) -> None:
        """Raise the last error, and forget its points, if so many fail that `f` is at fault."""
        count, ledger = len(self.failures), self.campaign.ledger
        usual = (ledger.n_failures - count + 1) / (len(ledger) - count + 2)
        is_outage = not ledger.n_successes or (count >= _OUTAGE and usual**count < _UNLIKELY)
        if count < _MOST_FAILURES and not (at_end and count and is_outage):
            return
        self.campaign.forget(np.vstack([self.waiting, *(x for x, _ in self.failures)]))
        x, error = next((pair for pair in reversed(self.failures) if pair[1]), self.failures[-1])
        error = error or RuntimeError("f returned NaN or nothing")
        failed = f"f failed at {count} points in a row, such as {x.tolist()}"
        error.add_note(f"{failed}, so the run stopped and forgot them.")
        raise error

    def _conclude(self) -> str:
        if self.tolerance is None:
            return "the budget is spent"
        if not self._is_met():
            reason = f"the budget of {self.budget:,} is spent, and the tolerance is not confirmed"
            warnings.warn(reason, stacklevel=4)
            return reason
        if self.trial:
            self.campaign.record(Confirmed(self.trial.n_rows, self._tolerances.tolist()))
        return "fresh points confirmed the tolerance"

    def _state(self) -> str:
        ledger = self.campaign.ledger
        text = f"{ledger.was_asked.sum():,} of {self.budget:,} points, {ledger.n_failures:,} failed"
        if ledger.checks:
            text += f", worst error on the last batch {max(ledger.checks[-1].worst):.3g}"
        return text
