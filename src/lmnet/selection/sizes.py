"""The search for a static network's size, and its history."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import numpy as np

from lmnet.estimation.data import Data, Problem, extent
from lmnet.model.arrays import Floats
from lmnet.model.member import Partition, respond
from lmnet.runtime.progress import Progress
from lmnet.selection.scores import BY_HEART, EXACT, Step
from lmnet.selection.search import Candidate, Patience, Sizes, search

_PROBED_ROWS = 3000  # on more, too few trees are averaged to even out the swing of one

AnyStep = TypeVar("AnyStep", bound=Step)


class Criterion(NamedTuple):
    """What the steps' scores are, and how long to wait for a better one."""

    patience: Patience
    name: str = "AICc"
    column: str = "aicc"  # in the history
    is_log_mse: bool = False


@dataclass
class History:
    """One entry for each size that growth passed through, and the size that was chosen."""

    table: list[dict[str, float]] = field(default_factory=list)
    partitions: dict[int, Partition] = field(default_factory=dict)
    chosen: int = 0
    stopped: str = "no local model has enough rows for another split"
    statuses: list[str] = field(default_factory=list)  # why each local model was not split
    score: float = np.inf  # of the chosen size


def choose_size(
    steps: Iterator[AnyStep],
    problem: Problem,
    sizes: Sizes,
    criterion: Criterion,
    progress: Progress,
) -> tuple[History, AnyStep]:
    """The best of some ever larger steps, or the one of the exact size.

    They are judged on the problem's validation rows if it has any, and else by their own scores.
    Those suppose independent rows, so a size is ruled out if far rows show it to be clearly worse,
    or if it swings beside the rows.
    """
    history, far_errors = History(), []
    if problem.size_limit and not sizes.exact:
        sizes = Sizes(None, min(sizes.most, problem.size_limit))
    far = problem.standardised(problem.far_rows) if problem.far_rows else None
    probes = _probes(problem) if far and len(problem.rows.X) > _PROBED_ROWS else None
    validation = problem.standardised(problem.validation) if problem.validation else None
    # Several outputs have no common unit, so their errors are given in standard deviations.
    unit = problem.outputs.scaling.scale[0] if len(problem.outputs) == 1 else 1.0

    def recorded(step: AnyStep) -> AnyStep:
        rmse = unit * np.sqrt(step.mse.mean())
        entry = {"n_models": step.n_models, "parameters": step.n_effective, "rmse": rmse}
        entry[criterion.column] = step.score
        if validation:
            mse = _validation_mse(step, validation)
            entry["validation_rmse"] = unit * np.sqrt(mse)
            step = replace(step, score=np.log(max(mse, EXACT)))
        elif far:
            far_errors.append(np.sqrt(_validation_mse(step, far)))
            best = min(far_errors)
            least = 2 * np.log(best / BY_HEART + 1e-300) if criterion.is_log_mse else -np.inf
            is_worse = far_errors[-1] > problem.veto * best
            is_vetoed = is_worse or (probes and _swings(step, probes))
            step = replace(step, score=np.inf if is_vetoed else max(step.score, least))
        history.table.append(entry)
        history.partitions[step.n_models] = step.partition
        done = step.n_models / sizes.limit
        progress.update(f"size {step.n_models}, training RMSE {rmse:.4g}", done)
        return step

    def is_exact(step: Step) -> bool:
        return not sizes.exact and step.mse.max() <= EXACT

    def grow(candidates: list[Candidate[AnyStep]]) -> list[AnyStep | None]:
        step = None if is_exact(candidates[0].last) else next(steps, None)
        return [step and recorded(step)]

    (found,) = search([recorded(next(steps))], grow, sizes, criterion.patience, progress.halted)
    history.chosen, size = found.best.n_models, found.last.n_models
    history.score = found.best.score
    if size == problem.size_limit and not sizes.exact:
        history.stopped = "larger networks did not do better on held-out groups"
    elif size >= sizes.limit:
        history.stopped = f"it reached {'n_models' if sizes.exact else 'max_models'}={size}"
    elif is_exact(found.last):
        history.stopped = "the fit is exact"
    elif criterion.patience.has_run_out(history.chosen, size):
        measure = "the validation error" if validation else criterion.name
        history.stopped = f"larger networks did not improve {measure}"
    else:
        history.stopped = progress.halted() or history.stopped
    return history, found.best


def _outputs(step: Step, data: Data) -> Floats:
    return respond(step.coefficients, step.limits, step.partition.validity(data.z), data.terms)


def _validation_mse(step: Step, data: Data) -> float:
    squares = np.square(data.y - _outputs(step, data))
    return float(np.average(squares.mean(axis=0), weights=data.weights))


def _probes(problem: Problem) -> Data:
    """The rows, each pushed away from another by a quarter of their distance, within their box."""
    X = problem.rows.X
    pushed = np.clip(X + (X - np.roll(X, 1, axis=0)) / 4, *extent(X))
    return problem.standardised(problem.rows._replace(X=pushed))


def _swings(step: Step, probes: Data) -> bool:
    """Whether an output leaves the targets' range by more than that range."""
    fitted = _outputs(step, probes)
    low, high = extent(probes.y.T)[..., None]
    beyond = np.abs(fitted - fitted.clip(low, high))
    return step.n_models > 1 and bool((beyond > high - low + 1e-6).any())
