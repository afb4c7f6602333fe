"""The operations of a prediction.

A kernel writes `size` numbers to `out`, and indexes tables as if they were flat. It keeps to the
Python that `export/printer.py` can print, where its docstring becomes a comment.
"""

import math
from typing import Annotated, Any

import numpy as np

from lmnet.model.arrays import Floats, Ints
from lmnet.model.kernels import formula
from lmnet.model.lowering.graph import operation
from lmnet.model.shapes import Shape
from lmnet.model.shapes import ramp as ramp_gate
from lmnet.model.shapes.gates.ramp import ramp
from lmnet.model.tracing import Vector

# The types of a kernel's parameters, each with its name in C.
Out = Annotated[Floats, "real *"]
Reals = Annotated[Floats, "const real *"]
Index = Annotated[Ints, "const unsigned short *"]
Bits = Annotated[Ints, "const unsigned long *"]
Long = Annotated[int, "long "]


def clip(x: float, low: float, high: float) -> float:
    """NaN stays NaN."""
    return low if x < low else high if x > high else x


@operation(lambda x, places: x[places])
def pick(out: Out, size: int, x: Reals, places: Index) -> None:
    for j in range(size):
        out[j] = x[places[j]]


@operation(lambda first, second: first.join(second))
def join(out: Out, size: int, first: Reals, n_first: int, second: Reals) -> None:
    for j in range(size):
        out[j] = first[j] if j < n_first else second[j - n_first]


@operation(lambda first, second: first + second)
def add(out: Out, size: int, first: Reals, second: Reals) -> None:
    for j in range(size):
        out[j] = first[j] + second[j]


@operation(lambda x, table: table @ x)
def linear(out: Out, size: int, x: Reals, n_inputs: int, table: Reals) -> None:
    """The table holds a row of factors for each result."""
    for k in range(size):
        total = table[k * n_inputs] * x[0]
        for j in range(1, n_inputs):
            total += table[k * n_inputs + j] * x[j]
        out[k] = total


def _after_one(x: Vector) -> Vector:
    return (x[[0]] * 0.0 + 1.0).join(x)


def _standardise(x: Vector, places: Ints, table: Floats, limit: float) -> Vector:
    return _after_one(((x[places] - table[0]) * table[1] + table[2]).clip(-limit, limit))


@operation(_standardise)
def standardise(out: Out, size: int, x: Reals, places: Index, table: Reals, limit: float) -> None:
    """1, and the inputs at some places. The table holds origins, factors and shifts."""
    n = size - 1
    out[0] = 1
    for j in range(n):
        gap = x[places[j]] - table[j]
        out[1 + j] = clip(gap * table[n + j] + table[2 * n + j], -limit, limit)


@operation(lambda x, table: x * table[0] + table[1])
def restore(out: Out, size: int, x: Reals, table: Reals) -> None:
    """The table holds scales and offsets."""
    for j in range(size):
        out[j] = x[j] * table[j] + table[size + j]


def _warp(x: Vector, table: Floats, limit: float) -> Any:
    return np.arcsinh(x) * table[0] + table[1] + x.clip(-limit, limit) * (table[0] == 0)


@operation(_warp)
def warp(out: Out, size: int, x: Reals, table: Reals, limit: float) -> None:
    """The table holds factors and shifts. An input whose factor is zero keeps its scale."""
    for j in range(size):
        if table[j] > 0:
            out[j] = math.asinh(x[j]) * table[j] + table[size + j]
        else:
            out[j] = clip(x[j], -limit, limit)


def _products(x: Vector, factors: list[list[int]]) -> Any:
    """For each list of places, the product of those entries of x."""
    table = np.zeros((max(1, *map(len, factors)), len(factors)), np.int64)
    for k, places in enumerate(factors):
        table[: len(places), k] = np.add(places, 1)
    x = _after_one(x)
    return math.prod((x[row] for row in table[1:]), start=x[table[0]])


def _expand(x: Vector, places: Ints, pairs: Ints) -> Any:
    factors = [[j] if j else [] for j in places]  # x[0] is 1
    for first, second in pairs:
        factors.append(factors[first] + factors[second])
    return _products(x, factors)


