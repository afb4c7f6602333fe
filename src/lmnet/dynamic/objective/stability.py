"""A penalty that keeps a linear model's poles inside a circle.

Left alone, the simulation error is glad of a slightly unstable pole, which it tunes to the very
run that it sees.
"""

import numpy as np
import scipy.linalg

from lmnet.dynamic.objective.families import Family
from lmnet.model.arrays import Floats
from lmnet.model.loop import Loop

_STIFFNESS = 300.0  # the residual of a pole on the unit circle, in standard deviations


def pole_residuals(loop: Loop, family: Family, own: Floats, radius: float) -> tuple[Floats, Floats]:
    """A residual for each pole beyond `radius`, and their Jacobian by the family's parameters."""
    wiring, inputs = loop.wiring, loop.network.inputs.scaling
    A = loop.jacobian(inputs.offset)[: wiring.n_fed, : wiring.n_fed]
    residuals, rows, weight = [], [], _STIFFNESS / (1 - radius)
    if len(A) and np.abs(np.linalg.eigvals(A)).max() > radius:
        poles, lefts, rights = scipy.linalg.eig(A, left=True)
        for pole, left, right in zip(poles, lefts.T.conj(), rights.T, strict=True):
            if abs(pole) <= radius or pole.imag < 0:
                continue
            # d|pole| is `left @ dA @ right`, turned onto the real axis. A is the network's slope.
            left = left * (pole.conjugate() / abs(pole) / (left @ right + 1e-300))
            by_signal, move = (
                np.zeros(loop.n_signals, complex),
                np.zeros(wiring.first_output, complex),
            )
            by_signal[wiring.sources[: wiring.n_fed]], move[: wiring.n_fed] = left, right
            size = np.abs(move[wiring.taps] / inputs.scale).max() + 1e-300
            pull, step = (
                size * by_signal[wiring.first_output :] * loop.network.outputs.scaling.scale,
                move[wiring.taps] / size,
            )
            points = inputs.offset + np.array([step.real, step.imag, 0 * step.real])
            pulls = np.column_stack([pull.real, -pull.imag, pull.imag - pull.real])
            residuals.append(weight * (abs(pole) - radius))
            rows.append(weight * family.pull_back(own, points, pulls))
    return np.array(residuals), np.array(rows).reshape(-1, len(own))
