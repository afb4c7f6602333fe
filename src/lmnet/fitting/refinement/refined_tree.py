"""A growing tree whose gates and local models are refined together after each round of splits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lmnet.fitting.data import Data
from lmnet.fitting.growth import Growing, Proposal, Step, worst_first
from lmnet.fitting.calibration import unfitted
from lmnet.fitting.outliers import OutlierScreen
from lmnet.fitting.refinement import noise
from lmnet.fitting.refinement.contrasts import Contrasts
from lmnet.fitting.refinement.curvature import Curvature, Factor
from lmnet.fitting.refinement.prior import Prior
from lmnet.fitting.refinement.refiner import Refiner
from lmnet.fitting.refinement.sprouts import Sprout, best_sprout
from lmnet.fitting.refinement.static import StaticMisfit
from lmnet.model.arrays import Floats, Ints

_GROWTH = 0.4  # the share of leaves that split in a round
_MIN_CYCLES, _MAX_CYCLES = 3, 6  # of refinement and evidence update, after a round
_POLISH_CYCLES = 12
_SETTLED = 0.02  # a cycle that lowers the squared error by less than this share is the last
_STEP_TOLERANCE = 1e-4  # likewise for one quasi-Newton step
_LEAST_NOISE = 1e-12
# JᵀJ is formed on this many rows for each parameter; gradients always use all of them.
_CURVATURE_ROWS_PER_PARAMETER = 4
_LEAST_CURVATURE_ROWS = 3000
_LEVERAGE_ROWS = 3000
_SPROUT_ROWS = 50_000
_EVIDENCE_SHARE = 0.3  # of the score; the evidence prefers smaller networks, and is less noisy


@dataclass(frozen=True)
class State:
    layout: Contrasts
    parameters: Floats
    prior: Prior
    noise: Floats  # (outputs,): variances
    damping: float


@dataclass(frozen=True)
class RefinedStep(Step):
    state: State
    leverage: Floats  # (outputs, the first rows)


class RefinedTree:
    def __init__(
        self, data: Data, locality: float, robust: bool, rng: np.random.Generator, halted: Callable[[], object], start: State | None = None
    ) -> None:
        self.data, self.locality, self.rng, self.halted = data, locality, rng, halted
        self.screen = OutlierScreen(data) if robust else None
        shape = data.n_outputs, data.n_terms, len(data.z)
        self.state = start or State(
            Contrasts.root(*shape), np.zeros(data.n_outputs * data.n_terms), Prior.initial(*shape), np.ones(data.n_outputs), 0.0
        )
        self._lottery = rng.random(len(data))
        self._reweigh()

    def losses(self) -> dict[int, float]:
        losses = self._validity @ (self._weights() * np.square(self.residual)).sum(axis=0)[:_SPROUT_ROWS]
        return dict(zip(self.state.layout.tree.leaves.tolist(), losses, strict=True))

    def propose(self, node: int, min_rows: float) -> Proposal[Sprout] | None:
        validity = self._validity[self.state.layout.tree.spans[node, 0]]
        if validity @ self.data.weights[:_SPROUT_ROWS] <= 2 * min_rows:
            return None
        gain, sprout = best_sprout(self.data, validity, self.residual, self._weights(), self.state.prior, self.rng)
        return Proposal(node, gain, sprout)

    def split(self, proposals: list[Proposal[Sprout]]) -> None:
        self._reweigh()
        state, weights = self.state, self._weights()
        nodes = np.array([proposal.node for proposal in proposals])
        term_anchors, gate_anchors, gates, contrasts = map(np.array, zip(*(p.cut for p in proposals), strict=True))
        layout = state.layout.split(nodes, term_anchors, gate_anchors)
        old_models, old_gates = state.layout.unpack(state.parameters)

        def grown(share: float) -> Floats:
            models = np.concatenate([old_models, share * contrasts.transpose(1, 0, 2)], axis=1)
            return layout.pack(models, np.vstack([old_gates, gates]))

        # Overlapping leaves have explained the same residual, so their contrasts are scaled together.
        change = self.residual - StaticMisfit(layout, self.data, weights, 0.0).residual(grown(1.0))
        share = (weights * change * self.residual).sum() / ((weights * change**2).sum() + 1e-300)
        parameters = grown(min(max(share, 0.01), 1.0))
        self.state = State(layout, parameters, state.prior.extended(len(nodes)), state.noise, max(state.damping, 1.0))

    def step(self, max_cycles: int = _MAX_CYCLES) -> RefinedStep:
        """Refine, alternating with updates of the prior and the noise, and judge the result."""
        n_values = self.data.weights.sum() * self.data.n_outputs
        is_root = self.state.layout.tree.n_leaves == 1
        for cycle in range(max_cycles):
            curvature = self._curvature()
            if cycle:
                curvature = self._learn_strengths(curvature)
            state = self.state
            refiner = Refiner(self._misfit(), state.prior.precision, _STEP_TOLERANCE * n_values / 2, self.halted)
            parameters, gain, damping = refiner.improve(state.parameters, curvature, state.damping)
            self.state = replace(state, parameters=parameters, damping=min(damping, 1e8))
            if is_root:
                self._reweigh()
            if cycle + 1 >= _MIN_CYCLES and gain < _SETTLED * n_values / 2 or (self.halted() and not is_root):
                break
        return self._judged()

    def polished(self) -> RefinedStep:
        return self.step(_POLISH_CYCLES)

    def _reweigh(self) -> None:
        """Find the outliers and the local noise levels of the present network."""
        state = self.state
        self.residual = StaticMisfit(state.layout, self.data, self.data.y, 0.0).residual(state.parameters)
        self.trust = self.screen.trust(self.residual) * self.screen.nearness if self.screen else np.ones_like(self.residual)
        squares = self.trust * np.square(self.residual)
        before = getattr(self, "relative", None)
        self.relative = self.trust * noise.local_weights(state.layout.network(state.parameters)[0], self.data, squares)
        if before is not None:
            change = self._mean(self.relative * self.residual**2) / (self._mean(before * self.residual**2) + 1e-300)
            self.state = replace(state, noise=np.maximum(state.noise * change, _LEAST_NOISE))

    def _mean(self, values: Floats) -> Floats:
        weights = self.data.weights[: values.shape[1]]
        return values @ weights / weights.sum()

    def _weights(self) -> Floats:
        return self.relative * self.data.weights / self.state.noise[:, None]

    def _misfit(self, rows: Ints | None = None, scale: Floats | float = 1.0) -> StaticMisfit:
        if rows is None:
            return StaticMisfit(self.state.layout, self.data, self._weights(), self.locality)
        return StaticMisfit(self.state.layout, self.data.take(rows), self._weights()[:, rows] * scale, self.locality)

    @cached_property
    def _remoteness(self) -> Floats:
        """Rows far from the others shape the curvature most, so they are sampled more often."""
        terms = np.vstack([self.data.terms, self.data.z])
        gram = terms @ terms.T / len(self.data) + 1e-6 * np.eye(len(terms))
        return np.einsum("tn,tn->n", terms, np.linalg.solve(gram, terms)) ** 1.5 * self.data.weights

    def _curvature(self) -> Curvature:
        state = self.state
        size = state.layout.term_anchors.size + state.layout.gate_anchors.size
        count = max(_CURVATURE_ROWS_PER_PARAMETER * size, _LEAST_CURVATURE_ROWS)
        misfit = self._misfit()
        if count < len(self.data):
            chance = np.minimum(count * self._remoteness / self._remoteness.sum(), 1.0)
            rows = np.flatnonzero(self._lottery < chance)
            misfit = self._misfit(rows, 1 / chance[rows])
        return misfit.curvature(state.parameters, state.noise.min())

    def _determined(self, posterior: Factor) -> tuple[Floats, float]:
        """How far the data fix each parameter, and the sum of that for an average output."""
        determined = np.clip(1 - self.state.prior.precision * posterior.variances(), 1e-6, 1.0)
        return determined, determined.sum() / self.data.n_outputs

    def _learn_strengths(self, curvature: Curvature) -> Curvature:
        state = self.state
        determined, freedom = self._determined(curvature.factor(state.prior.precision))
        residual = self._misfit().residual(state.parameters)
        left = max(1 - freedom / self.data.weights.sum(), 0.05)
        variances = np.maximum(self._mean(self.relative * residual**2) / left**NOISE_POWER, _LEAST_NOISE)
        prior = state.prior.updated(state.layout, state.parameters, determined)
        self.state = replace(state, prior=prior, noise=variances)
        ratios = state.noise / variances
        if len(ratios) > 1 and ratios.max() > 1.2 * ratios.min():
            return self._curvature()
        return curvature.scaled(float(ratios.mean()))

    def _judged(self) -> RefinedStep:
        state, n_rows = self.state, self.data.weights.sum()
        precision = state.prior.precision
        posterior = self._curvature().factor(precision)
        first = np.arange(min(len(self.data), _LEVERAGE_ROWS))
        leverage = self._misfit(first).leverage(state.parameters, posterior, state.noise.min())
        self.residual = self._misfit().residual(state.parameters)
        partition, coefficients = state.layout.network(state.parameters)
        self._validity = partition.validity(self.data.z[:, :_SPROUT_ROWS])

        squares = self.trust * np.square(self.residual) + 1e-30
        inflation = self._mean(unfitted(np.sqrt(squares[:, first]), leverage) ** 2) / self._mean(squares[:, first])
        expected = self._mean(squares) * inflation
        complexity = precision @ np.square(state.parameters) + posterior.log_determinant() - np.log(precision).sum()
        local = self.relative / np.maximum(self.trust, 1e-300)
        surprise = self._mean(local * squares) / state.noise + np.log(state.noise)
        evidence = surprise.mean() + complexity / (n_rows * self.data.n_outputs)
        score = (1 - _EVIDENCE_SHARE) * np.log(expected).mean() + _EVIDENCE_SHARE * evidence
        freedom = self._determined(posterior)[1]
        return RefinedStep(partition, coefficients, self._mean(np.square(self.residual)), freedom, score, state, leverage)


NOISE_POWER = 1.0


@dataclass(frozen=True)
class BestShare:
    """Chooses the splits of one round: those that gain most, up to `limit` local models."""

    limit: int
    min_rows: float

    def __call__(self, network: Growing[Sprout, Step]) -> list[Proposal[Sprout]]:
        leaves = worst_first(network.losses())
        count = min(max(1, round(_GROWTH * len(leaves))), self.limit - len(leaves))
        if 0 < self.limit - len(leaves) - count < count / 2:  # a last, small round is not worth it
            count = self.limit - len(leaves)
        proposals = [p for node in leaves if (p := network.propose(node, self.min_rows))]
        return sorted(proposals, key=lambda proposal: -proposal.gain)[:count]