@operation(_expand)
def expand(out: Out, size: int, x: Reals, n_places: int, places: Index, pairs: Index) -> None:
    """The entries of x at some places, and then products of two earlier results."""
    for j in range(n_places):
        out[j] = x[places[j]]
    for t in range(size - n_places):
        out[n_places + t] = out[pairs[2 * t]] * out[pairs[2 * t + 1]]


def _tree(size: int, gates: Vector, slots: Ints, shape: Shape) -> Any:
    paths: list[list[int]] = [[] for _ in range(size)]
    for k, (left, right) in enumerate(slots.tolist()):
        paths[right] = [*paths[left], k]
        paths[left].append(len(slots) + k)
    return _products(shape(gates.join(-gates)), paths)


@operation(_tree)
def tree(out: Out, size: int, gates: Reals, slots: Index, reach: float) -> None:
    """Each gate divides the validity in its first slot between that slot and its second."""
    out[0] = 1
    for k in range(size - 1):
        distance = abs(gates[k])
        lesser = 0 if distance >= reach else formula(-distance)  # a tiny share keeps its digits
        whole = out[slots[2 * k]]
        out[slots[2 * k]] = whole * abs((gates[k] <= 0) - lesser)
        out[slots[2 * k + 1]] = whole * abs((gates[k] > 0) - lesser)


