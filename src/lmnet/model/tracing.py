"""Formulas in NumPy's notation, evaluated by any array library, with or without derivatives."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from lmnet.model.arrays import Floats, Ints

# The elementwise functions, each with its derivative by each operand. y is its result.
SLOPES: dict[str, list[Callable[..., Any]]] = {
    "add": [lambda y, a, b: 1.0, lambda y, a, b: 1.0],
    "subtract": [lambda y, a, b: 1.0, lambda y, a, b: -1.0],
    "multiply": [lambda y, a, b: b, lambda y, a, b: a],
    "divide": [lambda y, a, b: 1 / b, lambda y, a, b: -y / b],
    "minimum": [lambda y, a, b: 1.0 - (a > b), lambda y, a, b: a > b],
    "maximum": [lambda y, a, b: 1.0 - (b > a), lambda y, a, b: b > a],
    "greater": [lambda y, a, b: 0.0, lambda y, a, b: 0.0],
    "exp": [lambda y, a: y],
    "log": [lambda y, a: 1 / a],
    "sqrt": [lambda y, a: 0.5 / y],
    "sin": [lambda y, a: np.sin(a + np.pi / 2)],
    "tanh": [lambda y, a: 1 - y * y],
    "arcsinh": [lambda y, a: 1 / np.sqrt(1 + a * a)],
}


class Backend(Protocol):
    """An array library. Values are vectors, or batches of them; one of length 1 broadcasts.

    `apply` takes a name in `SLOPES`. `least` only serves for shifts that cancel.
    """

    def constant(self, values: Any) -> Any: ...
    def apply(self, function: str, *values: Any) -> Any: ...
    def dot(self, matrix: Floats, vector: Any) -> Any: ...
    def take(self, vector: Any, places: Ints) -> Any: ...
    def join(self, *vectors: Any) -> Any: ...
    def least(self, vector: Any) -> Any: ...


class Vector(NDArrayOperatorsMixin):
    """A backend's value, with NumPy's operators and elementwise functions."""

    def __init__(self, backend: Backend, value: Any) -> None:
        self.backend = backend
        self.value = value

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **_: Any) -> Any:
        backend = self.backend
        if ufunc is np.negative:
            return self * -1.0
        if ufunc is np.matmul:
            return Vector(backend, backend.dot(operands[0], self.value))
        values = (x.value if isinstance(x, Vector) else backend.constant(x) for x in operands)
        return Vector(backend, backend.apply(ufunc.__name__, *values))

    def __getitem__(self, places: Any) -> "Vector":
        return Vector(self.backend, self.backend.take(self.value, np.asarray(places, np.int64)))

    def clip(self: Any, low: Any, high: Any) -> Any:
        return np.minimum(np.maximum(self, low), high)

    def join(self, *others: "Vector") -> "Vector":
        return Vector(self.backend, self.backend.join(self.value, *(x.value for x in others)))

    def least(self) -> "Vector":
        return Vector(self.backend, self.backend.least(self.value))


class Arrays(NamedTuple):
    """The backend of NumPy. Vectors lie along the last axis."""

    dtype: str

    def constant(self, values: Any) -> Floats:
        return np.asarray(values, self.dtype)

    def apply(self, function: str, *values: Floats) -> Floats:
        return getattr(np, function)(*values)

    def dot(self, matrix: Floats, vector: Floats) -> Floats:
        return vector @ self.constant(matrix).T

    def take(self, vector: Floats, places: Ints) -> Floats:
        return vector[..., places]

    def join(self, *vectors: Floats) -> Floats:
        return np.concatenate(vectors, axis=-1)

    def least(self, vector: Floats) -> Floats:
        return vector.min(axis=-1, keepdims=True)


class Duals:
    """The backend of forward-mode derivatives. A value is a pair of another backend's `Vector`s:
    a point, and its tangent, which is None for a constant."""

    def constant(self, values: Any) -> Any:
        return values, None

    def apply(self, function: str, *values: Any) -> Any:
        points, tangents = zip(*values, strict=True)
        y, pairs = getattr(np, function)(*points), zip(SLOPES[function], tangents, strict=True)
        changes = [slope(y, *points) * tangent for slope, tangent in pairs if tangent is not None]
        return y, functools.reduce(operator.add, changes)

    def dot(self, matrix: Floats, vector: Any) -> Any:
        return [matrix @ part for part in vector]

    def take(self, vector: Any, places: Ints) -> Any:
        return [part[places] for part in vector]

    def join(self, *vectors: Any) -> Any:
        return [Vector.join(*parts) for parts in zip(*vectors, strict=True)]

    def least(self, vector: Any) -> Any:
        return vector[0].least(), None
