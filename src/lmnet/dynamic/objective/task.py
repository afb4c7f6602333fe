"""What one fit of a dynamic model is asked to do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmnet.dynamic.data.runs import Runs
from lmnet.dynamic.forms import Form
from lmnet.model.arrays import Flags, Floats


@dataclass(frozen=True)
class Task:
    """Fit a form to the `trained` rows of some runs. A simulation passes through the other rows
    without reading their outputs, so its error there is that of a free run."""

    form: Form
    runs: Runs
    trained: Flags  # (rows,)
    radius: float | None = None  # that the poles of a linear model must keep within

    @cached_property
    def counted(self) -> Flags:
        """The trained rows whose lagged inputs are all known."""
        longest = max((lag for lags in self.form.all_lags[1] for lag in lags), default=0)
        return self.trained & (self.runs.age >= longest)

    @cached_property
    def initial_states(self) -> tuple[Floats, Floats]:
        """A guess (runs, states) from the measurements, and its error's scale (fed states,)."""
        form, states = self.form, self.form.measured_states(self.runs)
        past_outputs = states[:, form.n_states : form.wiring.n_fed]
        scale = np.append(np.ones(form.n_states), past_outputs.std(axis=0) + 1e-300)
        return states[self.runs.bounds[:-1]], scale
