"""The choice of a network's size, from the steps of its growth."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from lmnet.fitting.data import Problem
from lmnet.fitting.growth import Step
from lmnet.fitting.progress import Progress
from lmnet.model.arrays import Floats
from lmnet.model.network import Partition, blend

# A mean squared error below this share of the variance is rounding, and nothing is left to gain.
EXACT = 1e-18
# Growth goes on past the best size by this many models, or this share of it, whichever is more.
_PATIENCE = 6
_PATIENCE_SHARE = 0.3


def aicc(mse: Floats, freedom: float, n_rows: float) -> float:
    """Akaike's criterion, corrected for small samples and summed over the outputs."""
    k = freedom + 1  # the noise variance counts too
    if n_rows <= k + 1:
        return np.inf
    return float(
        (n_rows * np.log(np.maximum(mse, EXACT)) + 2 * k * n_rows / (n_rows - k - 1)).sum()
    )


@dataclass
class History:
    """One entry for each size that growth passed through, and the size that was chosen."""

    table: list[dict[str, float]] = field(default_factory=list)
    partitions: dict[int, Partition] = field(default_factory=dict)
    chosen: int = 0
    stopped: str = "no local model has enough rows for another split"


def choose_size(
    steps: Iterable[Step],
    problem: Problem,
    n_rows: float,
    n_models: int | None,
    max_models: int,
    progress: Progress,
) -> History:
    """Consume steps until the size is `n_models`, or else until larger ones stop paying.

    Sizes are judged on the problem's validation rows if it has any, and otherwise by AICc for
    `n_rows` rows. The best size is chosen, not the last.
    """
    history, best = History(), np.inf
    validation = problem.standardised(problem.validation) if problem.validation else None
    # Several outputs have no common unit, so their errors are given in standard deviations.
    unit = problem.outputs.scaling.scale[0] if len(problem.outputs) == 1 else 1.0
    for step in steps:
        size = step.partition.n_models
        score = aicc(step.mse, step.freedom, n_rows)
        entry = {
            "n_models": size,
            "parameters": step.freedom,
            "rmse": unit * np.sqrt(step.mse.mean()),
            "aicc": score,
        }
        if validation:
            fitted = blend(
                step.coefficients, step.partition.validity(validation.z), validation.terms
            )
            squares = np.square(validation.y - fitted).mean(axis=0)
            score = max(np.average(squares, weights=validation.weights), EXACT)
            entry["validation_rmse"] = unit * np.sqrt(score)
        history.table.append(entry)
        history.partitions[size] = step.partition
        progress.update(f"{size} local models, training RMSE {entry['rmse']:.4g}")
        if score < best or n_models or not history.chosen:
            best, history.chosen = score, size
        if size >= (n_models or max_models):
            history.stopped = f"it reached {'n_models' if n_models else 'max_models'}={size}"
        elif not n_models and step.mse.max() <= EXACT:
            history.stopped = "the fit is exact"
        elif size >= history.chosen + max(_PATIENCE, _PATIENCE_SHARE * history.chosen):
            judge = "the validation error" if validation else "AICc"
            history.stopped = f"larger networks did not improve {judge}"
        else:
            continue
        break
    return history
