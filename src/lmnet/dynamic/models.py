"""The two dynamic estimators, and `identify`, which chooses between them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from lmnet.arguments.options import OPTIONS, Allowed, check_options, is_whole, seed_of, whole
from lmnet.dynamic.data.reading import Experiment, read_runs
from lmnet.dynamic.data.runs import Runs
from lmnet.dynamic.fitted import FittedSystem
from lmnet.dynamic.forms import Form, Lags
from lmnet.dynamic.identification.candidates import CandidateForm, all_forms, one_step_start, orders
from lmnet.dynamic.identification.procedure import Procedure
from lmnet.dynamic.starts.first_fits import from_regressor
from lmnet.model.arrays import require
from lmnet.model.limits import MAX_DYNAMIC_MODELS, MAX_LAGS, MAX_ORDER, MAX_STATES
from lmnet.regressors.base import REGRESSOR, NetworkRegressor
from lmnet.regressors.lmn import LMNRegressor
from lmnet.runtime.progress import Progress
from lmnet.runtime.threads import serial_blas, thread_count
from lmnet.selection.search import Sizes

_HORIZON = Allowed("1, or a whole number from 20", lambda v: is_whole(v) and (v == 1 or v >= 20))
_OPTIONS = OPTIONS | {
    "n_models": whole(1, MAX_DYNAMIC_MODELS).or_none(),
    "max_models": whole(1, MAX_DYNAMIC_MODELS),
    "n_members": whole(1, 20),
    "n_states": whole(1, MAX_ORDER).or_none(),
    "horizon": _HORIZON.or_none(),
    "regressor": REGRESSOR,
}


@dataclass(kw_only=True, repr=False, eq=False)
class _DynamicOptions:
    n_models: int | None = None
    dead_time: Any = 0
    max_models: int = 16
    n_members: int = 1
    horizon: int | None = None
    time_limit: float | None = None
    random_state: Any = 0
    n_jobs: int | None = -1
    verbose: bool = False


class DynamicModel(FittedSystem, _DynamicOptions, BaseEstimator, ABC):
    """Fitted to the simulation error. A subclass says which forms may compete."""

    @abstractmethod
    def _candidates(self, runs: Runs) -> list[CandidateForm]: ...

    def fit(self, u: Any, y: Any, *, dt: float | None = None, time: Any = None) -> Self:
        """Fit to measured runs.

        Parameters
        ----------
        u : array, series or data frame; a list of them for several runs; None for no inputs
        y : likewise
            NaN in either cuts the run there.
        dt : float, optional
            The sample time. By default it comes from the time stamps, or is 1.
        time : array of time stamps, or a list of them, optional
            They must be even. A data frame's index of dates, durations or floats serves too.
        """
        self.check_options()
        check_options({"dt": dt})
        experiment = read_runs(u, y, dt, time)
        _fit(self, experiment, self._candidates(experiment.runs), self.n_members)
        return self

    def check_options(self) -> None:
        """Raise a ValueError that names the first option whose value is not allowed."""
        check_options(self.get_params(deep=False), _OPTIONS)

    def _dead_times(self, runs: Runs) -> list[int]:
        given = _for_each(self.dead_time, runs.u_names, "dead_time", absent=0)
        for value in given:
            whole(0, MAX_STATES).check("dead_time", value)
        return [int(value) for value in given]


@dataclass(repr=False, eq=False)
class NARXModel(DynamicModel):
    """The output as a local model network of past outputs and of present and past inputs.

    Parameters
    ----------
    y_lags, u_lags : int, list or dict
        A number n means the lags 1 to n, and a list gives the lags themselves; `u_lags` may hold 0.
        For different lags on each signal, give a list of lists, or a dict by name.
        `y_lags=0` makes an FIR model.
    n_models : int, optional
        The exact number of local models. By default held-out runs choose it, up to `max_models`.
    dead_time : int, list or dict
        Samples that are added to each input's lags.
    premise_y_lags, premise_u_lags : like the lags, optional
        What the validities see. By default, the same as the local models.
    regressor : an lmnet regressor, optional
        It finds the partition from one-step errors, and only its local models are then fitted to
        the simulation error. By default a sigmoid tree is grown in the simulation error.
    horizon : int, optional
        By default whole runs are simulated. A number cuts them into pieces of that length, which
        suits unstable plants. 1 fits only the one-step error.
    n_members : int
        Average the free runs of this many models.
    time_limit, random_state, n_jobs, verbose
        As in `LMNRegressor`.
    """

    y_lags: Any = 2
    u_lags: Any = (0, 1, 2)
    _: KW_ONLY
    premise_y_lags: Any = None
    premise_u_lags: Any = None
    regressor: NetworkRegressor | None = None

    def _candidates(self, runs: Runs) -> list[CandidateForm]:
        form = self._form(runs)
        if self.regressor is None and self.horizon != 1:
            return [CandidateForm(form), *one_step_start(form, self.n_models or self.max_models)]
        regressor = clone(self.regressor or LMNRegressor(random_state=self.random_state))
        options = regressor.get_params()
        if self.n_models:
            require("n_models" in options, f"{type(regressor).__name__} takes no n_models")
            regressor.set_params(n_models=self.n_models)
        elif "max_models" in options:
            most = min(options["max_models"] or self.max_models, self.max_models)
            regressor.set_params(max_models=most)
        start = partial(from_regressor, regressor=regressor)
        refines = self.horizon != 1 and not options.get("hard_limits")  # hard limits have no slope
        baseline = CandidateForm(form, grows=False, competes=False)
        return [baseline, CandidateForm(form, start, grows=False, refines=refines)]

    def _form(self, runs: Runs) -> Form:
        def lags(y_given: Any, u_given: Any, prefix: str) -> tuple[Lags, Lags]:
            u_lags = _lags(u_given, runs.u_names, f"{prefix}u_lags", 0)
            pairs = zip(u_lags, self._dead_times(runs), strict=True)
            delayed = tuple(tuple(lag + dead for lag in listed) for listed, dead in pairs)
            y_lags = _lags(y_given, runs.y_names, f"{prefix}y_lags", 1)
            count = sum(map(len, y_lags + delayed))
            wanted = f"{prefix}y_lags and {prefix}u_lags should give 1 to {MAX_LAGS} lags"
            require(0 < count <= MAX_LAGS, f"{wanted}, not {count}")
            return y_lags, delayed

        premise = None
        if self.premise_y_lags is not None or self.premise_u_lags is not None:
            y_given = self.y_lags if self.premise_y_lags is None else self.premise_y_lags
            u_given = self.u_lags if self.premise_u_lags is None else self.premise_u_lags
            premise = lags(y_given, u_given, "premise_")
        return Form(0, *lags(self.y_lags, self.u_lags, ""), premise)


@dataclass(repr=False, eq=False)
class StateSpaceModel(DynamicModel):
    """`[x(k+1); y(k)]` as a local model network of `[x(k); u(k)]`.

    `n_states` is the order; by default held-out runs choose it. With `integrates`, for all outputs
    or as a list for each, the network gives an output's change from step to step, which suits
    positions and levels. The other parameters are as in `NARXModel`, but `horizon` cannot be 1.
    """

    n_states: int | None = None
    _: KW_ONLY
    integrates: Any = False

    def _candidates(self, runs: Runs) -> list[CandidateForm]:
        if self.horizon == 1:
            raise ValueError("a state-space model has no one-step fit, so horizon cannot be 1")
        flags = _for_each(self.integrates, runs.y_names, "integrates", absent=False)
        tried = [int(self.n_states)] if self.n_states else orders(runs)
        return [CandidateForm(Form.state_space(n, flags, self._dead_times(runs))) for n in tried]


def identify(
    u: Any,
    y: Any,
    dt: float | None = None,
    *,
    time: Any = None,
    max_models: int = 16,
    time_limit: float | None = None,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    verbose: bool = True,
) -> NARXModel | StateSpaceModel:
    """Find a dynamic model: its form, order, dead times and size.

    Candidates are judged by free runs through held-out rows, and the best linear model wins unless
    another does better. For a short record the result is a committee. The arguments are those of
    `NARXModel` and its `fit`.
    """
    searcher = StateSpaceModel(max_models=max_models, time_limit=time_limit, n_jobs=n_jobs)
    searcher.set_params(random_state=random_state, verbose=verbose).check_options()
    searcher.check_options()
    check_options({"dt": dt})
    experiment = read_runs(u, y, dt, time)
    with serial_blas():
        candidates = all_forms(experiment.runs, max_models)
    winner = _fit(searcher, experiment, candidates, None)

    form, members = winner.form, searcher.system_.members
    model: NARXModel | StateSpaceModel
    if form.n_states:
        dead_time, integrates = [lags[0] for lags in form.u_lags], list(map(bool, form.y_lags))
        model = StateSpaceModel(form.n_states, dead_time=dead_time, integrates=integrates)
    else:
        model = NARXModel(len(form.y_lags[0]), [list(lags) for lags in form.u_lags])
    model.set_params(max_models=max_models, time_limit=time_limit, n_jobs=n_jobs)
    model.set_params(random_state=random_state, horizon=None if winner.refines else 1)
    model.set_params(n_members=len(members), n_models=members[0].loop.network.n_models)
    return model.adopt(searcher.system_, searcher.record_)


def _fit(
    model: DynamicModel, experiment: Experiment, forms: list[CandidateForm], n_members: int | None
) -> CandidateForm:
    """Fit the model to the best of the forms, and return that one."""
    sizes, seed = Sizes(model.n_models, model.max_models), seed_of(model.random_state)
    procedure = Procedure(sizes, n_members, model.horizon, seed, thread_count(model.n_jobs))
    with serial_blas(), Progress("Identifying", model.verbose, model.time_limit) as progress:
        system, record, winner = procedure.identify(experiment, forms, progress)
    model.adopt(system, record)
    return winner


def _for_each(
    given: Any, names: Sequence[str], option: str, absent: Any, is_shared: bool = False
) -> list[Any]:
    """An option for each signal: the same for all, from a list, or from a dict by name."""
    if isinstance(given, Mapping):
        unknown = [name for name in given if name not in names]
        require(not unknown, f"{option} names {unknown}, but the signals are {list(names)}")
        return [given.get(name, absent) for name in names]
    if is_shared or np.isscalar(given):
        return [given] * len(names)
    count = np.size(np.array(given, dtype=object), 0)
    require(count == len(names), f"{option} should have one entry for each of {list(names)}")
    return list(given)


def _lags(given: Any, names: Sequence[str], option: str, least: int) -> Lags:
    is_shared = not np.iterable(given) or not any(np.iterable(item) for item in given)
    result = []
    for entry in _for_each(given, names, option, absent=0, is_shared=is_shared):
        is_list = np.iterable(entry)
        for lag in entry if is_list else [entry]:
            whole(least if is_list else 0, MAX_STATES).check(f"each of {option}", lag)
        result.append(tuple(sorted(set(map(int, entry))) if is_list else range(1, entry + 1)))
    return tuple(result)
