"""The misfit on more rows than are held at once: each evaluation is a pass over them all."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lmnet.estimation.data import Data, Problem, Rows
from lmnet.estimation.posterior import Estimate
from lmnet.estimation.robust import trust_within
from lmnet.estimation.static_objective import Placed, StaticMisfit
from lmnet.estimation.whitening import Stretch
from lmnet.model.arrays import Floats


@dataclass(frozen=True)
class Passes:
    """Errors past the `limits` are gross. The `start` judges that, so the cost is one function."""

    start: Estimate
    locality: float
    limits: Floats | None  # (outputs, 1)
    stretch: Stretch

    def misfit(self, problem: Problem, parameters: Floats) -> tuple[float, Floats]:
        layout = self.start.layout
        first, now = Placed.of(layout, self.start.parameters), Placed.of(layout, parameters)
        height = problem.features.basis.n_terms // 2 + 1
        cost, *slopes = problem.total(partial(self._on_chunk, first, now), height)
        return float(cost), layout.pull_back(*slopes)

    def _on_chunk(
        self, first: Placed, now: Placed, _: Rows, data: Data
    ) -> tuple[float, Floats, Floats]:
        data = self.stretch.apply(data)
        weights = data.weights / self.start.noise[:, None]
        misfit = StaticMisfit(self.start.layout, data, weights, self.locality)
        if self.limits is not None:
            trust = trust_within(self.limits, np.abs(misfit.residual(first)))
            misfit = replace(misfit, weights=weights * trust)
        return misfit.sums(now)
