"""The search for a static network's size, and its history."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import numpy as np

from lmnet.estimation.data import Data, Problem
from lmnet.model.member import Partition, respond
from lmnet.runtime.progress import Progress
from lmnet.selection.scores import EXACT, Step
from lmnet.selection.search import Candidate, Patience, Sizes, search

AnyStep = TypeVar("AnyStep", bound=Step)


class Criterion(NamedTuple):
    """What the steps' scores are, and how long to wait for a better one."""

    patience: Patience
    name: str = "AICc"
    column: str = "aicc"  # in the history


@dataclass
class History:
    """One entry for each size that growth passed through, and the size that was chosen."""

    table: list[dict[str, float]] = field(default_factory=list)
    partitions: dict[int, Partition] = field(default_factory=dict)
    chosen: int = 0
    stopped: str = "no local model has enough rows for another split"
    statuses: list[str] = field(default_factory=list)  # why each local model was not split


def choose_size(
    steps: Iterator[AnyStep],
    problem: Problem,
    sizes: Sizes,
    criterion: Criterion,
    progress: Progress,
) -> tuple[History, AnyStep]:
    """The best of some ever larger steps, or the one of the exact size.

    They are judged on the problem's validation rows if it has any, and else by their own scores.
    """
    history = History()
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
        history.table.append(entry)
        history.partitions[step.n_models] = step.partition
        progress.update(
            f"size {step.n_models}, training RMSE {rmse:.4g}", step.n_models / sizes.limit
        )
        return step

    def is_exact(step: Step) -> bool:
        return not sizes.exact and step.mse.max() <= EXACT

    def grow(candidates: list[Candidate[AnyStep]]) -> list[AnyStep | None]:
        step = None if is_exact(candidates[0].last) else next(steps, None)
        return [step and recorded(step)]

    (found,) = search([recorded(next(steps))], grow, sizes, criterion.patience, progress.halted)
    history.chosen, size = found.best.n_models, found.last.n_models
    if size >= sizes.limit:
        history.stopped = f"it reached {'n_models' if sizes.exact else 'max_models'}={size}"
    elif is_exact(found.last):
        history.stopped = "the fit is exact"
    elif criterion.patience.has_run_out(history.chosen, size):
        measure = "the validation error" if validation else criterion.name
        history.stopped = f"larger networks did not improve {measure}"
    else:
        history.stopped = progress.halted() or history.stopped
    return history, found.best


def _validation_mse(step: Step, data: Data) -> float:
    fitted = respond(step.coefficients, step.limits, step.partition.validity(data.z), data.terms)
    return float(np.average(np.square(data.y - fitted).mean(axis=0), weights=data.weights))
