"""The operations that tell how far a prediction can be trusted. Only source code holds them."""

import math

from lmnet.model.lowering.graph import operation
from lmnet.model.lowering.operations import Bits, Index, Out, Reals, clip


@operation()
def within(out: Out, size: int, x: Reals, n_inputs: int, bounds: Reals) -> None:
    """1 if every entry of x lies between its lower and its upper bound, and else 0."""
    out[size - 1] = 1
    for j in range(n_inputs):
        if not (bounds[j] <= x[j] and x[j] <= bounds[n_inputs + j]):
            out[0] = 0


@operation()
def nearest_ball(out: Out, size: int, x: Reals, n_inputs: int, n_balls: int, balls: Reals) -> None:
    """The distance to the nearest ball's centre, in its radius. A ball is a centre and a radius."""
    least = 0.0
    for b in range(n_balls):
        square = 0.0
        radius = balls[b * (n_inputs + 1) + n_inputs]
        for j in range(n_inputs):
            gap = x[j] - balls[b * (n_inputs + 1) + j]
            square += gap * gap
        square /= radius * radius
        least = square if b == 0 or square < least else least
    out[size - 1] = math.sqrt(least)


@operation()
def both(out: Out, size: int, first: Reals, second: Reals) -> None:
    out[size - 1] = first[0] * second[0]


@operation()
def locate(out: Out, size: int, u: Reals, bounds: Reals, n_cells: int) -> None:
    """The cell along each input, when the box between the bounds is cut into equal ones."""
    for j in range(size):
        place = (u[j] - bounds[j]) / (bounds[size + j] - bounds[j]) * float(n_cells)
        out[j] = clip(place, 0, float(n_cells - 1)) if place > 0 else 0


@operation()
def on_maps(
    out: Out, size: int, cell: Reals, n_pairs: int, pairs: Index, n_cells: int, maps: Bits
) -> None:
    """Bit j of a map's entry i is set if cell (i, j) of that pair of inputs holds training data."""
    out[size - 1] = 1
    for p in range(n_pairs):
        if not maps[p * n_cells + int(cell[pairs[2 * p]])] >> int(cell[pairs[2 * p + 1]]) & 1:
            out[0] = 0


@operation()
def scale_noise(
    out: Out, size: int, noise: Reals, u: Reals, n_inputs: int, bounds: Reals, trend: Reals
) -> None:
    """The blended noise variance, times its trend over the inputs."""
    for o in range(size):
        row = o * (1 + 2 * n_inputs)
        level = trend[row]
        for j in range(n_inputs):
            v = clip(u[j], bounds[j], bounds[n_inputs + j])
            level += (trend[row + 1 + j] + trend[row + 1 + n_inputs + j] * v) * v
        out[o] = noise[o] * math.exp(level)


@operation()
def deviation(
    out: Out, size: int, noise: Reals, leverage: Reals, remoteness: Reals, table: Reals
) -> None:
    """The standard deviation of a new measurement. The table holds drifts and outputs' scales."""
    beyond = remoteness[0] - 1 if remoteness[0] > 1 else 0
    for o in range(size):
        variance = noise[o] * (1 + leverage[0] if leverage[0] > 0 else 1)
        out[o] = math.sqrt(variance + table[o] * beyond * beyond) * table[size + o]


@operation()
def grow(out: Out, size: int, output: int, explained: Reals, count: int, table: Reals) -> None:
    """Widen one deviation. The table holds prior variance, rate, usual variance and scale."""
    left = 1.0
    for i in range(count):
        left -= explained[i] * explained[i]
    posterior = table[0] * clip(left, 0, 1)
    excess = clip(posterior - table[2], 0, table[0]) * table[3] * table[3]
    out[output] = math.sqrt(out[output] * out[output] * (1 + table[1] * posterior) + excess)
