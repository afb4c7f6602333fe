"""Hartmann and Nelles's automatic smoothness adjustment."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from lmnet.estimation.data import Problem
from lmnet.estimation.linear.local_models import centres_of
from lmnet.model.arrays import Floats
from lmnet.model.partitions.gates import GateTree

_STEP = 1.05  # fine enough that no gate gets much sharper than it has to be
# Centres move as gates sharpen, so one call stops at about twice the steepness.
_MAX_STEPS = 15
_SAMPLE_ROWS = 50_000
_MAX_ROUNDS = 60  # by then a gate is a hard switch in float64


@dataclass(frozen=True)
class Adjustment:
    """Sharpens gates until every local model has `min_activation` at its centre.

    The rule "uniform" is the paper's: all gates together. "softest" takes, above each weak local
    model, only the gate that costs it most, and leaves the rest of the network smooth.
    """

    min_activation: float
    rule: Literal["softest", "uniform"]

    def factors(self, partition: GateTree, centres: Floats, within: int) -> Floats:
        """What to multiply each gate by, for centres (axes, models). All ones when done.

        Only gates under the node `within` change. A model that they cannot help is passed over.
        """
        sides, gates = partition.tree.sides, partition.gates
        movable = partition.tree.under(within)[partition.tree.splits]
        weak = partition.validity(centres).diagonal() < self.min_activation
        margins = sides[:, weak] * (gates[:, :1] + gates[:, 1:] @ centres[:, weak])
        margins[sides[:, weak] == 0] = np.inf
        reachable = expit(margins[~movable]).prod(axis=0) > self.min_activation
        margins = margins[:, reachable]
        factors = np.ones(len(gates))
        for _ in range(_MAX_STEPS):
            shares = expit(margins * factors[:, None])
            shares = shares[:, shares.prod(axis=0) < self.min_activation]
            if shares.size == 0:
                break
            softest = np.where(movable[:, None], shares, np.inf).argmin(axis=0)
            factors[movable if self.rule == "uniform" else softest] *= _STEP
        return factors

    def settle(
        self, partition: GateTree, problem: Problem, within: int, rounds: int = _MAX_ROUNDS
    ) -> GateTree:
        """Sharpen until the activations hold at the exact centres of all training rows."""
        if len(problem.rows.X) > 2 * _SAMPLE_ROWS:  # a sample gets nearly there, in cheap rounds
            partition = self.settle(partition, problem.for_search(_SAMPLE_ROWS), within, rounds)
        for _ in range(rounds):
            centres, _ = problem.features.evaluate(centres_of(partition, problem))
            factors = self.factors(partition, centres, within)
            if (factors == 1).all():
                break
            partition = partition.with_gates(partition.gates * factors[:, None])
        return partition
