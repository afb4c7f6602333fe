"""The inner loops of evaluating a network. Each is tested against its plain formula."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from lmnet.model.arrays import Floats, Ints
from lmnet.model.compiler import kernel, reads, rebound, writes

# Validities below this become zero, before their products turn into slow subnormal numbers.
NEGLIGIBLE = 1e-30
_EXP_RANGE = 72.0  # exp(-72) is negligible
# Standardised inputs are held within this, so that powers and squared distances stay finite.
FARTHEST = 1e12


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


def _decay(x: float) -> float:
    """exp(x) for x <= 0, in the manner of `_exp`, with an absolute error near 1e-16."""
    t = max(x, -_EXP_RANGE) * (1 / 256)
    p = 1 / 24 + t * (1 / 120 + t * (1 / 720 + t * (1 / 5040)))
    p = t * (1 + t * (1 / 2 + t * (1 / 6 + t * p)))
    for _ in range(8):
        p *= 2 + p
    return 1 + p


def _flush(x: float) -> float:
    return x if x > NEGLIGIBLE else 0.0


def formula(x: float) -> float:
    """Stands for the formula of a gate or a unit, in a kernel that serves them all."""
    raise NotImplementedError


def _for_any_shape(
    *arguments: str, exp: Any = _exp
) -> Callable[[Any], Callable[[Any], Callable[..., Any]]]:
    """Like `kernel`, but the result takes a formula, and gives the kernel for it."""
    return lambda function: functools.cache(
        lambda given: kernel(*arguments)(rebound(function, formula=rebound(given, exp=exp)))
    )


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


@_for_any_shape(writes(2), reads(2), reads(2, "i8"), "f8")
def descend(arguments: Floats, gates: Floats, slots: Ints, reach: float) -> Floats:
    """The validities (leaves, rows) of a tree.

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
            argument = gate[n] + offset
            lesser = formula(max(-abs(argument), -reach))  # so that a tiny share keeps its digits
            gate[n] = psi = 1 - lesser if argument > 0 else lesser
            right[n] = _flush(left[n] * psi)
            left[n] = _flush(left[n] * (lesser if argument > 0 else 1 - lesser))
    return validity


@_for_any_shape(reads(2), reads(2), reads(1, "i8"), "f8")
def walk(z: Floats, gates: Floats, targets: Ints, reach: float) -> tuple[Floats, Ints, Ints]:
    """The validities of a tree of compact gates at z (axes, rows), found by visiting only the
    active nodes, as compressed columns: values, models and row starts.

    `targets[node]` is the gate that splits the node, or `-1 - model` for a leaf.
    """
    n_axes, n_rows = z.shape
    n_leaves = len(gates) + 1
    values, models = np.empty(2 * n_rows + n_leaves), np.empty(2 * n_rows + n_leaves, np.int64)
    starts = np.empty(n_rows + 1, np.int64)
    nodes, shares = np.empty(n_leaves, np.int64), np.empty(n_leaves)
    count = 0
    for n in range(n_rows):
        starts[n] = count
        if count + n_leaves > len(values):
            values, models = np.concatenate((values, values)), np.concatenate((models, models))
        nodes[0], shares[0], waiting = 0, 1.0, 1
        while waiting:
            waiting -= 1
            k, share = targets[nodes[waiting]], shares[waiting]
            while k >= 0:
                argument = gates[k, 0]
                for j in range(n_axes):
                    argument += gates[k, 1 + j] * z[j, n]
                if abs(argument) < reach:
                    psi = formula(argument)
                    nodes[waiting], shares[waiting] = 2 * k + 2, share * psi
                    waiting += 1
                    share *= 1 - psi
                k = targets[2 * k + 2 if argument >= reach else 2 * k + 1]
            values[count], models[count] = share, -1 - k
            count += 1
    starts[n_rows] = count
    return values[:count], models[:count], starts


@kernel(writes(2), reads(2), reads(2, "i8"))
def ascend(shares: Floats, psi: Floats, slots: Ints) -> Floats:
    """Derivatives (gates, rows) of the sum of `shares` by each gate's log odds.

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


@_for_any_shape(writes(2))
def normalise(squares: Floats) -> Floats:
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
            unit[n] = _flush(_exp(formula(unit[n]) - formula(nearest[n])))
            total[n] += unit[n]
    for n in range(n_rows):
        total[n] = 1 / total[n]
    for i in range(n_units):
        unit = squares[i]
        for n in range(n_rows):
            unit[n] *= total[n]
    return squares


@_for_any_shape(writes(3), "f8", exp=_decay)
def with_slopes(squares: Floats, reach: float) -> tuple[Floats, Floats]:
    """A profile's values at squared distances, which become its slopes, to six digits."""
    values = np.empty(squares.shape)
    flat, out = squares.reshape(-1), values.reshape(-1)
    for n in range(len(flat)):
        square = min(flat[n], reach)
        out[n] = formula(square)
        flat[n] = (formula(square + 1e-7) - out[n]) * 1e7
    return values, squares


@_for_any_shape(reads(2), reads(2), reads(2), reads(1), "f8", exp=_decay)
def radial_units(
    z: Floats, centres: Floats, widths: Floats, shares: Floats, reach: float
) -> Floats:
    """The outputs (units, rows) at z (axes, rows), as `Radial` defines them."""
    n_axes, n_rows = z.shape
    result, squares = np.zeros((len(centres), n_rows)), np.empty(n_rows)
    for i in range(len(centres)):
        for s in range(len(shares)):
            squares[:] = 0.0
            for j in range(n_axes):
                centre, factor, axis = centres[i, j], 1 / widths[s, j], z[j]
                for n in range(n_rows):
                    distance = (axis[n] - centre) * factor
                    squares[n] += distance * distance
            out, share = result[i], shares[s]
            for n in range(n_rows):
                out[n] += share * formula(min(squares[n], reach))
    return result
