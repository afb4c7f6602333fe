"""The state of a measurement campaign: what both the learner and its runner ask and tell."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lmnet.active import journal
from lmnet.active.journal import Asked, Checked, Event, Forgot
from lmnet.active.ledger import Ledger
from lmnet.active.planner import Planner, Surrogate, initial_size
from lmnet.model.arrays import Floats
from lmnet.regressors.base import NetworkRegressor

_RECORDING = threading.Lock()  # results arrive on the executor's threads


@dataclass
class Campaign:
    """The ledger so far, its checkpoint file, and the models that were last fitted to it."""

    planner: Planner
    ledger: Ledger
    checkpoint: Path | None
    _fits: dict[bool, Surrogate] = field(default_factory=dict)  # by `is_guide`

    def record(self, event: Event) -> None:
        """Add an event, unless it is not valid. A result outlives a full disk, in memory."""
        with _RECORDING:
            self.ledger = self.ledger.after(event)
            if self.checkpoint:
                journal.append(self.checkpoint, event)

    def ask(self, count: int, guide: Surrogate | None, for_worst: bool = False) -> Floats:
        """The next points, (count, inputs), which are then pending."""
        X = self.planner.choose(self.ledger, count, guide, for_worst)
        self.record(Asked(X.tolist()))
        return X

    def forget(self, X: Floats) -> None:
        """Drop pending or failed points, (points, inputs)."""
        if len(X):
            self.record(Forgot(X.tolist()))

    def switch_to(self, regressor: NetworkRegressor) -> None:
        """Fit this regressor from now on."""
        self.planner = Planner(regressor, self.planner.seed)
        self._fits.clear()

    def refit(self, is_guide: bool = True) -> Surrogate | None:
        """A model of all results, once there are enough. The last one is checked on new ones."""
        ledger, old = self.ledger, self._fits.get(is_guide)
        if old and len(errors := old.absolute_errors(ledger, old.n_rows)):
            rmse, worst = np.sqrt(np.square(errors).mean(axis=0)), errors.max(axis=0)
            self.record(Checked(len(ledger), len(errors), rmse.tolist(), worst.tolist()))
        if ledger.n_successes < initial_size(ledger):
            return None
        return self.fitted(ledger.n_successes, is_guide)

    def fitted(self, n_rows: int, is_guide: bool = False) -> Surrogate:
        """A model of the first `n_rows` successes. A guide is a small one, to choose points by."""
        if is_guide not in self._fits or self._fits[is_guide].n_rows != n_rows:
            self._fits[is_guide] = self.planner.fit(self.ledger, n_rows, is_guide)
        return self._fits[is_guide]
