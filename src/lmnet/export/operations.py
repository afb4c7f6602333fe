"""The operations on vectors that every model is lowered to.

A target with loops has a kernel for each, in `templates/kernels.jinja`. It takes the fields here
as its arguments, in order: a string names a vector, and an array is a constant table. A target with
array operations follows `trace`, which only the operations of a prediction have.
"""

from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

import numpy as np

from lmnet.model.arrays import Floats, Ints


class Backend(Protocol):
    """Values are vectors, or batches of them. One of length 1 broadcasts."""

    def constant(self, values: Any) -> Any: ...
    def apply(self, function: str, *values: Any) -> Any:
        """Elementwise: add, subtract, multiply, divide, minimum, maximum, exp, sin, asinh,
        sigmoid."""

    def dot(self, matrix: Floats, vector: Any) -> Any: ...
    def take(self, vector: Any, places: Ints) -> Any: ...
    def join(self, *vectors: Any) -> Any: ...
    def least(self, vector: Any) -> Any: ...


def _clip(b: Backend, x: Any, low: Any, high: Any) -> Any:
    return b.apply("minimum", b.apply("maximum", x, b.constant(low)), b.constant(high))


def _line(b: Backend, x: Any, factor: Any, offset: Any) -> Any:
    return b.apply("add", b.apply("multiply", x, b.constant(factor)), b.constant(offset))


def _ramp(b: Backend, x: Any) -> Any:
    return _line(b, b.apply("sin", _line(b, _clip(b, x, -0.5, 0.5), np.pi, 0.0)), 0.5, 0.5)


def _with_one(b: Backend, x: Any) -> Any:
    return b.join(_line(b, b.take(x, np.array([0])), 0.0, 1.0), x)


def _products(b: Backend, x: Any, factors: list[list[int]]) -> Any:
    """For each list of places, the product of those entries of x."""
    table = np.zeros((max(1, *map(len, factors)), len(factors)), np.int64)
    for k, own in enumerate(factors):
        table[: len(own), k] = np.add(own, 1)
    x = _with_one(b, x)
    return reduce(
        lambda product, row: b.apply("multiply", product, b.take(x, row)),
        table[1:],
        b.take(x, table[0]),
    )


@dataclass(frozen=True)
class Operation:
    size: int  # of the result

    def trace(self, b: Backend, values: dict[str, Any]) -> Any:
        raise NotImplementedError


@dataclass(frozen=True)
class Standardise(Operation):
    """`(x - origin) * factor + shift`, held within the limit."""

    x: str
    table: Floats  # (3, size): origin, factor and shift
    limit: float

    def trace(self, b: Backend, values: dict[str, Any]) -> Any:
        origin, factor, shift = self.table
        moved = b.apply("subtract", values[self.x], b.constant(origin))
        return _clip(b, _line(b, moved, factor, shift), -self.limit, self.limit)


@dataclass(frozen=True)
class Warp(Operation):
    """`asinh(x) * factor + shift`."""

    x: str
    table: Floats  # (2, size)

    def trace(self, b: Backend, values: dict[str, Any]) -> Any:
        return _line(b, b.apply("asinh", values[self.x]), *self.table)


@dataclass(frozen=True)
class Pick(Operation):
    x: str
    places: Ints

    def trace(self, b: Backend, values: dict[str, Any]) -> Any:
        return b.take(values[self.x], self.places)


@dataclass(frozen=True)
class Join(Operation):
    first: str
    n_first: int
    second: str

    def trace(self, b: Backend, values: dict[str, Any]) -> Any:
        return b.join(values[self.first], values[self.second])


@dataclass(frozen=True)
class Affine(Operation):
    x: str
    n_inputs: int
    table: Floats  # (1 + inputs, size): the offsets, and then each input's factors

    def trace(self, b: Backend, values: dict[str, Any]) -> Any:
        return b.apply("add", b.dot(self.table[1:].T, values[self.x]), b.constant(self.table[0]))


@dataclass(frozen=True)
class Expand(Operation):
    """`[1, x, products]`. Each product multiplies two earlier terms."""

    x: str
    n_inputs: int
    pairs: Ints  # (products, 2)

    def trace(self, b: Backend, values: dict[str, Any]) -> Any:
        factors: list[list[int]] = [[], *([j] for j in range(self.n_inputs))]
        for first, second in self.pairs:
            factors.append(factors[first] + factors[second])
        return _products(b, values[self.x], factors)


@dataclass(frozen=True)
class SigmoidTree(Operation):
    """Validities. Gate k shares that in `slots[k, 0]` between there and `slots[k, 1]`."""

    arguments: str
    slots: Ints

    def gate(self, b: Backend, x: Any) -> Any:
        return b.apply("sigmoid", x)

    def trace(self, b: Backend, values: dict[str, Any]) -> Any:
        paths: list[list[int]] = [[] for _ in range(self.size)]
        for k, (left, right) in enumerate(self.slots.tolist()):
            paths[left], paths[right] = [*paths[left], len(self.slots) + k], [*paths[left], k]
        x = values[self.arguments]
        return _products(b, self.gate(b, b.join(x, _line(b, x, -1.0, 0.0))), paths)


@dataclass(frozen=True)
class RampTree(SigmoidTree):
    def gate(self, b: Backend, x: Any) -> Any:
        return _ramp(b, x)


