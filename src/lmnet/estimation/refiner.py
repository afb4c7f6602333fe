"""The Levenberg-Marquardt refiner.

Forming JᵀJ costs as much as dozens of gradients. So each damped step is followed by quasi-Newton
steps, which start from its factorisation and correct it with the gradients that they see.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmnet.estimation.curvature import Curvature, Factor
from lmnet.estimation.prior import Prior
from lmnet.model.arrays import Floats
from lmnet.runtime.threads import added

_ATTEMPTS = 10  # to find a damping under which the cost falls
_BACKTRACKS = 5
# Damping holds each parameter by its prior, and by this share of its own curvature (Marquardt).
_MARQUARDT = 1e-4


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
    """Minimises `objective + prior`. Both give a cost and its gradient.

    A quasi-Newton step that gains less than `tolerance` is the last.
    """

    objective: Callable[[Floats], tuple[float, Floats]]
    prior: Prior
    tolerance: float
    quasi_newton_steps: int
    halted: Callable[[], object]

    def step(self, parameters: Floats, curvature: Curvature, damping: float) -> Outcome:
        """One damped Gauss-Newton step, and the quasi-Newton steps that follow it."""
        start = self._at(parameters)
        if not np.isfinite(start.cost):
            return Outcome(parameters, 0.0, damping)
        metric = self.prior.precision + _MARQUARDT * curvature.diagonal()
        for _ in range(_ATTEMPTS):
            factor = curvature.factor(self.prior.curvature + damping * metric)
            step = -factor.solve(start.gradient)
            point = self._at(parameters + step)
            promised = -0.5 * start.gradient @ step
            if point.cost < start.cost:
                agreement = (start.cost - point.cost) / promised
                damping *= 0.3 if agreement > 0.7 else 1.5 if agreement < 0.3 else 1.0
                point = self._quasi_newton(start, point, factor)
                return Outcome(point.parameters, start.cost - point.cost, damping)
            if promised < 1e-3 * self.tolerance or self.halted():
                break
            damping = min(max(6 * damping, 0.1), 1e10)
        return Outcome(parameters, 0.0, damping)

    def _at(self, parameters: Floats) -> Point:
        return Point(parameters, *added(self.objective(parameters), self.prior(parameters)))

    def _quasi_newton(self, previous: Point, point: Point, factor: Factor) -> Point:
        """L-BFGS, with the damped Gauss-Newton matrix as its first guess of the Hessian."""
        pairs: list[tuple[Floats, Floats]] = []
        for count in range(self.quasi_newton_steps):
            if (count > 2 and previous.cost - point.cost < self.tolerance) or self.halted():
                break
            moved = point.parameters - previous.parameters
            turned = point.gradient - previous.gradient
            if (bend := moved @ turned) > 1e-12:
                pairs.append((moved / np.sqrt(bend), turned / np.sqrt(bend)))
            better = self._line_search(point, _direction(point.gradient, pairs, factor))
            if better is None:
                break
            previous, point = point, better
        return point

    def _line_search(self, point: Point, step: Floats) -> Point | None:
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
