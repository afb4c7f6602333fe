"""The simulation error of a loop, with its gradient and curvature, in bounded memory."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from lmnet.dynamic.data.runs import Runs
from lmnet.dynamic.objective.families import Family
from lmnet.dynamic.objective.noise import Noise
from lmnet.dynamic.objective.sensitivities import backward, forward
from lmnet.dynamic.objective.stability import pole_residuals
from lmnet.estimation.curvature import Curvature
from lmnet.model.arrays import Floats, Ints, chunks
from lmnet.model.loop import Loop, Wiring

DIVERGED = 1e4  # standard deviations of an output
_JACOBIAN_ROWS = 512
_GRADIENT_ROWS = 2048


@dataclass(frozen=True)
class SimulatedMisfit:
    """Half the sum of the whitened errors' squares.

    The parameters are each run's fed initial states, in units of `start_scale` away from `starts`,
    and then the family's.
    """

    family: Family
    wiring: Wiring
    runs: Runs
    noise: Noise
    starts: Floats  # (runs, states)
    start_scale: Floats  # (fed states,)
    radius: float | None  # for the poles of a linear model

    def unpack(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The initial states (runs, states), and the family's parameters."""
        starts, n_fed = self.starts.copy(), self.wiring.n_fed
        cut = len(starts) * n_fed
        starts[:, :n_fed] += parameters[:cut].reshape(len(starts), n_fed) * self.start_scale
        return starts, parameters[cut:]

    def simulate(self, parameters: Floats) -> tuple[Loop, Floats]:
        starts, own = self.unpack(parameters)
        loop = Loop(self.wiring, self.family.network(own))
        return loop, loop.run(starts, self.runs.u, self.runs.bounds)[:-1]

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        """The cost and its gradient. A simulation that diverges costs infinitely much."""
        failure = np.inf, np.zeros_like(parameters)
        if not np.abs(parameters).max() < 1e30:
            return failure
        loop, trace = self.simulate(parameters)
        miss = loop.outputs(trace) - self.runs.y
        if not (np.abs(miss) < DIVERGED * self.runs.scale).all():
            return failure
        wiring, pull, inputs = self.wiring, self._pull(miss), trace[:, self.wiring.taps]
        by_outputs, by_starts = backward(
            self._slopes(loop, inputs), *self._feedback, pull, self.runs.bounds
        )
        if not np.abs(by_outputs).max() < 1e100:  # chaos
            return failure
        by_outputs *= loop.network.outputs.scaling.scale[:, None]
        own = parameters[len(self.starts) * wiring.n_fed :]
        parts = (
            slice(first, first + _GRADIENT_ROWS) for first in range(0, len(inputs), _GRADIENT_ROWS)
        )
        by_own = sum(
            self.family.pull_back(own, inputs[rows], by_outputs[:, rows]) for rows in parts
        )
        beyond, by_pole = self._poles(loop, own)
        cost = float(np.vdot(pull, miss) + beyond @ beyond) / 2
        return cost, np.append(by_starts * self.start_scale, by_own + beyond @ by_pole)

    def curvature(self, parameters: Floats) -> Curvature:
        """JᵀJ: an arrow with one block for each run's initial state."""
        loop, trace = self.simulate(parameters)
        own, n_fed, bounds = self.unpack(parameters)[1], self.wiring.n_fed, self.runs.bounds
        blocks, couplings = (
            np.zeros((len(self.starts), n_fed, n_fed)),
            np.zeros((len(self.starts), len(own), n_fed)),
        )
        shared, scale = np.zeros((len(own), len(own))), loop.network.outputs.scaling.scale
        drifts, run = np.zeros((self.wiring.n_outputs, n_fed + len(own))), -1
        for first in range(0, len(trace), _JACOBIAN_ROWS):
            inputs = trace[first : first + _JACOBIAN_ROWS, self.wiring.taps]
            slopes, direct, end = (
                self._slopes(loop, inputs),
                self.family.direct(own, inputs),
                first + len(inputs),
            )
            cuts, pieces = np.unique([first, *bounds[(bounds > first) & (bounds < end)], end]), []
            for a, b in pairwise(cuts):
                if a == bounds[run + 1]:
                    run, carried = (
                        run + 1,
                        np.eye(n_fed, n_fed + len(own)) * self.start_scale[:, None],
                    )
                rows = slice(a - first, b - first)
                piece = forward(
                    np.ascontiguousarray(slopes[:, rows]),
                    *self._feedback,
                    scale,
                    direct.by_model[rows],
                    direct.by_argument[rows],
                    direct.axes[rows],
                    len(drifts),
                    carried,
                )
                self.noise.whiten(piece, slice(a, b), drifts)
                piece = piece.reshape(-1, piece.shape[2])
                arm = piece.T @ piece[:, :n_fed]
                blocks[run] += arm[:n_fed]
                couplings[run] += arm[n_fed:]
                pieces.append(piece[:, n_fed:])
            jacobian = pieces[0] if len(pieces) == 1 else np.vstack(pieces)
            shared += jacobian.T @ jacobian
        by_pole = self._poles(loop, own)[1]
        shared += by_pole.T @ by_pole
        if n_fed == 0:
            blocks, couplings = blocks[:0], couplings[:0]
        return Curvature(blocks, couplings, shared, 1e-14)

    def adjoints(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The network's inputs, and moves of its outputs (outputs, rows) that lower the cost."""
        loop, trace = self.simulate(parameters)
        inputs, pull = (
            trace[:, self.wiring.taps],
            self._pull(self.runs.y - loop.outputs(trace)),
        )
        return inputs, backward(
            self._slopes(loop, inputs), *self._feedback, pull, self.runs.bounds
        )[0]

    def _pull(self, miss: Floats) -> Floats:
        return self.noise.pull_back(self.noise.whitened(miss))

    def _poles(self, loop: Loop, own: Floats) -> tuple[Floats, Floats]:
        if self.radius is None or loop.network.n_models > 1:
            return np.empty(0), np.empty((0, len(own)))
        return pole_residuals(loop, self.family, own, self.radius)

    @cached_property
    def _feedback(self) -> tuple[Ints, Ints, int]:
        wiring = self.wiring
        return (
            wiring.taps[wiring.taps < wiring.n_fed],
            wiring.sources[: wiring.n_fed],
            wiring.first_output,
        )

    def _slopes(self, loop: Loop, inputs: Floats) -> Floats:
        """By the fed states, which come first among the taps."""
        count, n_outputs = len(self._feedback[0]), len(loop.network.outputs)
        slopes = np.empty((n_outputs, len(inputs), count))
        for rows in chunks(len(inputs), n_outputs * max(loop.network.n_models, count)):
            slopes[:, rows] = self.family.slopes(loop.network, inputs[rows], count)
        return slopes