@dataclass(frozen=True)
class Offsets(Operation):
    """For each axis in turn, the distance from each centre in its sigmas."""

    z: str
    n_models: int
    table: Floats  # (2, axes, models): centres, and reciprocal sigmas

    def trace(self, b: Backend, values: dict[str, Any]) -> Any:
        centres, factors = self.table.reshape(2, -1)
        spread = b.take(values[self.z], np.arange(self.size) // self.n_models)
        return _line(b, b.apply("subtract", spread, b.constant(centres)), factors, 0.0)


@dataclass(frozen=True)
class Bells(Operation):
    """Normalised Gaussians, from offsets (axes, models).

    Each axis counts from its nearest centre, so that far from all of them no digits are lost.
    """

    offsets: str
    n_axes: int

    def trace(self, b: Backend, values: dict[str, Any]) -> Any:
        def above_least(x: Any) -> Any:
            return b.apply("subtract", x, b.least(x))

        squares = b.apply("multiply", values[self.offsets], values[self.offsets])
        rows = np.arange(self.n_axes * self.size).reshape(self.n_axes, -1)
        total = reduce(
            lambda x, y: b.apply("add", x, y), (above_least(b.take(squares, row)) for row in rows)
        )
        bells = b.apply("exp", _line(b, above_least(total), -0.5, 0.0))
        return b.apply("divide", bells, b.dot(np.ones((1, self.size)), bells))


def _blend(
    b: Backend, validity: Any, terms: Any, coefficients: Floats, limits: Floats | None
) -> Any:
    """For coefficients (outputs, terms, models) and limits (outputs, 2, models)."""
    outputs = []
    for o, own in enumerate(coefficients):
        local = b.dot(own.T, terms)
        local = local if limits is None else _clip(b, local, *limits[o])
        outputs.append(b.dot(np.ones((1, own.shape[1])), b.apply("multiply", validity, local)))
    return b.join(*outputs)


@dataclass(frozen=True)
class Blend(Operation):
    """The local models' outputs, weighted by their validities."""

    validity: str
    n_models: int
    terms: str
    n_terms: int
    coefficients: Floats  # (outputs, terms, models)

    def trace(self, b: Backend, values: dict[str, Any]) -> Any:
        return _blend(
            b,
            values[self.validity],
            values[self.terms],
            self.coefficients,
            getattr(self, "limits", None),
        )


@dataclass(frozen=True)
class LimitedBlend(Blend):
    limits: Floats  # (outputs, 2, models)


@dataclass(frozen=True)
class Recall(Operation):
    """The blend on a `Lattice`. Loops find the cells about z by address; arrays evaluate them
    all."""

    z: str
    n_axes: int
    grid: Floats  # (2, axes): origin and spacing
    counts: Ints
    is_offset: int
    n_cells: int
    cells: Ints  # (cells, axes): their indices, in ascending order
    n_models: int
    terms: str
    n_terms: int
    coefficients: Floats

    def trace(self, b: Backend, values: dict[str, Any]) -> Any:
        steps = _line(b, values[self.z], 1 / self.grid[1], -self.grid[0] / self.grid[1])
        shifts = 0.5 * self.is_offset * (self.cells[:, 1:].sum(axis=1) % 2)
        bumps = []
        for j, count in enumerate(self.counts):
            # The distinct bumps along this axis. Each is the difference of two ramps.
            peaks, place = np.unique(
                [self.cells[:, j], shifts * (j == 0)], axis=1, return_inverse=True
            )
            position = b.take(steps, np.full(peaks.shape[1], j))
            rise, fall = (
                _ramp(
                    b,
                    _line(
                        b,
                        position,
                        ~is_edge * 1.0,
                        np.where(is_edge, side, side - peaks.sum(axis=0)),
                    ),
                )
                for side, is_edge in ((0.5, peaks[0] == 0), (-0.5, peaks[0] == count - 1))
            )
            bumps.append(b.take(b.apply("subtract", rise, fall), place.ravel()))
        validity = reduce(lambda x, y: b.apply("multiply", x, y), bumps)
        if self.n_models > self.n_cells:
            validity = b.join(
                validity, _line(b, b.dot(np.ones((1, self.n_cells)), validity), -1.0, 1.0)
            )
        return _blend(b, validity, values[self.terms], self.coefficients, None)


@dataclass(frozen=True)
class Add(Operation):
    first: str
    second: str

    def trace(self, b: Backend, values: dict[str, Any]) -> Any:
        return b.apply("add", values[self.first], values[self.second])


@dataclass(frozen=True)
class Restore(Operation):
    """`x * scale + offset`."""

    x: str
    table: Floats  # (2, size)

    def trace(self, b: Backend, values: dict[str, Any]) -> Any:
        return _line(b, values[self.x], *self.table)


@dataclass(frozen=True)
class Within(Operation):
    """1 if every entry of x lies between its bounds, and else 0."""

    x: str
    n_inputs: int
    bounds: Floats  # (2, inputs)


@dataclass(frozen=True)
class NearestBall(Operation):
    """`Domain.remoteness` of a whitened point."""

    point: str
    n_inputs: int
    n_balls: int
    balls: Floats  # (balls, inputs + 1): centre and radius


@dataclass(frozen=True)
class OnMaps(Operation):
    """1 if u lies on a filled cell of each of a `Domain`'s maps, and else 0."""

    u: str
    n_inputs: int
    bounds: Floats  # (2, inputs)
    n_pairs: int
    pairs: Ints
    n_cells: int
    maps: Ints


@dataclass(frozen=True)
class Deviation(Operation):
    """The standardised `Band`, from the blended noise and leverage."""

    noise: str
    leverage: str
    remoteness: str
    u: str
    n_inputs: int
    bounds: Floats  # (2, inputs): u is held between these for the trend
    trend: Floats
    drift: Floats
