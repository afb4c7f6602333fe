"""Using a dynamic model: what both forms offer once they are fitted."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from lmnet.arguments.options import check_options
from lmnet.dynamic import analysis, running
from lmnet.dynamic.analysis import Linearization
from lmnet.dynamic.data.reading import each_run, is_several
from lmnet.dynamic.data.runs import LEAD
from lmnet.dynamic.identification.record import SearchRecord
from lmnet.dynamic.running import Runner, free_runs, mean_output, one_row
from lmnet.dynamic.summary import summarise
from lmnet.dynamic.view import DynamicView
from lmnet.explain.rules import Rules, rule_table
from lmnet.explain.summary import Text, notebook_view
from lmnet.model.arrays import Floats, require, rms
from lmnet.model.system import Simulator, System
from lmnet.runtime.threads import run_jobs


class RangeWarning(UserWarning):
    """A simulation has left the range of the training runs, at `step`."""

    step: int


class FittedSystem:
    """Time runs along the first axis. Where u or y is a list of runs, so is the result.

    Attributes
    ----------
    system_ : System
        The frozen model.
    n_models_ : int
        The number of local models, over all members.
    dt_ : float
        The sample time.
    history_ : DataFrame
        Each form and size that was tried, with its free-run NRMSE on held-out rows.
    """

    n_jobs: int | None
    system_: System
    record_: SearchRecord

    def simulate(self, u: Any = None, y0: Any = None, *, steps: int | None = None) -> Any:
        """A free run with as many rows as u, or of `steps` for a model without inputs.

        `y0` is any number of outputs from the start of the run. The initial state is fitted to
        them. Without it, the run starts at rest. A `RangeWarning` names the step at which the run
        leaves the range of the training data.
        """
        shaped = self.view().shaped
        return self._each(u, y0, steps, lambda ys: shaped(sum(ys[1:], ys[0]) / len(ys)))

    def simulate_interval(
        self, u: Any = None, y0: Any = None, level: float = 0.9, *, steps: int | None = None
    ) -> Any:
        """The lower and upper ends of a band about `simulate`, from free runs on held-out rows.

        It is wider where the members of a committee disagree more than that.
        """
        check_options({"level": level})
        view = self.view()

        def band(outputs: list[Floats]) -> tuple[Floats, Floats]:
            mean = np.mean(outputs, axis=0)
            half_width = np.maximum(view.half_width(level), np.ptp(outputs, axis=0) * level / 2)
            return view.shaped(mean - half_width), view.shaped(mean + half_width)

        return self._each(u, y0, steps, band)

    def predict(self, u: Any, y: Any, horizon: int = 1) -> Any:
        """Each row of y as predicted from the inputs so far and the outputs `horizon` steps before.

        The first row only starts the state. NaN in y is bridged by the model.
        """
        check_options({"horizon": horizon})
        view = self.view()
        runs, members = view.read_runs(u, y), view.system.members
        results = [view.shaped(running.predicted(members, *run, horizon)) for run in runs]
        return results if is_several(y) else results[0]

    def evaluate(self, u: Any, y: Any, warm_up: int = LEAD) -> pd.DataFrame:
        """Free-run and one-step errors on measured runs, beside those of the linear baseline.

        The first `warm_up` rows of each run, and after each gap, only fix the state.
        """
        check_options({"warm_up": warm_up})
        view = self.view()
        runs = [run for run in view.read_complete_runs(u, y) if len(run[1]) > warm_up]
        require(runs, f"no run is longer than warm_up={warm_up}")
        measured = np.vstack([outputs[warm_up:] for _, outputs in runs])

        def rmse(members: Sequence[Simulator], kind: str) -> Floats:
            if kind == "free-run":
                fits = [mean_output(members, free_runs(members, u, y[:warm_up])) for u, y in runs]
            else:
                fits = [running.predicted(members, u, y, 1) for u, y in runs]
            return rms(measured - np.vstack([fit[warm_up:] for fit in fits]))

        models, frames = {"rmse": view.system.members, "linear_rmse": [view.system.baseline]}, {}
        for kind in ("free-run", "one-step"):
            columns = {column: rmse(members, kind) for column, members in models.items()}
            frames[kind] = pd.DataFrame(columns, pd.Index(view.outputs.names, name="output"))
        std = np.tile(measured.std(axis=0), 2)
        return pd.concat(frames, names=["kind"]).assign(nrmse=lambda table: table["rmse"] / std)

    def residual_correlations(self, u: Any, y: Any, max_lag: int = 20) -> pd.DataFrame:
        """The one-step residuals' correlation with their own past and with past inputs.

        One that does not pass its 99% bound against an input points at missing dynamics. Against
        itself, it may only mean that the disturbances are not white.
        """
        check_options({"max_lag": max_lag})
        blocks = []
        for inputs, outputs in self.view().read_runs(u, y):
            residuals = outputs - running.predicted(self.system_.members, inputs, outputs, 1)
            block = np.hstack([inputs, residuals])[LEAD:]
            blocks += [block, np.full((max_lag, block.shape[1]), np.nan)]
        inputs, residuals = np.hsplit(np.vstack(blocks), [len(self.system_.inputs)])
        return analysis.correlations(residuals, inputs, self.system_, max_lag)

    def runner(self, u0: Any = None, y0: Any = None) -> Runner:
        """The model with a state, to step by hand.

        It starts at rest under `u0`, or, for one output `y0`, in the state that most likely
        gives it.
        """
        states, _ = self._operating_point(u0, y0)
        return Runner(self.system_, states, self.record_.is_flat)

    def steady_state(self, u0: Any = None) -> Any:
        """The output at rest under a constant input."""
        y0 = self.linearize(u0).y0
        return y0[0] if self.record_.is_flat else y0

    def linearize(self, u0: Any = None, y0: Any = None) -> Linearization:
        """`A, B, C, D, dt` and the operating point: at rest under `u0`, or at the output `y0`."""
        return analysis.linearized(self.view().system, *self._operating_point(u0, y0))

    def local_dynamics(self) -> pd.DataFrame:
        """Poles and steady-state gains of the true Jacobian at each local model's centre."""
        return analysis.local_dynamics(self.view().system)

    def rules(self) -> pd.DataFrame:
        """The rule tables of the members' networks, one after the other."""
        tables = [rule_table(member.loop.network, ()) for member in self.view().system.members]
        if len(tables) == 1:
            return tables[0]
        marked = [table.assign(member=k, weight=1 / len(tables)) for k, table in enumerate(tables)]
        return Rules(pd.concat(marked, ignore_index=True).rename_axis("rule"))

    def summary(self) -> Text:
        """The model in a few lines of text."""
        return summarise(self.view())

    def view(self) -> DynamicView:
        """The fitted model as plots, reports and exports see it."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return DynamicView(self.system_, self.record_)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return notebook_view(self, super()._repr_mimebundle_(**options))  # type: ignore[misc]

    def __sklearn_is_fitted__(self) -> bool:
        return "system_" in self.__dict__

    def adopt(self, system: System, record: SearchRecord) -> Self:
        """Become a fitted model. `fit` and `load` end with this, and change nothing before it."""
        self.system_, self.record_, self.dt_ = system, record, system.dt
        self.n_models_ = self.view().n_models
        self.history_ = pd.DataFrame(record.history, columns=["form", "n_models", "free_run_nrmse"])
        return self

    def _operating_point(self, u0: Any, y0: Any) -> tuple[list[Floats], Floats]:
        system = self.view().system
        u = one_row(u0, system.inputs, "u0")
        y = None if y0 is None else one_row(y0, system.outputs, "y0")[None]
        states = running.starting_states(system.members, u[None], y)
        pairs = zip(system.members, states, strict=True)
        signals = [member.loop.signals(state[None], u[None]) for member, state in pairs]
        if warning := _departure(system.members, signals, "the point is outside the known range"):
            warnings.warn(warning, stacklevel=3)
        return states, u

    def _each(
        self, u: Any, y0: Any, steps: int | None, finish: Callable[[list[Floats]], Any]
    ) -> Any:
        """Run every member through each run of u, and `finish` the list of their outputs."""
        view, results = self.view(), []
        several = is_several(u) or (u is None and is_several(y0))
        count = len(y0 if u is None else u) if several else 1
        pairs = zip(each_run(u, count, "u"), each_run(y0, count, "y0"), strict=True)
        runs = [(view.read_inputs(run, steps), view.read_first_outputs(y)) for run, y in pairs]
        simulate = partial(_simulated, view.system.members)
        for outputs, warning in run_jobs(simulate, runs, self.n_jobs):
            if warning:
                warnings.warn(warning, stacklevel=3)
            results.append(finish(outputs))
        return results if several else results[0]


def _simulated(
    members: Sequence[Simulator], run: tuple[Floats, Floats | None]
) -> tuple[list[Floats], RangeWarning | None]:
    """Each member's outputs, for the inputs and the first outputs of a run."""
    traces = free_runs(members, *run)
    outputs = [m.loop.outputs(trace).copy() for m, trace in zip(members, traces, strict=True)]
    return outputs, _departure(members, traces)


def _departure(
    members: Sequence[Simulator],
    traces: list[Floats],
    event: str = "the simulation leaves the known range at step {step}",
) -> RangeWarning | None:
    found = [(*at, k) for k, trace in enumerate(traces) if (at := members[k].departure(trace))]
    if len(found) <= len(members) / 2:
        return None
    step, tap, k = sorted(found)[len(members) // 2]  # when most have left
    loop, known = members[k].loop, f"{members[k].low[tap]:.4g} to {members[k].high[tap]:.4g}"
    name, value = loop.network.inputs.names[tap], traces[k][step, loop.wiring.taps[tap]]
    warning = RangeWarning(f"{event.format(step=step)}: {name} is {value:.4g}, outside {known}")
    warning.step = step
    return warning
