"""A function as a short list of operations, and its evaluation on NumPy arrays."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from lmnet.export.operations import Backend, Operation
from lmnet.model.arrays import Floats, Ints


class Step(NamedTuple):
    result: str
    operation: Operation
    remark: str  # a heading for the steps from here on


@dataclass
class Graph:
    """A vector may be assigned again, but never from itself, unless elementwise."""

    inputs: dict[str, int]  # their lengths
    outputs: tuple[str, ...]
    steps: list[Step] = field(default_factory=list)

    def add(self, result: str, operation: Operation, remark: str = "") -> str:
        self.steps.append(Step(result, operation, remark))
        return result

    @property
    def sizes(self) -> dict[str, int]:
        """The greatest length of each vector."""
        sizes = dict(self.inputs)
        for result, operation, _ in self.steps:
            sizes[result] = max(sizes.get(result, 0), operation.size)
        return sizes

    def trace(self, backend: Backend, *inputs: Any) -> list[Any]:
        values = dict(zip(self.inputs, inputs, strict=True))
        for result, operation, _ in self.steps:
            values[result] = operation.trace(backend, values)
        return [values[name] for name in self.outputs]

    def __call__(self, *inputs: Floats, dtype: str = "float64") -> list[Floats]:
        """For vectors along the last axis."""
        backend = _Arrays(dtype)
        return self.trace(backend, *map(backend.constant, inputs))


class _Arrays(NamedTuple):
    dtype: str

    def constant(self, values: Any) -> Floats:
        return np.asarray(values, self.dtype)

    def apply(self, function: str, *values: Floats) -> Floats:
        return (expit if function == "sigmoid" else getattr(np, function))(*values)

    def dot(self, matrix: Floats, vector: Floats) -> Floats:
        return vector @ self.constant(matrix).T

    def take(self, vector: Floats, places: Ints) -> Floats:
        return vector[..., places]

    def join(self, *vectors: Floats) -> Floats:
        return np.concatenate(vectors, axis=-1)

    def least(self, vector: Floats) -> Floats:
        return vector.min(axis=-1, keepdims=True)
