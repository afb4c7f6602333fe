"""The Levenberg-Marquardt refiner.

Forming JᵀJ costs as much as dozens of gradients. So each damped step is followed by quasi-Newton
steps, which start from its factorisation and correct it with the gradients that they see.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmnet.estimation.curvature import Curvature, Factor
from lmnet.model.arrays import Floats

_ATTEMPTS = 10  # to find a damping under which the cost falls
_BACKTRACKS = 5


class Point(NamedTuple):
    parameters: Floats
    cost: float
    gradient: Floats


class Outcome(NamedTuple):
    parameters: Floats
    gain: float
    damping: float


@dataclass(frozen=True)
class Refiner:
    """Minimises `misfit(p) + sum(precision * p²) / 2`.

    `misfit` gives half the weighted squared error and its gradient. It may give an infinite cost
    for parameters that it cannot evaluate. A step that gains less than `tolerance` is the last.
    Damping is in multiples of the `metric`, which by default is the precision.
    """

    misfit: Callable[[Floats], tuple[float, Floats]]
    precision: Floats
    tolerance: float
    halted: Callable[[], object]
    follow_ups: int = 30
    metric: Floats | None = None

    def improve(self, parameters: Floats, curvature: Curvature, damping: float) -> Outcome:
        """One damped step and its follow-ups."""
        start = self._at(parameters)
        for _ in range(_ATTEMPTS):
            factor = curvature.factor(
                self.precision + damping * (self.precision if self.metric is None else self.metric)
            )
            step = -factor.solve(start.gradient)
            point = self._at(parameters + step)
            if point.cost < start.cost:
                agreement = (start.cost - point.cost) / (-0.5 * start.gradient @ step)
                damping *= 0.3 if agreement > 0.7 else 1.5 if agreement < 0.3 else 1.0
                point = self._follow_up(start, point, factor)
                return Outcome(point.parameters, start.cost - point.cost, damping)
            if -start.gradient @ step < 1e-3 * self.tolerance or self.halted():
                break
            damping = max(6 * damping, 0.1)
        return Outcome(parameters, 0.0, damping)

    def _at(self, parameters: Floats) -> Point:
        cost, gradient = self.misfit(parameters)
        pull = self.precision * parameters
        return Point(parameters, cost + 0.5 * float(pull @ parameters), gradient + pull)

    def _follow_up(self, previous: Point, point: Point, factor: Factor) -> Point:
        """L-BFGS, with the damped Gauss-Newton matrix as its first guess."""
        pairs: list[tuple[Floats, Floats]] = []
        for count in range(self.follow_ups):
            if (count > 2 and previous.cost - point.cost < self.tolerance) or self.halted():
                break
            moved, turned = (
                point.parameters - previous.parameters,
                point.gradient - previous.gradient,
            )
            if (bend := moved @ turned) > 1e-12:
                pairs.append((moved / np.sqrt(bend), turned / np.sqrt(bend)))
            better = self._search(point, _direction(point.gradient, pairs, factor))
            if better is None:
                break
            previous, point = point, better
        return point

    def _search(self, point: Point, step: Floats) -> Point | None:
        """Shorten a step, by the parabola through what is known, until the cost falls."""
        for _ in range(_BACKTRACKS):
            slope = float(point.gradient @ step)
            if not slope < 0:
                break
            trial = self._at(point.parameters + step)
            if trial.cost < point.cost:
                return trial
            step = step * min(0.5, max(0.1, -slope / (2 * (trial.cost - point.cost - slope))))
        return None


def _direction(gradient: Floats, pairs: list[tuple[Floats, Floats]], factor: Factor) -> Floats:
    """The two-loop recursion, for pairs of step and gradient change whose product is one."""
    vector, shares = -gradient, []
    for moved, turned in reversed(pairs):
        shares.append(moved @ vector)
        vector -= shares[-1] * turned
    vector = factor.solve(vector)
    if pairs:
        turned = pairs[-1][1]
        vector *= min(max(1 / float(turned @ factor.solve(turned)), 0.01), 10.0)
    for (moved, turned), share in zip(pairs, reversed(shares), strict=True):
        vector += (share - turned @ vector) * moved
    return vector
