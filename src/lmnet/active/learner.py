"""The active learner."""

import os
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from lmnet.active import journal
from lmnet.active.campaign import Campaign
from lmnet.active.journal import Asked
from lmnet.active.ledger import Ledger
from lmnet.active.planner import Planner
from lmnet.active.results import check_pairing, told
from lmnet.active.runner import Runner
from lmnet.active.space import Space
from lmnet.arguments.options import OPTIONS, check_options, seed_of, whole
from lmnet.model.arrays import require
from lmnet.model.limits import MAX_BATCH, MAX_BUDGET
from lmnet.regressors.base import REGRESSOR, NetworkRegressor
from lmnet.regressors.lmn import LMNRegressor

_OPTIONS = OPTIONS | {
    "regressor": REGRESSOR,
    "n": whole(1, MAX_BATCH),
    "budget": whole(1, MAX_BUDGET).or_none(),
    "n_parallel": whole(1, MAX_BATCH).or_none(),
}


class ActiveLearner:
    """Says what to measure next, so that a model of the results becomes accurate soonest.

    Parameters
    ----------
    bounds : list of (low, high), or a dict of them by name
        With names, batches of points are data frames, and single points are series.
    regressor : an lmnet regressor, optional
        By default `LMNRegressor()`.
    feasible : function, optional
        Says of one point whether it may be measured. It is called thousands of times a batch.
    checkpoint : path, optional
        Every point and result is added to this file at once. If it exists, the learner resumes.
    random_state : int, RandomState or None

    Attributes
    ----------
    stopped_ : str
        Why the last `run` ended.
    """

    stopped_: str

    def __init__(
        self,
        bounds: Any,
        regressor: NetworkRegressor | None = None,
        *,
        feasible: Callable[[Any], Any] | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        random_state: Any = 0,
    ) -> None:
        check_options({"regressor": regressor}, _OPTIONS)
        regressor = LMNRegressor() if regressor is None else regressor
        regressor.check_options()
        planner = Planner(regressor, seed_of(random_state))
        ledger = Ledger.empty(Space.of(bounds, feasible))
        path = None if checkpoint is None else Path(checkpoint).absolute()
        for event in journal.replay(path, list(ledger.space.names)) if path else ():
            try:
                ledger = ledger.after(event)
            except ValueError as error:
                raise ValueError(f"{checkpoint} is damaged: {error}") from None
        self._campaign = Campaign(planner, ledger, path)

    def ask(self, n: int = 1) -> Any:
        """The next n points, as (n, inputs). They are pending until they are told or forgotten."""
        check_options({"n": n}, _OPTIONS)
        return self._ledger.space.framed(self._campaign.ask(int(n), self._campaign.refit()))

    def tell(self, X: Any, y: Any) -> Self:
        """Take the results of one point or of many, in any order, whether asked for or not.

        A NaN marks a failed point. A point within 2% of each range of a pending one answers it.
        A result that repeats an earlier one to the last digit is counted once.
        """
        check_pairing(X, y)
        if event := self._ledger.without_repeats(told(self._ledger, self._ledger.space.read(X), y)):
            self._campaign.record(event)
        return self

    def expect(self, X: Any) -> Self:
        """Count points that were chosen elsewhere as pending."""
        self._campaign.record(Asked(self._ledger.space.read(X).tolist()))
        return self

    def forget(self, X: Any = None) -> Self:
        """Drop some pending or failed points; by default all pending ones. Results always stay."""
        self._campaign.forget(self._ledger.pending if X is None else self._ledger.space.read(X))
        return self

    def run(
        self,
        f: Callable[[Any], Any],
        budget: int | None = None,
        *,
        tolerance: Any = None,
        executor: Executor | None = None,
        n_parallel: int | None = None,
        verbose: bool = True,
    ) -> Self:
        """Evaluate `f` where the learner asks, pending points first.

        Parameters
        ----------
        f : function
            From one point to a number, a sequence of them, or a dict of them by name.
            An exception is a failed point.
        budget : int, optional
            Stop once this many asked points have been answered, in this run and earlier ones.
        tolerance : float, or one for each output in a list or a dict, optional
            Stop once a model has predicted many fresh points in a row to within this.
        executor : concurrent.futures.Executor, optional
        n_parallel : int, optional
            Evaluations at a time. By default, the workers of a thread or process pool; else 8.
        verbose : bool
            Show progress on standard error.
        """
        options = {"budget": budget, "tolerance": tolerance, "n_parallel": n_parallel}
        check_options(options, _OPTIONS)
        require(callable(f), f"f should be a function of one point, but is {f!r}")
        runner = Runner(self._campaign, f, budget, tolerance, executor, n_parallel)
        self.stopped_ = runner.run(verbose)
        return self

    @property
    def model_(self) -> NetworkRegressor:
        """The regressor, fitted to the results.

        After a run has met its tolerance, it is the very model that the fresh points confirmed,
        and so has not seen them.
        """
        ledger = self._ledger
        if not ledger.n_successes:
            raise NotFittedError("there is no model before a result has been told")
        n_rows = ledger.confirmed.n_rows if ledger.confirmed else ledger.n_successes
        return self._campaign.fitted(n_rows).model

    @property
    def X_(self) -> Any:
        """The points that succeeded, in the order told."""
        return self._ledger.space.framed(self._ledger.successes()[0])

    @property
    def y_(self) -> Any:
        """Their results."""
        return self._ledger.framed(self._ledger.successes()[1])

    @property
    def pending_(self) -> Any:
        """The points that were asked for and have no answer yet."""
        return self._ledger.space.framed(self._ledger.pending)

    @property
    def failed_(self) -> Any:
        """The points that failed."""
        return self._ledger.space.framed(self._ledger.X[~self._ledger.succeeded])

    @property
    def errors_(self) -> list[str]:
        """What `f` raised at each of `failed_`, or the empty string."""
        return [self._ledger.errors[row] for row in np.flatnonzero(~self._ledger.succeeded)]

    @property
    def history_(self) -> pd.DataFrame:
        """For each batch and output, the error on that batch of the model that chose it.

        Such points are the hardest, so this is more than the error at a random point.
        """
        rows, names = [], self._ledger.output_names
        for check in self._ledger.checks:
            entries = zip(names, check.rmse, check.worst, strict=False)
            rows += [(check.n_results, check.n_fresh, *entry) for entry in entries]
        return pd.DataFrame(rows, columns=["n_results", "n_fresh", "output", "rmse", "worst"])

    def __repr__(self) -> str:
        ledger = self._ledger
        counts = f"{ledger.n_successes:,} results, {ledger.n_failures:,} failed"
        names = ", ".join(ledger.space.names)
        return f"<ActiveLearner of {names}: {counts}, {len(ledger.pending):,} pending>"

    @property
    def _ledger(self) -> Ledger:
        return self._campaign.ledger
