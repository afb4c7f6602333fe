"""The objective of a dynamic model: the error of its free runs, in bounded memory."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np

from lmnet.dynamic.objective.noise import Noise
from lmnet.dynamic.objective.sensitivities import backward, forward
from lmnet.dynamic.objective.stability import pole_residuals
from lmnet.dynamic.objective.task import Task
from lmnet.estimation.curvature import Curvature
from lmnet.estimation.data import Rows
from lmnet.estimation.estimate import Estimate
from lmnet.estimation.objective.base import Residuals
from lmnet.estimation.prior import Prior
from lmnet.estimation.structure.base import Structure
from lmnet.model.arrays import Floats, Ints, chunks
from lmnet.model.loop import Loop

_DIVERGED = 1e4  # standard deviations of an output
_START_PRECISION = 0.3  # the prior of an initial state, in units of its scale
_JACOBIAN_ROWS = 500


@dataclass(frozen=True)
class SimulationError:
    """Half the sum of the squared errors, whitened by the `noise` model.

    The parameters are each run's fed initial states, in units of their scale away from the task's
    guess, and then the structure's.
    """

    structure: Structure
    task: Task
    noise: Noise
    errors: Floats  # (rows, outputs), as last measured

    @classmethod
    def estimate(cls, structure: Structure, task: Task, parameters: Floats) -> Estimate[Self]:
        """At a structure's parameters, with the initial states as guessed."""
        unmeasured = cls(structure, task, Noise(*np.empty((3, 0, 0))), task.runs.y)
        return Estimate.at(unmeasured, np.append(np.zeros(unmeasured._n_initial), parameters))

    @cached_property
    def prior(self) -> Prior:
        of_states = Prior.about_zero(np.full(self._n_initial, _START_PRECISION))
        return of_states.followed_by(self.structure.prior)

    @cached_property
    def usual_cost(self) -> float:
        return max(np.square(self.noise.whitened(self.errors)).sum() / 2, 1.0)

    def with_structure(self, structure: Structure) -> Self:
        return replace(self, structure=structure)

    def measured(self, parameters: Floats, n_effective: float) -> Self:
        (loop, trace), runs = self.simulate(parameters), self.task.runs
        errors = np.clip(runs.y - loop.outputs(trace), -1e6 * runs.scale, 1e6 * runs.scale)
        return replace(self, noise=Noise.of(errors, self.task.counted, runs), errors=errors)

    def simulate(self, parameters: Floats) -> tuple[Loop, Floats]:
        """The loop, and its signals (rows, signals) along the runs."""
        (guess, scale), runs = self.task.initial_states, self.task.runs
        states = guess.copy()
        states[:, : len(scale)] += parameters[: self._n_initial].reshape(len(states), -1) * scale
        loop = Loop(self.task.form.wiring, self.structure.network(parameters[self._n_initial :]))
        return loop, loop.run(states, runs.u, runs.bounds)[:-1]

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        if np.abs(parameters).max() < 1e30:
            loop, trace = self.simulate(parameters)
            errors = loop.outputs(trace) - self.task.runs.y
            if (np.abs(errors) < _DIVERGED * self.task.runs.scale).all():
                with np.errstate(all="ignore"):
                    cost, gradient, _ = self._adjoint_pass(parameters, loop, trace)
                if np.abs(gradient).max() < 1e100:  # else the loop is chaotic
                    return cost, gradient
        return np.inf, np.zeros_like(parameters)

    def curvature(self, parameters: Floats) -> Curvature:
        """JᵀJ from forward sensitivities: an arrow with a block for each run's initial state."""
        (loop, trace), (guess, scale) = self.simulate(parameters), self.task.initial_states
        theta, n_fed, runs = parameters[self._n_initial :], len(scale), self.task.runs
        blocks = np.zeros((len(guess), n_fed, n_fed))
        couplings = np.zeros((len(guess), len(theta), n_fed))
        shared, outputs = np.zeros((len(theta), len(theta))), loop.network.outputs
        by_state = np.zeros((n_fed, n_fed + len(theta)))
        by_drift = np.zeros((loop.wiring.n_outputs, n_fed + len(theta)))
        for first in range(0, len(trace), _JACOBIAN_ROWS):
            rows = slice(first, first + _JACOBIAN_ROWS)
            direct, slopes = self._derivatives(theta, trace[rows])
            by_models = direct.by_models().T.copy()
            by_gates = np.array([direct.by_gates(o).T for o in range(len(outputs))], order="C")
            jacobian = forward(
                slopes, *self._feedback, by_models, by_gates, outputs.scaling.scale,
                runs.age[rows], scale, len(by_drift), by_state,
            )  # fmt: skip
            self.noise.whiten(jacobian, rows, by_drift)
            by_theta = jacobian.reshape(-1, n_fed + len(theta))[:, n_fed:]
            shared += by_theta.T @ by_theta
            for a, b in pairwise(np.unique((runs.bounds - first).clip(0, len(jacobian)))):
                piece, run = jacobian[a:b].reshape(-1, n_fed + len(theta)), runs.run[first + a]
                arm = piece.T @ piece[:, :n_fed]
                blocks[run] += arm[:n_fed]
                couplings[run] += arm[n_fed:]
        by_poles = self._poles(loop, theta, slopes)[1]
        n_blocks = len(blocks) if n_fed else 0
        shared += by_poles.T @ by_poles
        return Curvature(blocks[:n_blocks], couplings[:n_blocks], shared, 1e-14)

    def residuals(self, parameters: Floats) -> Residuals:
        """The adjoints stand in for the residuals of a static network."""
        structure: Any = self.structure
        loop, trace = self.simulate(parameters)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(self.task.counted))
        adjoints = -self._adjoint_pass(parameters, loop, trace)[2][:, rows]
        adjoints /= adjoints.std(axis=1, keepdims=True) + 1e-300
        taps, outputs = trace[rows][:, loop.wiring.taps], trace[rows, loop.wiring.first_output :]
        data = structure.data(Rows(taps, outputs, np.ones(len(rows))))
        # One nonlinearity usually needs several gates along one direction, often a plain signal's.
        gates = structure.layout.unpack(parameters[self._n_initial :])[1][:, 1:]
        normals = np.vstack([gates, np.linalg.inv(structure.whitening.axes[1:, 1:])])
        of_terms = np.ones((len(adjoints), data.n_terms))
        return Residuals(data, adjoints, np.ones_like(adjoints), of_terms, normals)

    @property
    def _n_initial(self) -> int:
        return (len(self.task.runs.bounds) - 1) * self.task.form.wiring.n_fed

    @cached_property
    def _feedback(self) -> tuple[Ints, Ints, int]:
        """The taps and the sources of the fed states, and where the network's outputs begin."""
        wiring = self.task.form.wiring
        taps = wiring.taps[wiring.taps < wiring.n_fed]
        return taps, wiring.sources[: wiring.n_fed], wiring.first_output

    def _derivatives(self, theta: Floats, trace: Floats) -> tuple[Any, Floats]:
        """The network's, at some steps. The fed states come first among its inputs."""
        taps = trace[:, self.task.form.wiring.taps]
        direct, slopes = self.structure.derivatives(theta, taps, len(self._feedback[0]))
        return direct, np.ascontiguousarray(slopes)

    def _adjoint_pass(
        self, parameters: Floats, loop: Loop, trace: Floats
    ) -> tuple[float, Floats, Floats]:
        """The cost, its gradient, and its derivatives by the network's outputs (outputs, rows)."""
        (guess, scale), runs = self.task.initial_states, self.task.runs
        theta, outputs = parameters[self._n_initial :], loop.network.outputs
        whitened = self.noise.whitened(loop.outputs(trace) - runs.y)
        by_y, by_theta = self.noise.pull_back(whitened), np.zeros(len(theta))
        by_initial = np.zeros((len(guess), len(scale)))
        adjoints = np.empty((len(outputs), len(trace)))
        height = len(outputs) * max(loop.network.n_models, len(scale)) // 3 + 1
        for rows in reversed(list(chunks(len(trace), height))):
            direct, slopes = self._derivatives(theta, trace[rows])
            run = runs.run[rows]
            adjoints[:, rows] = backward(slopes, *self._feedback, by_y[rows], run, by_initial)
            by_theta += direct.pull_back(adjoints[:, rows] * outputs.scaling.scale[:, None])
        beyond, by_poles = self._poles(loop, theta, slopes)
        cost = float(np.vdot(whitened, whitened) + beyond @ beyond) / 2
        return cost, np.append(by_initial * scale, by_theta + beyond @ by_poles), adjoints

    def _poles(self, loop: Loop, theta: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        if self.task.radius is None or loop.network.n_models > 1:
            return np.empty(0), np.empty((0, len(theta)))
        return pole_residuals(loop, slopes[:, 0], self.structure, theta, self.task.radius)


LoopEstimate = Estimate[SimulationError]
