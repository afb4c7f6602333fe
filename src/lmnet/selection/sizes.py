"""The choice of a network's size, from the steps of its growth."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lmnet.estimation.data import Data, Problem
from lmnet.growth.loop import EXACT, AnyStep, Step
from lmnet.model.member import Partition, respond
from lmnet.runtime.progress import Progress


class Sizes(NamedTuple):
    exact: int | None
    most: int

    @property
    def limit(self) -> int:
        return self.exact or self.most


class Judge(NamedTuple):
    """How to read the steps' scores."""

    column: str
    name: str
    # Growth goes on past the best size by `patience` models or a `share` of it, whichever is more.
    patience: int
    share: float
    margin: float = 0.0  # by which a larger network must be better


AICC = Judge("aicc", "AICc", patience=6, share=0.3)


@dataclass
class History:
    """One entry for each size that growth passed through, and the size that was chosen."""

    table: list[dict[str, float]] = field(default_factory=list)
    partitions: dict[int, Partition] = field(default_factory=dict)
    chosen: int = 0
    stopped: str = "no local model has enough rows for another split"
    statuses: list[str] = field(default_factory=list)  # why each local model was not split


def choose_size(
    steps: Iterator[AnyStep], problem: Problem, sizes: Sizes, judge: Judge, progress: Progress
) -> tuple[History, AnyStep]:
    """Consume steps until the size is the exact one, or else until larger ones stop paying.

    Sizes are judged on the problem's validation rows if it has any, and otherwise by the steps'
    own scores. The best size is chosen, not the last.
    """
    best = next(steps)
    history, least = History(chosen=best.partition.n_models), np.inf
    validation = problem.standardised(problem.validation) if problem.validation else None
    # Several outputs have no common unit, so their errors are given in standard deviations.
    unit = problem.outputs.scaling.scale[0] if len(problem.outputs) == 1 else 1.0
    for step in itertools.chain([best], steps):
        size, score = step.partition.n_models, step.score
        entry = {
            "n_models": size,
            "parameters": step.n_effective,
            "rmse": unit * np.sqrt(step.mse.mean()),
            judge.column: score,
        }
        if validation:
            mse = _validation_mse(step, validation)
            score, entry["validation_rmse"] = np.log(max(mse, EXACT)), unit * np.sqrt(mse)
        history.table.append(entry)
        history.partitions[size] = step.partition
        progress.update(f"size {size}, training RMSE {entry['rmse']:.4g}")
        if score < least - judge.margin or sizes.exact:
            least, best, history.chosen = score, step, size
        if size >= sizes.limit:
            history.stopped = f"it reached {'n_models' if sizes.exact else 'max_models'}={size}"
        elif not sizes.exact and step.mse.max() <= EXACT:
            history.stopped = "the fit is exact"
        elif size >= history.chosen + max(judge.patience, judge.share * history.chosen):
            measure = "the validation error" if validation else judge.name
            history.stopped = f"larger networks did not improve {measure}"
        elif reason := progress.halted():
            history.stopped = reason
        else:
            continue
        break
    return history, best


def _validation_mse(step: Step, data: Data) -> float:
    fitted = respond(step.coefficients, step.limits, step.partition.validity(data.z), data.terms)
    return float(np.average(np.square(data.y - fitted).mean(axis=0), weights=data.weights))
