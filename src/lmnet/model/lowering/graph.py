"""A function as a list of operations on named vectors."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lmnet.model.arrays import Floats
from lmnet.model.compiler import rebound
from lmnet.model.shapes import Shape
from lmnet.model.tracing import Arrays, Backend, Duals, Vector


@dataclass(frozen=True, eq=False)
class Operation:
    """One computation in two forms. `kernel(out, size, ...)` has loops, for Numba, C and
    JavaScript. `trace` has array operations, and takes those arguments that it names."""

    kernel: Callable[..., None]
    trace: Any  # None if only source code holds it
    shape: Shape | None = None

    @functools.cached_property
    def parameters(self) -> dict[str, Any]:
        """The type of each of the kernel's parameters after `out`."""
        return dict(list(inspect.get_annotations(self.kernel).items())[1:-1])

    @functools.cached_property
    def traced(self) -> list[str]:
        """The parameters of `trace`."""
        return list(inspect.signature(self.trace).parameters)


def operation(trace: Callable[..., Any] | None = None) -> Callable[[Any], Operation]:
    """Make a kernel an operation."""
    return lambda kernel: Operation(kernel, trace)


@functools.cache
def shaped(generic: Operation, shape: Shape) -> Operation:
    """The operation whose kernel calls a gate's or a unit's formula as `formula`."""
    kernel = rebound(generic.kernel, formula=shape.formula)
    kernel.__name__ = f"{shape.formula.__name__}_{kernel.__name__}"
    return Operation(kernel, generic.trace, shape)


class Step(NamedTuple):
    """`result = operation(*arguments)`."""

    result: str
    operation: Operation
    arguments: tuple[Any, ...]  # the result's size; then names of vectors, tables and numbers


@dataclass
class Graph:
    """A function of vectors. One may be assigned again, but from itself only elementwise."""

    inputs: dict[str, int]  # their lengths
    outputs: tuple[str, ...]
    is_interpreted: bool = False  # whether it is laid out for a `Program`, or for export
    steps: list[Step] = field(default_factory=list)
    remarks: dict[int, str] = field(default_factory=dict)  # by the step that they stand before

    def add(self, result: str, operation: Operation, *arguments: Any) -> str:
        """Append a step, and return the name of its result."""
        self.steps.append(Step(result, operation, arguments))
        return result

    def remark(self, text: str) -> None:
        """Give the next steps a heading in source code."""
        self.remarks[len(self.steps)] = text

    @property
    def sizes(self) -> dict[str, int]:
        """The greatest length of each vector."""
        sizes = dict(self.inputs)
        for result, _, arguments in self.steps:
            sizes[result] = max(sizes.get(result, 0), arguments[0])
        return sizes

    def trace(self, backend: Backend, *inputs: Any) -> list[Any]:
        """The outputs, as values of a backend."""
        vectors = {name: Vector(backend, x) for name, x in zip(self.inputs, inputs, strict=True)}
        for result, operation, arguments in self.steps:
            values = (vectors[x] if isinstance(x, str) else x for x in arguments)
            given = dict(zip(operation.parameters, values, strict=True), shape=operation.shape)
            vectors[result] = operation.trace(*map(given.get, operation.traced))
        return [vectors[name].value for name in self.outputs]

    def __call__(self, *inputs: Floats, dtype: str = "float64") -> list[Floats]:
        """The outputs (..., length) for inputs (..., length)."""
        backend = Arrays(dtype)
        return self.trace(backend, *map(backend.constant, inputs))

    def jacobian(self, *inputs: Floats) -> Floats:
        """The derivatives (all outputs' entries, all inputs' entries) at one point."""
        backend, ends = Arrays("float64"), np.cumsum(list(self.inputs.values()))
        pairs = zip(inputs, np.split(np.eye(ends[-1]), ends[:-1], axis=1), strict=True)
        duals = ([Vector(backend, part) for part in pair] for pair in pairs)
        return np.hstack([tangent.value for _, tangent in self.trace(Duals(), *duals)]).T
