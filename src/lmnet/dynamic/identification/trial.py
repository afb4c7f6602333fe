"""A form at one size, and its score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmnet.dynamic.identification.candidates import CandidateForm
from lmnet.dynamic.identification.fitter import FoldFit
from lmnet.dynamic.identification.validation import N_STARTS
from lmnet.dynamic.objective.noise import correlation_times
from lmnet.model.arrays import Floats, rms

# Shares of the RMSE that a more complex model must gain, since a simpler one extrapolates better.
_COST_OF_A_STATE = 0.02
_COST_OF_DOUBLING = 0.03  # the number of local models
_USUAL_SCATTER = 0.1  # those costs double where an RMSE has this relative standard error
_DRIFT_SHARE = 0.3  # counts as error,
_MOST_DRIFT = 2.0  # up to this many times the RMSE, since a double integrator does drift
_EXACT = 3e-5  # an NRMSE; among smaller ones the simplest model wins


@dataclass(frozen=True, eq=False)
class FormTrial:
    candidate: CandidateForm
    fits: list[FoldFit]  # one for each fold

    @property
    def name(self) -> str:
        return self.candidate.form.describe()

    @property
    def n_models(self) -> int:
        return max(fit.n_models for fit in self.fits)

    @cached_property
    def rmse(self) -> Floats:
        """(outputs,): of free runs through held-out rows, as a mean over the folds."""
        return np.mean([rms(fit.errors) for fit in self.fits], axis=0)

    @cached_property
    def error(self) -> float:
        """The logarithm of the NRMSE to expect on a new run."""
        drift = _DRIFT_SHARE * np.mean([fit.drift for fit in self.fits], axis=0)
        rmse = np.hypot(self.rmse, np.minimum(drift, _MOST_DRIFT * self.rmse))
        return log_error(rmse, self.fits[0].estimate.objective.task.runs.scale)

    @property
    def standard_error(self) -> float:
        """Of `error`, from the number of held-out errors that are as good as independent."""
        errors = [fit.errors for fit in self.fits if len(fit.errors) > 1]
        n_independent = sum(len(e) / correlation_times(e).mean() for e in errors) / N_STARTS
        return (2 * n_independent + 1) ** -0.5

    @cached_property
    def score(self) -> float:
        """The error with the costs of complexity. A dead time counts as one state."""
        form = self.candidate.form
        is_delayed = any(lags and lags[0] for lags in form.u_lags)
        costs = _COST_OF_A_STATE * (form.order + is_delayed) + _COST_OF_DOUBLING * np.log2(
            self.n_models
        )
        return self.error + costs * (1 + self.standard_error / _USUAL_SCATTER)


def log_error(rmse: Floats, scale: Floats) -> float:
    """The logarithm of the outputs' NRMSE, as a geometric mean."""
    return float(np.log(rmse / scale + _EXACT).mean())
