"""From the results so far to a model, and from a model to the next points."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from lmnet.active import choice, rules
from lmnet.active.ledger import Ledger
from lmnet.model.arrays import Floats
from lmnet.regressors.base import NetworkRegressor
from lmnet.regressors.fractal import FractalRegressor
from lmnet.regressors.lmn import LMNRegressor
from lmnet.runtime.threads import serial_blas

# A small network finds as good points as a large one, in a fraction of the time.
_GUIDE_MODELS = 16, 60
_GUIDE_ROWS_PER_TERM = 10


class Surrogate(NamedTuple):
    """A model of the first results."""

    model: NetworkRegressor
    n_rows: int  # it saw this many successes

    def absolute_errors(self, ledger: Ledger, first: int) -> Floats:
        """The sizes of its errors on the successes from the `first` on, (rows, outputs)."""
        X, Y = ledger.successes(first)
        return np.abs(Y - self.model.view().network.predict(X))


def initial_size(ledger: Ledger) -> int:
    """The size of the initial design: the successes before a model is first fitted."""
    return 6 + 3 * int(ledger.space.is_free.sum())


@dataclass(frozen=True)
class Planner:
    """Fits a regressor to a ledger, and chooses the next points by it."""

    regressor: NetworkRegressor
    seed: int

    def fit(self, ledger: Ledger, n_rows: int, is_guide: bool = False) -> Surrogate:
        """A model of the first `n_rows` successes. A guide is kept small."""
        model, (X, Y) = clone(self.regressor), ledger.successes(end=n_rows)
        if is_guide and isinstance(model, LMNRegressor):
            n_terms = 1 + len(ledger.space)
            size = int(np.clip(n_rows // (_GUIDE_ROWS_PER_TERM * n_terms), *_GUIDE_MODELS))
            # A lone odd result may be the tip of a peak, so the guide believes it.
            most = min(model.max_models or size, size)
            model.set_params(max_models=most, n_members=1, robust=False)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # too few rows, so far
            # Points crowd where the function is hard. They are no repeats, so each is a group.
            model.fit(ledger.space.framed(X), ledger.framed(Y), groups=np.arange(len(X)))
        return Surrogate(model, n_rows)

    def choose(
        self, ledger: Ledger, count: int, guide: Surrogate | None, for_worst: bool
    ) -> Floats:
        """The next points, (count, inputs). Without a model to guide them, they fill the space."""
        space, known, rule = ledger.space, np.vstack([ledger.X, ledger.pending]), None
        places, measured = space.places(known), space.places(ledger.X)
        if guide is None:
            rng = np.random.default_rng(self.seed)
            candidates = choice.spread_candidates(space, places, count, rng)
        else:
            rng = np.random.default_rng([self.seed, len(ledger), len(ledger.pending)])
            candidates = choice.candidates_around(space, places, count, rng)
        with serial_blas():
            if guide and len(candidates):
                rule = _rule(guide, ledger, space.values(candidates), rng)
            succeeded, failed = measured[ledger.succeeded], measured[~ledger.succeeded]
            chances = choice.success_chances(candidates, succeeded, failed)
            for_worst |= isinstance(self.regressor, FractalRegressor)
            return space.values(choice.choose(candidates, places, count, rule, chances, for_worst))


def _rule(
    guide: Surrogate,
    ledger: Ledger,
    candidates: Floats,
    rng: np.random.Generator,
) -> rules.Rule:
    model = guide.model
    if isinstance(model, FractalRegressor):
        return rules.wanting_units(model.network_, model.record_.statuses, candidates, rng)
    if isinstance(model, LMNRegressor) and model.posterior_:
        unseen = ledger.successes(guide.n_rows)[0]
        awaited = np.vstack([unseen, ledger.X[~ledger.succeeded], ledger.pending])
        known = ledger.successes()
        return rules.uncertain_places(model.network_, model.posterior_, known, awaited, candidates)
    return rules.worst_models(model.network_, *ledger.successes(), candidates)