def _offsets(size: int, z: Vector, n_models: int, table: Floats) -> Any:
    return (z[1 + np.arange(size) // n_models] - table[0].ravel()) * table[1].ravel()


@operation(_offsets)
def offsets(out: Out, size: int, z: Reals, n_axes: int, n_models: int, table: Reals) -> None:
    """The table holds a row of centres for each axis, and then their reciprocal widths."""
    for j in range(n_axes):
        coordinate = z[1 + j]
        for i in range(n_models):
            k = j * n_models + i
            out[k] = (coordinate - table[k]) * table[size + k]


def _units(size: int, distances: Vector, n_axes: int, shape: Shape) -> Any:
    squares = [(distances * distances)[row] for row in np.arange(n_axes * size).reshape(-1, size)]
    # The tiny start keeps the slope of a square root finite at a centre.
    decay = -shape(sum((x - x.least() if shape.is_separable else x for x in squares), 1e-30))
    activations = np.exp(decay.least() - decay)
    return activations / (np.ones((1, size)) @ activations)


@operation(_units)
def units(out: Out, size: int, distances: Reals, n_axes: int, is_separable: int) -> None:
    """Normalised activations. Counted from the nearest centre, none underflows or loses digits."""
    least = 0.0
    for i in range(size):
        out[i] = 0
    for j in range(n_axes):
        for i in range(size * is_separable):
            square = distances[j * size + i] * distances[j * size + i]
            least = square if i == 0 or square < least else least
        for i in range(size):
            out[i] += distances[j * size + i] * distances[j * size + i] - least
    for i in range(size):
        least = out[i] if i == 0 or out[i] < least else least
    total = 0.0
    for i in range(size):
        out[i] = math.exp(formula(out[i]) - formula(least))
        total += out[i]
    for i in range(size):
        out[i] /= total


def _blend(validity: Vector, x: Vector, table: Floats) -> Any:
    total = np.ones((1, table.shape[2]))
    return Vector.join(*(total @ (validity * (columns.T @ x)) for columns in table))


@operation(_blend)
def blend(
    out: Out, size: int, validity: Reals, n_models: int, x: Reals, n_terms: int, table: Reals
) -> None:
    """For each output, the table has a row for each term and a column for each local model."""
    for o in range(size):
        total = 0.0
        for i in range(n_models):
            local = 0.0
            for t in range(n_terms):
                local += table[(o * n_terms + t) * n_models + i] * x[t]
            total += validity[i] * local
        out[o] = total


@operation(lambda validity, x, table: _blend(validity, x, table.transpose(1, 2, 0)))
def blend_rows(
    out: Out, size: int, validity: Reals, n_models: int, x: Reals, n_terms: int, table: Reals
) -> None:
    """`blend`, for a table with a row for each local model and output."""
    for o in range(size):
        total = 0.0
        for i in range(n_models):
            local = 0.0
            for t in range(n_terms):
                local += table[(i * size + o) * n_terms + t] * x[t]
            total += validity[i] * local
        out[o] = total


def _limited(size: int, validity: Vector, n_models: int, local: Vector, limits: Floats) -> Any:
    held = local.clip(*limits.reshape(2, -1))
    return np.tile(np.eye(size), n_models) @ (validity[np.arange(n_models * size) // size] * held)


@operation(_limited)
def limited_blend(
    out: Out, size: int, validity: Reals, n_models: int, local: Reals, limits: Reals
) -> None:
    """The local models' outputs are held between a row of lower limits and one of upper limits."""
    for o in range(size):
        out[o] = 0
        for i in range(n_models):
            k = i * size + o
            out[o] += validity[i] * clip(local[k], limits[k], limits[n_models * size + k])


def _recall(
    z: Vector, grid: Floats, counts: Ints, is_offset: int, cells: Ints, x: Vector, table: Floats
) -> Any:
    """Evaluates every cell. Along each axis, a bump is the difference of two ramps."""
    validity: Any = 1.0
    for j, (origin, spacing) in enumerate(grid.T):
        shifts = 0.5 * (is_offset and j == 0) * (cells[:, 1:].sum(axis=1) % 2)
        (index, shift), places = np.unique([cells[:, j], shifts], axis=1, return_inverse=True)
        position = (z[np.full(len(index), 1 + j)] - origin) / spacing - (index + shift)
        rise = ramp_gate(position * (index > 0) + 0.5)
        fall = ramp_gate(position * (index < counts[j] - 1) - 0.5)
        validity = (rise - fall)[places.ravel()] * validity
    if len(table) > len(cells):
        validity = validity.join(1 - np.ones((1, len(cells))) @ validity)
    return _blend(validity, x, table.transpose(1, 2, 0))


@operation(_recall)
def recall(
    out: Out,
    size: int,
    z: Reals,
    n_axes: int,
    grid: Reals,
    counts: Index,
    is_offset: int,
    n_cells: Long,
    cells: Index,
    n_models: Long,
    x: Reals,
    n_terms: int,
    table: Reals,
) -> None:
    """Blends the lattice cells about z, found by bisection. The last model is for absent ones."""
    cell = np.empty(10, np.int64)
    for o in range(size):
        out[o] = 0
    for corner in range(1 << n_axes):
        validity = 1.0
        parity = 0
        for j in range(n_axes - 1, -1, -1):
            place = (z[1 + j] - grid[j]) / grid[n_axes + j]
            if j == 0 and is_offset and parity % 2:
                place -= 0.5
            place = clip(place, 0, float(counts[j] - 1))
            cell[j] = int(place) if place > 0 else 0
            share = ramp(place - float(cell[j]) - 0.5)
            validity *= share if corner >> j & 1 else 1 - share
            cell[j] += corner >> j & 1
            parity += cell[j]
        low: Long = 0
        high = n_cells
        model = n_models - 1
        while validity > 0 and low < high:
            middle = (low + high) >> 1
            order = 0
            for j in range(n_axes):
                order = order if order else cell[j] - cells[middle * n_axes + j]
            model = model if order else middle
            low = middle + 1 if order >= 0 else low
            high = middle if order <= 0 else high
        for o in range(size):
            for t in range(n_terms):
                out[o] += validity * table[(model * size + o) * n_terms + t] * x[t]


def _radial(z: Vector, centres: Floats, table: Floats, shape: Shape) -> Any:
    gaps = [z[[1 + j]] - axis for j, axis in enumerate(centres.T)]
    squares = [gap * gap for gap in gaps]
    return sum(
        share * shape(sum(x * factor for x, factor in zip(squares, factors, strict=True)))
        for share, *factors in table
    )


@operation(_radial)
def radial(
    out: Out,
    size: int,
    z: Reals,
    n_axes: int,
    centres: Reals,
    n_scales: int,
    table: Reals,
    reach: float,
) -> None:
    """The table has a row for each scale: its share, and one over each squared width."""
    for i in range(size):
        out[i] = 0
        for s in range(n_scales):
            square = 0.0
            for j in range(n_axes):
                gap = z[1 + j] - centres[i * n_axes + j]
                square += gap * gap * table[s * (1 + n_axes) + 1 + j]
            out[i] += table[s * (1 + n_axes)] * formula(clip(square, 0, reach))
