"""A penalty that keeps a linear model's poles inside a circle.

Left alone, the simulation error is glad of a slightly unstable pole, which it tunes to the very
run that it sees.
"""

import numpy as np
import scipy.linalg

from lmnet.estimation.structure.base import Structure
from lmnet.model.arrays import Floats
from lmnet.model.loop import Loop, Wiring

_STIFFNESS = 300.0  # the residual of a pole on the unit circle, in standard deviations


def transition(wiring: Wiring, slopes: Floats) -> Floats:
    """The fed states' matrix A, from a network's slopes (outputs, taps of fed states)."""
    by_state = np.eye(wiring.first_output + len(slopes), wiring.n_fed)
    by_state[wiring.first_output :, wiring.taps[: slopes.shape[1]]] = slopes
    return by_state[wiring.sources[: wiring.n_fed]]


def spectral_radius(matrix: Floats) -> float:
    return float(np.abs(np.linalg.eigvals(matrix)).max(initial=0.0))


def pole_residuals(
    loop: Loop, slopes: Floats, structure: Structure, parameters: Floats, radius: float
) -> tuple[Floats, Floats]:
    """A residual for each pole beyond `radius`, and their Jacobian (poles, parameters)."""
    wiring, inputs, A = loop.wiring, loop.network.inputs.scaling, transition(loop.wiring, slopes)
    residuals, jacobian, weight = [], [], _STIFFNESS / (1 - radius)
    if spectral_radius(A) > radius:
        poles, lefts, rights = scipy.linalg.eig(A, left=True)
        for pole, left, right in zip(poles, lefts.T.conj(), rights.T, strict=True):
            if abs(pole) <= radius or pole.imag < 0:
                continue
            # d|pole| is `left @ dA @ right`, turned onto the real axis. A is the network's slope,
            # so `dA @ right` is the change of its outputs along `right`.
            by_signal, move = np.zeros((2, loop.n_signals), complex)
            turned = left * pole.conjugate() / abs(pole) / (left @ right + 1e-300)
            by_signal[wiring.sources[: wiring.n_fed]] = turned
            move[: wiring.n_fed] = right
            size = np.abs(move[wiring.taps] / inputs.scale).max() + 1e-300
            by_y = size * by_signal[wiring.first_output :] * loop.network.outputs.scaling.scale
            step = move[wiring.taps] / size
            points = inputs.offset + np.array([step.real, step.imag, 0 * step.real])
            at_points = np.column_stack([by_y.real, -by_y.imag, by_y.imag - by_y.real])
            derivatives, _ = structure.derivatives(parameters, points, 0)
            residuals.append(weight * (abs(pole) - radius))
            jacobian.append(weight * derivatives.pull_back(at_points))
    return np.array(residuals), np.array(jacobian).reshape(-1, len(parameters))
