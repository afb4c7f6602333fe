"""LOLIMOT: the local linear model tree."""

import numpy as np
from msgspec.structs import replace

from lmnet.estimation.data import Data
from lmnet.estimation.linear.least_squares import LeastSquares
from lmnet.growth.lolimot import GrowingBoxes
from lmnet.model.partitions.gaussians import Gaussians
from lmnet.model.partitions.tree import Tree
from lmnet.regressors.grown import GrownRegressor


class LolimotRegressor(GrownRegressor[Gaussians]):
    """Normalised Gaussians on boxes that are halved along one input at a time.

    The parameters mean what they mean in `HilomotRegressor`. At a `smoothness` of 1, a
    Gaussian's sigma is a third of its box's width.
    """

    title = "LOLIMOT"

    def _root(self, data: Data) -> Gaussians:
        low, high = data.z.min(axis=1), data.z.max(axis=1)
        margin = np.where(high - low < 1e-9, 1.0, 0.0)  # a constant input still needs a width
        return Gaussians.on_boxes((low - margin)[None], (high + margin)[None], 1.0, Tree.of([]))

    def _growing(
        self, data: Data, start: Gaussians, within: int, least_squares: LeastSquares
    ) -> GrowingBoxes:
        start = replace(start, smoothness=float(self.smoothness))
        return GrowingBoxes(data, start, within, least_squares)
