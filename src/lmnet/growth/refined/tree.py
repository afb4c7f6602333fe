"""A growing tree whose gates and local models are refined together after each round of splits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from lmnet.estimation.curvature import Curvature
from lmnet.estimation.data import Data, Problem
from lmnet.estimation.devices import Host
from lmnet.estimation.passes import Passes
from lmnet.estimation.posterior import LEAST_NOISE, Estimate, floored, inflation, realistic
from lmnet.estimation.refiner import Refiner
from lmnet.estimation.robust import OutlierScreen
from lmnet.estimation.static_objective import StaticMisfit, residual_of
from lmnet.estimation.whitening import Stretch
from lmnet.growth.loop import Proposal, Step
from lmnet.growth.refined.probes import Probes
from lmnet.growth.refined.splits import Sprout, best_sprout
from lmnet.model.arrays import Floats
from lmnet.model.partitions.gates import GateTree
from lmnet.runtime.threads import added, together

# Cycles of evidence update and refinement, after a round of splits and at the end.
_LEAST_CYCLES, _ROUND_CYCLES, _POLISH_CYCLES = 3, 6, 12
_SETTLED = 0.02  # a cycle that lowers the squared error by less than this share is the last
_STEP_TOLERANCE = 1e-4  # likewise for one quasi-Newton step
# JᵀJ is formed on this many rows for each parameter; gradients always use all of them.
_CURVATURE_ROWS_PER_PARAMETER = 4
_LEAST_CURVATURE_ROWS = 3000
_LEVERAGE_ROWS = 3000
_FEW_ROWS = 100
_REMOTE_FOLLOW_UPS = 8
_BOLDNESS = 0.003  # the share of the roughness that counts as noise, until the fit gets down to it


@dataclass(frozen=True)
class RefinedStep(Step):
    estimate: Estimate
    leverage: Floats  # (outputs, the first rows)


class Aims(NamedTuple):
    locality: float  # the weight of the local models' own errors
    robust: bool  # screen for gross errors
    device: Host


class RefinedTree:
    """While an output's error is above its `roughness`, its noise is taken to be far less."""

    def __init__(
        self,
        data: Data,
        start: Estimate,
        aims: Aims,
        rng: np.random.Generator,
        halted: Callable[[], object],
        roughness: Floats | float = np.inf,
    ) -> None:
        self.roughness = roughness
        self.data, self.estimate, self.aims = data, start, aims
        self.rng, self.halted = rng, halted
        self.screen = OutlierScreen(data) if aims.robust else None
        self.n_rows = data.weights.sum()
        self.expected = start.noise  # the mean squared error on new rows
        self._measure()
        self.probes, _ = together(lambda: Probes(data, self._importance, rng), self._screen)
        self.lottery = rng.random(len(data))  # decides which rows the curvature is formed on

    def losses(self) -> dict[int, float]:
        partition, _ = self.estimate.layout.network(self.estimate.parameters)
        self.validity, _ = partition.flow(self.data.z)
        losses = self.validity @ (self._weights() * self.residual**2).sum(axis=0)
        return dict(zip(partition.tree.leaves.tolist(), losses, strict=True))

    def propose(self, node: int, min_rows: float) -> Proposal[Sprout] | None:
        validity = self.validity[self.estimate.layout.tree.spans[node, 0]]
        if validity @ self.data.weights <= 2 * min_rows:
            return None
        return Proposal(
            node,
            *best_sprout(
                self.data, validity, self.residual, self._weights(), self.estimate.prior, self.rng
            ),
        )

    def split(self, proposals: list[Proposal[Sprout]]) -> None:
        self._screen()
        self.probes.follow(self.estimate, self.expected)
        old = self.estimate
        term_anchors, gate_anchors, gates, contrasts = map(
            np.array, zip(*(p.cut for p in proposals), strict=True)
        )
        layout = old.layout.split(np.array([p.node for p in proposals]), term_anchors, gate_anchors)
        old_models, old_gates = old.layout.unpack(old.parameters)

        def grown(share: float) -> Floats:
            models = np.concatenate([old_models, share * contrasts.transpose(1, 0, 2)], axis=1)
            return layout.pack(models, np.vstack([old_gates, gates]))

        # Overlapping leaves have explained the same residual, so their contrasts shrink together.
        change = self.residual - residual_of(layout, grown(1.0), self.data, self.aims.device)
        pull = self._weights() * change
        share = np.vdot(pull, self.residual) / (np.vdot(pull, change) + 1e-300)
        # Among few rows the prior would explain any bend away as noise, so a split gets a start.
        noise = np.maximum(old.noise * min(len(self.data) / _FEW_ROWS, 1.0) ** 2, LEAST_NOISE)
        parameters = grown(min(max(share, 0.01), 1.0))
        self.estimate = Estimate(
            layout, parameters, old.prior.extended(len(gates)), noise, max(old.damping, 1.0)
        )

    def step(self) -> RefinedStep:
        self._refine(_ROUND_CYCLES)
        return self._judged()

    def polished(self) -> RefinedStep:
        self.probes.follow(self.estimate, self.expected)
        self._refine(_POLISH_CYCLES)
        return self._judged()

    def with_gates(self, partition: GateTree) -> RefinedStep:
        """Take other gates for the same tree, and fit only the local models to them."""
        old = self.estimate
        self.estimate = replace(
            old, parameters=old.layout.with_gates(old.parameters, partition), damping=0.0
        )
        self._improve(self._curvature().holding(partition.gates.size))
        return self._judged()

    def on_all_rows(self, problem: Problem, stretch: Stretch, holds_gates: bool) -> RefinedStep:
        """A few steps on all of a problem's rows, of which the tree's own are a sample.

        Each gradient is a pass over them all. The curvature is the sample's, scaled up.
        """
        start, cost = self.estimate, problem.weight * self.data.n_outputs / 2
        # An error is gross if it is well above any that the sample's screen has let pass.
        limits = 1.5 * (np.abs(self.residual) * (self.trust == 1)).max(axis=1, keepdims=True) + 1e-3
        passes = Passes(start, self.aims.locality, limits if self.aims.robust else None, stretch)
        misfit = partial(passes.misfit, problem)
        refiner = Refiner(
            misfit, start.prior.precision, _STEP_TOLERANCE * cost, self.halted, _REMOTE_FOLLOW_UPS
        )
        curvature = self._curvature().scaled(problem.weight / self.n_rows)
        curvature = curvature.holding(start.layout.gate_anchors.size * holds_gates)
        self.estimate = replace(
            start, parameters=refiner.improve(start.parameters, curvature, start.damping).parameters
        )
        self._measure()
        return self._judged()

    def _refine(self, max_cycles: int) -> None:
        is_root = self.estimate.layout.tree.n_leaves == 1
        for cycle in range(1, max_cycles + 1):
            curvature = self._curvature()
            gain = self._improve(self._learn_strengths(curvature) if cycle > 1 else curvature)
            is_wild = self.probes.inspect(self.estimate)
            if is_root:  # the first plane is cheap, and must be right whatever the time limit
                self._screen()
            elif self.halted() or (cycle >= _LEAST_CYCLES and gain < _SETTLED and not is_wild):
                break

    def _improve(self, curvature: Curvature) -> float:
        """One step of the refiner. Gives the share by which the cost fell."""
        old, cost = self.estimate, self.n_rows * self.data.n_outputs / 2
        parts = [self._misfit(*own) for own in self.probes.beside(self.data, self._weights())]

        def misfit(parameters: Floats) -> tuple[float, Floats]:
            return reduce(added, (part(parameters) for part in parts))

        refiner = Refiner(misfit, old.prior.precision, _STEP_TOLERANCE * cost, self.halted)
        parameters, gain, damping = refiner.improve(old.parameters, curvature, old.damping)
        self.estimate = replace(old, parameters=parameters, damping=min(damping, 1e8))
        self._measure()
        return gain / cost

    def _learn_strengths(self, curvature: Curvature) -> Curvature:
        """Update the prior and the noise. Gives the curvature under the new noise."""
        old = self.estimate
        new = old.updated(curvature.factor(old.prior.precision), self._mse(), self.n_rows)
        if (is_bold := self._mse() > self.roughness).any():
            noise = np.where(
                is_bold, np.maximum(_BOLDNESS * self.roughness, LEAST_NOISE), new.noise
            )
            new = replace(new, noise=noise)
        self.estimate = new
        ratios = old.noise / self.estimate.noise
        return (
            self._curvature()
            if ratios.max() > 1.2 * ratios.min()
            else curvature.scaled(ratios.mean())
        )

    def _judged(self) -> RefinedStep:
        estimate, first = self.estimate, np.arange(min(len(self.data), _LEVERAGE_ROWS))
        # The probes carry what earlier networks learned from each row, so they are left out here.
        posterior = (
            self._misfit(*self._curvature_rows(len(first)))
            .curvature(estimate.parameters, estimate.noise.min())
            .factor(estimate.prior.precision)
        )
        head = self._misfit(self.data.take(first), self._weights()[:, first])
        leverage = realistic(head.leverage(estimate.parameters, posterior, estimate.noise.min()))
        mse, squares = self._mse(), (self.trust * self.residual**2)[:, first]
        self.expected = floored(mse * inflation(squares, leverage, head.data.weights))
        return RefinedStep(
            *estimate.layout.network(estimate.parameters),
            self.residual**2 @ self.data.weights / self.n_rows,
            estimate.determined(posterior).sum() / self.data.n_outputs,
            estimate.score(posterior, mse, self.expected, self.n_rows),
            estimate,
            leverage,
        )

    def _misfit(self, data: Data, weights: Floats) -> StaticMisfit:
        return StaticMisfit(
            self.estimate.layout, data, weights, self.aims.locality, self.aims.device
        )

    def _measure(self) -> None:
        self.residual = residual_of(
            self.estimate.layout, self.estimate.parameters, self.data, self.aims.device
        )

    def _screen(self) -> None:
        self.trust = (
            self.screen.trust(self.residual) if self.screen else np.ones_like(self.residual)
        )

    def _mse(self) -> Floats:
        return self.trust * self.residual**2 @ self.data.weights / self.n_rows

    def _weights(self) -> Floats:
        return self.trust * self.data.weights / self.estimate.noise[:, None]

    def _curvature(self) -> Curvature:
        estimate = self.estimate
        misfit = self._misfit(*self.probes.joined(*self._curvature_rows()))
        return misfit.curvature(estimate.parameters, estimate.noise.min())

    def _curvature_rows(self, certain: int = 0) -> tuple[Data, Floats]:
        """A sample that holds the first `certain` rows, weighted to stand for all rows."""
        layout = self.estimate.layout
        size = layout.term_anchors.size + layout.gate_anchors.size
        count = max(_CURVATURE_ROWS_PER_PARAMETER * size, _LEAST_CURVATURE_ROWS)
        if count >= len(self.data):
            return self.data, self._weights()
        chance = np.minimum(count * self._importance, 1.0)
        chance[:certain] = 1.0
        rows = np.flatnonzero(self.lottery < chance)
        return self.data.take(rows), self._weights()[:, rows] / chance[rows]

    @cached_property
    def _importance(self) -> Floats:
        """Rows far from the others shape the curvature most, so they are sampled more often."""
        points = np.clip(self.data.affine_z, -10, 10)
        gram = points @ points.T / len(self.data) + 1e-6 * np.eye(len(points))
        squares = np.einsum("tn,tn->n", points, np.linalg.inv(gram) @ points)
        reach = np.sqrt(squares) * squares * self.data.weights
        return reach / reach.sum()
