"""HILOMOT: the hierarchical local model tree."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from lmnet.estimation.data import Data, Problem
from lmnet.estimation.linear.least_squares import LeastSquares
from lmnet.growth.hilomot.smoothness import Adjustment
from lmnet.growth.hilomot.tree import GrowingTree
from lmnet.model.partitions.gates import GateTree
from lmnet.regressors.grown import GrownRegressor


@dataclass(repr=False, eq=False)
class HilomotRegressor(GrownRegressor[GateTree]):
    """A tree of sigmoid gates on optimised planes, whose local models can be read one by one.

    Parameters
    ----------
    n_models : int, optional
        The exact number of local models. By default AICc or validation rows choose it.
    max_models : int
        The most that may be chosen.
    degree : int
        Of the local polynomials: 0 is constant and 1 is linear.
    basis : function, optional
        Maps the consequent inputs (rows, inputs) to the terms (rows, terms) of a local model,
        in place of the polynomial. A constant is always added.
    premise, consequent : list of names or indices, optional
        The inputs of the validities and of the local models. By default, all.
    estimation : "local", "global" or "hybrid"
        Fit each local model to its own region, all together to the error of the blend, or ever
        larger subtrees together, from the leaves up.
    ridge : float
        The penalty on squared coefficients of standardised terms, as in scikit-learn's Ridge.
    oblique : bool
        If False, each gate looks at one input.
    smoothness : float
        Multiplies the width of every transition, before any adjustment.
    min_activation : float or None
        Gates are sharpened until each local model has this validity at its centre. None keeps
        the widths that the distances between centres give.
    sharpening : "softest" or "uniform"
        Sharpen the softest gate above each weak local model, or all gates together.
    warm_start : bool
        If True, `fit` grows on from the fitted partition.
    random_state : int, RandomState or None
        Draws the sample on which a large leaf's split is searched.
    n_jobs : int or None
        Threads for passes over many rows, and for a committee; -1 is all cores. The result does not
        depend on it.
    verbose : bool
        Show progress on standard error.
    """

    title = "HILOMOT"
    _advice = "fit with local estimation and a higher min_activation"

    _: KW_ONLY
    oblique: bool = True
    min_activation: float | None = 0.95
    sharpening: Literal["softest", "uniform"] = "softest"

    def _adjustment(self) -> Adjustment | None:
        return Adjustment(self.min_activation, self.sharpening) if self.min_activation else None

    def _root(self, data: Data) -> GateTree:
        return GateTree.root(len(data.z))

    def _growing(
        self, data: Data, start: GateTree, within: int, least_squares: LeastSquares
    ) -> GrowingTree:
        gates = self.oblique, self.smoothness, self._adjustment()
        return GrowingTree(data, start, within, least_squares, *gates)

    def _settled(self, partition: GateTree, problem: Problem, within: int) -> GateTree:
        adjustment = self._adjustment()
        return adjustment.settle(partition, problem, within) if adjustment else partition
