"""The static objective on more rows than are held at once. Each evaluation is a pass over all."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lmnet.estimation.data import Data, Problem, Rows
from lmnet.estimation.estimate import Effort, Estimate
from lmnet.estimation.objective.squares import Squares
from lmnet.estimation.objective.static import StaticObjective
from lmnet.estimation.refiner import Refiner
from lmnet.estimation.robust import credence_within
from lmnet.estimation.structure.derivatives import DeviceTree
from lmnet.estimation.structure.whitening import Whitening
from lmnet.model.arrays import Floats


def stepped_on_all_rows(
    estimate: Estimate[StaticObjective], problem: Problem, effort: Effort, n_held: int
) -> Estimate[StaticObjective]:
    """After one step of the refiner on all of a problem's rows, of which the estimate's are a
    sample. The curvature is the sample's, scaled up. The last `n_held` parameters stay."""
    objective, start = estimate.objective, estimate.parameters
    structure, sample = objective.structure, objective.sample
    # An error is gross if it is well above any that has passed in the sample.
    passed = np.abs(objective.errors) * (objective.credence == 1)
    limits = 1.5 * passed.max(axis=1, keepdims=True) + 1e-3 if sample.is_robust else None
    first = DeviceTree(structure.layout, start)
    chunk = _Chunk(structure.whitening, objective.noise, sample.locality, first, limits)

    def on_all_rows(parameters: Floats) -> tuple[float, Floats]:
        sums = partial(chunk.sums, DeviceTree(structure.layout, parameters))
        cost, *gradient = problem.total(sums, sample.data.n_terms // 2 + 1)
        return float(cost), structure.layout.pull_back(*gradient)

    ratio = problem.weight / objective.n_rows
    prior = objective.prior.holding_last(n_held)
    tolerance = ratio * (effort.tolerance * objective.usual_cost)
    refiner = Refiner(on_all_rows, prior, tolerance, effort.quasi_newton_steps, effort.halted)
    outcome = refiner.step(start, objective.curvature(start).scaled(ratio), estimate.damping)
    return Estimate.at(objective, outcome.parameters, estimate.n_effective)


class _Chunk(NamedTuple):
    """All that another machine needs for a chunk's sums. Errors past the `limits` are gross. The
    `first` tree judges that, so that the cost stays one function during the step."""

    whitening: Whitening
    noise: Floats  # (outputs,)
    locality: float
    first: DeviceTree
    limits: Floats | None  # (outputs, 1)

    def sums(self, tree: DeviceTree, _: Rows, data: Data) -> tuple[float, Floats, Floats]:
        weights = data.weights / self.noise[:, None]
        squares = Squares(tree.layout, self.whitening.apply(data), weights, self.locality)
        if self.limits is not None:
            credence = credence_within(self.limits, np.abs(squares.residuals(self.first)))
            squares = replace(squares, weights=weights * credence)
        return squares.sums(tree)
