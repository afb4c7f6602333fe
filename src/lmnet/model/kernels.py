"""The inner loops of evaluating a network. Each is tested against its plain formula."""

import numpy as np

from lmnet.model.arrays import Floats, Ints
from lmnet.model.compiler import inlined, kernel, reads, writes

# Validities below this become zero, before their products turn into slow subnormal numbers.
NEGLIGIBLE = 1e-30
_EXP_RANGE = 72.0  # exp(-72) is negligible
# Standardised inputs are held within this, so that powers and squared distances stay finite.
FARTHEST = 1e12


@inlined
def _exp(x: float) -> float:
    """exp(x) as exp(x / 128) ** 128 by a Taylor series, which vectorises where libm's does not.

    Sigmoids and normalised Gaussians made of it have an absolute error near 1e-14.
    """
    t = min(max(x, -_EXP_RANGE), _EXP_RANGE) * (1 / 128)
    p = 1 / 24 + t * (1 / 120 + t * (1 / 720 + t * (1 / 5040)))
    p = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * p)))
    for _ in range(7):
        p *= p
    return p


@inlined
def _flush(x: float) -> float:
    return x if x > NEGLIGIBLE else 0.0


@kernel(reads(2, layout="A"), reads(1), reads(1))
def standardise(table: Floats, offset: Floats, scale: Floats) -> Floats:
    """(rows, columns) in the user's units to (columns, rows) in standard deviations."""
    n_rows, n_columns = table.shape
    result = np.empty((n_columns, n_rows))
    for j in range(n_columns):
        shift, factor = offset[j], 1 / scale[j]
        for n in range(n_rows):
            result[j, n] = min(max((table[n, j] - shift) * factor, -FARTHEST), FARTHEST)
    return result


@kernel(writes(2), reads(2), reads(2, "i8"))
def descend(arguments: Floats, gates: Floats, slots: Ints) -> Floats:
    """Validities (leaves, rows) of a sigmoid tree.

    `arguments` (gates, rows) comes without the offsets `gates[:, 0]`, and leaves as the gates'
    values. Gate k shares the validity in row `slots[k, 0]` between it and row `slots[k, 1]`.
    """
    n_gates, n_rows = arguments.shape
    validity = np.empty((n_gates + 1, n_rows))
    for n in range(n_rows):
        validity[0, n] = 1.0
    for k in range(n_gates):
        left, right, gate = validity[slots[k, 0]], validity[slots[k, 1]], arguments[k]
        offset = gates[k, 0]
        for n in range(n_rows):
            odds = _exp(-(gate[n] + offset))
            psi = 1 / (1 + odds)
            gate[n] = psi
            right[n] = _flush(left[n] * psi)
            left[n] = _flush(left[n] * psi * odds)
    return validity


@kernel(writes(2), reads(2), reads(2, "i8"))
def ascend(shares: Floats, psi: Floats, slots: Ints) -> Floats:
    """Derivatives (gates, rows) of the sum of `shares` by each gate's argument.

    `shares` (leaves, rows) holds validity times local output, and is used up.
    """
    n_gates, n_rows = psi.shape
    result = np.empty((n_gates, n_rows))
    for k in range(n_gates - 1, -1, -1):
        left, right, gate, out = shares[slots[k, 0]], shares[slots[k, 1]], psi[k], result[k]
        for n in range(n_rows):
            both = left[n] + right[n]
            out[n] = right[n] - gate[n] * both
            left[n] = both
    return result


@kernel(reads(2), reads(2), reads(2))
def squared_distances(z: Floats, centres: Floats, sigmas: Floats) -> Floats:
    """Squared distances (units, rows) from z (axes, rows), in each unit's own sigmas."""
    n_axes, n_rows = z.shape
    result = np.zeros((len(centres), n_rows))
    for i in range(len(centres)):
        out = result[i]
        for j in range(n_axes):
            centre, factor, axis = centres[i, j], 1 / sigmas[i, j], z[j]
            for n in range(n_rows):
                distance = (axis[n] - centre) * factor
                out[n] += distance * distance
    return result


@kernel(writes(2))
def normalise_gaussians(squares: Floats) -> Floats:
    """Turn squared distances (units, rows) into validities in place.

    Each row's nearest unit is the reference, so nothing underflows far from all centres.
    """
    n_units, n_rows = squares.shape
    nearest, total = squares[0].copy(), np.zeros(n_rows)
    for i in range(1, n_units):
        unit = squares[i]
        for n in range(n_rows):
            nearest[n] = unit[n] if unit[n] < nearest[n] else nearest[n]
    for i in range(n_units):
        unit = squares[i]
        for n in range(n_rows):
            unit[n] = _flush(_exp(0.5 * (nearest[n] - unit[n])))
            total[n] += unit[n]
    for n in range(n_rows):
        total[n] = 1 / total[n]
    for i in range(n_units):
        unit = squares[i]
        for n in range(n_rows):
            unit[n] *= total[n]
    return squares
