"""The forms that compete, and the estimates that they start from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from lmnet.dynamic.data.runs import Runs
from lmnet.dynamic.forms import Form
from lmnet.dynamic.objective.noise import CORRELATION_ROWS, correlation_times
from lmnet.dynamic.objective.simulation_error import LoopEstimate
from lmnet.dynamic.objective.task import Task
from lmnet.dynamic.starts.dead_time import dead_times
from lmnet.dynamic.starts.first_fits import from_linear, from_one_step
from lmnet.estimation.estimate import Effort

_ORDERS = (2, 1, 3, 4, 5, 6, 8)  # of a state space; with over two outputs, also 10
_NARX_ORDERS = (1, 2, 3, 5)
_ARX_ORDERS = (1, 2, 3, 4, 6, 10, 16)
_ONE_STEP_MODELS = 3
_SLOW = 0.04  # an output may integrate if it stays correlated for this share of the record


@dataclass(frozen=True)
class CandidateForm:
    form: Form
    start: Callable[[Task, Effort], LoopEstimate] = from_linear
    grows: bool = True
    refines: bool = True  # if not, it stays a fit to the one-step errors
    competes: bool = True  # if not, it is only the linear baseline


def all_forms(runs: Runs, max_models: int) -> list[CandidateForm]:
    """What `identify` tries."""
    n_outputs, found = len(runs.y_names), dead_times(runs)
    longest, no_delays, forms = max(found, default=0), [0] * len(found), []
    # The slow start of a high-order response looks like dead time, so none is tried as well.
    for delays in [found, no_delays] if 0 < longest <= max(_ORDERS) else [found]:
        forms += [Form.state_space(n, [False] * n_outputs, delays) for n in orders(runs)]
        narx_orders = [n for n in _NARX_ORDERS if n == 1 or n * n_outputs <= 12]
        forms += [Form.narx(n, n_outputs, delays) for n in narx_orders]
    times = correlation_times(runs.y - runs.y.mean(axis=0))
    is_slow = times > _SLOW * min(len(runs), CORRELATION_ROWS)
    if is_slow.any():
        forms += [Form.state_space(n_outputs + n, is_slow.tolist(), found) for n in range(3)]
    arx_orders = [n for n in _ARX_ORDERS if n * n_outputs <= 24]
    arx = [Form.narx(n, n_outputs, no_delays if longest <= n else found) for n in arx_orders]
    least_squares = [CandidateForm(form, grows=False, refines=False) for form in arx]
    one_step = one_step_start(Form.narx(3 if n_outputs == 1 else 2, n_outputs, found), max_models)
    return [*map(CandidateForm, forms), *least_squares, *one_step]


def orders(runs: Runs) -> tuple[int, ...]:
    """The numbers of states to try, the likeliest first."""
    return _ORDERS + (10,) * (len(runs.y_names) > 2)


def one_step_start(form: Form, max_models: int) -> list[CandidateForm]:
    """Where a plant has no linear response to speak of, a linear model is a poor start."""
    size = min(_ONE_STEP_MODELS, max_models)
    return [CandidateForm(form, partial(from_one_step, n_models=size))] if size > 1 else []
