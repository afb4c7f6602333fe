"""LOLIMOT: the local linear model tree."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec.structs import replace

from lmnet.fitting.data import Data
from lmnet.fitting.estimation import Estimation
from lmnet.fitting.least_squares import LeastSquares
from lmnet.fitting.lolimot import GrowingBoxes
from lmnet.model.arrays import Floats
from lmnet.model.gaussians import Gaussians
from lmnet.model.tree import Tree
from lmnet.regressors.grown import GrownRegressor
from lmnet.regressors.tables import Columns


class LolimotRegressor(GrownRegressor[Gaussians]):
    """Normalised Gaussians on boxes that are halved along one input at a time.

    The parameters mean what they mean in `HilomotRegressor`. At a `smoothness` of 1, a
    Gaussian's sigma is a third of its box's width.
    """

    title = "LOLIMOT"

    def __init__(
        self,
        n_models: int | None = None,
        *,
        max_models: int = 100,
        degree: int = 1,
        basis: Callable[[Floats], Any] | None = None,
        premise: Columns = None,
        consequent: Columns = None,
        estimation: Estimation = "local",
        ridge: float = 0.0,
        smoothness: float = 1.0,
        warm_start: bool = False,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.n_models = n_models
        self.max_models = max_models
        self.degree = degree
        self.basis = basis
        self.premise = premise
        self.consequent = consequent
        self.estimation = estimation
        self.ridge = ridge
        self.smoothness = smoothness
        self.warm_start = warm_start
        self.random_state = random_state
        self.verbose = verbose

    def _root(self, data: Data) -> Gaussians:
        low, high = data.z.min(axis=1), data.z.max(axis=1)
        margin = np.where(high - low < 1e-9, 1.0, 0.0)  # a constant input still needs a width
        return Gaussians.on_boxes((low - margin)[None], (high + margin)[None], 1.0, Tree.of([]))

    def _growing(
        self, data: Data, start: Gaussians, within: int, least_squares: LeastSquares
    ) -> GrowingBoxes:
        return GrowingBoxes(
            data, replace(start, smoothness=float(self.smoothness)), within, least_squares
        )
