"""The state of a measurement campaign: what both the learner and its runner ask and tell."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lmnet.active import journal
from lmnet.active.journal import Asked, Checked, Event, Forgot
from lmnet.active.ledger import Ledger
from lmnet.active.planner import Fitted, Planner, least_rows
from lmnet.model.arrays import Floats
from lmnet.regressors.base import NetworkRegressor

_RECORDING = threading.Lock()  # results arrive on the executor's threads


@dataclass
class Campaign:
    """The ledger so far, its checkpoint file, and the models that were last fitted to it."""

    planner: Planner
    ledger: Ledger
    checkpoint: Path | None
    _fits: dict[bool, Fitted] = field(default_factory=dict)  # the guide, and the full model

    def record(self, event: Event) -> None:
        """Add an event, unless it is not valid. A result outlives a full disk, in memory."""
        with _RECORDING:
            self.ledger = self.ledger.after(event)
            if self.checkpoint:
                journal.append(self.checkpoint, event)

    def ask(self, count: int, guide: Fitted | None, for_worst: bool = False) -> Floats:
        """The next points, (count, inputs), which are then pending."""
        X = self.planner.choose(self.ledger, count, guide, for_worst)
        self.record(Asked(X.tolist()))
        return X

    def forget(self, X: Floats) -> None:
        if len(X):
            self.record(Forgot(X.tolist()))

    def switch_to(self, regressor: NetworkRegressor) -> None:
        self.planner = Planner(regressor, self.planner.seed)
        self._fits.clear()

    def guide(self, is_small: bool = True) -> Fitted | None:
        """A model of all results, after its forerunner has been checked on the new ones."""
        ledger, old = self.ledger, self._fits.get(is_small)
        if old and len(misses := old.misses(ledger, old.n_rows)):
            rmse, worst = np.sqrt(np.square(misses).mean(axis=0)), misses.max(axis=0)
            self.record(Checked(len(ledger), len(misses), rmse.tolist(), worst.tolist()))
        if ledger.n_successes < least_rows(ledger):
            return None
        return self.fitted(ledger.n_successes, is_small)

    def fitted(self, n_rows: int, is_small: bool = False) -> Fitted:
        """A model of the first `n_rows` successes."""
        if is_small not in self._fits or self._fits[is_small].n_rows != n_rows:
            self._fits[is_small] = self.planner.fit(self.ledger, n_rows, is_small)
        return self._fits[is_small]
