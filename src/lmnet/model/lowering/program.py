"""A graph as flat arrays, and the compiled interpreter that runs it in a feedback loop.

An interpreter serves all networks with the same operations, so no size causes a compilation.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from lmnet.model.arrays import Floats, Ints
from lmnet.model.compiler import kernel, reads, rebound, writes
from lmnet.model.lowering import operations as op
from lmnet.model.lowering.graph import Graph, Operation, shaped
from lmnet.model.shapes import sigmoid

_ARGUMENTS = {op.Reals: "at(reals, {})", op.Index: "at(code, {})", float: "at(reals, {})[0]"}
# In every interpreter, so that one serves a whole search over sigmoid trees.
_USUAL = frozenset([op.standardise, op.pick, op.linear, op.blend_rows, shaped(op.tree, sigmoid)])


class Program(NamedTuple):
    """A graph with one input and one output. In `code`, a step is an operation's number and its
    arguments: whole numbers, or places in `code` and `reals`."""

    simulate: Callable[..., None]
    code: Ints  # the first step's place, the tables of indices, and then the steps
    reals: Floats  # the input, the output and the other vectors, and then the tables

    @classmethod
    def of(cls, graph: Graph) -> "Program":
        """The program of a graph, whose interpreter is compiled when it first runs."""
        numbers, simulate = _interpreter(_USUAL.union(step[1] for step in graph.steps))
        sizes, places, n_reals, n_indices = graph.sizes, {}, 0, 1
        for name in {**graph.inputs, **dict.fromkeys(graph.outputs), **sizes}:
            places[name] = n_reals
            n_reals += sizes[name]
        reals: list[Any] = [np.zeros(n_reals)]
        indices, steps = list[Ints](), list[int]()
        for result, operation, arguments in graph.steps:
            steps += numbers[operation], places[result]
            for kind, value in zip(operation.parameters.values(), arguments, strict=True):
                if kind is int or kind is op.Long or isinstance(value, str):
                    steps.append(places.get(value, value))
                elif kind is op.Index:
                    steps.append(n_indices)
                    indices.append(value)
                    n_indices += value.size
                else:
                    steps.append(n_reals)
                    reals.append(value)
                    n_reals += 1 if kind is float else value.size
        code = np.concatenate([n_indices, *indices, steps], axis=None)
        return cls(simulate, code, np.concatenate(reals, axis=None))

    def run(self, *arguments: Any) -> None:
        """Simulate, with the arguments of `_simulate` from `sources` on. Threads may share it."""
        self.simulate(self.code, self.reals.copy(), *arguments)


def _at(_: Any, array: Any, place: Any) -> Any:
    """A pointer into an array or pointer. Unlike a slice, it costs nothing to make and to index."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data, offset = values
        if isinstance(array, numba.types.Array):
            data = context.make_array(array)(context, builder, data).data
        return builder.gep(data, [offset])

    pointer = numba.types.CPointer(array.dtype)  # type: ignore[no-untyped-call]
    return pointer(array, numba.intp), generate


at: Any = numba.extending.intrinsic(_at)


@functools.cache
def _interpreter(operations: frozenset[Operation]) -> tuple[dict[Operation, int], Any]:
    """Each operation's number, and `_simulate` with an `_execute` that has a branch for each."""
    known = sorted(operations, key=lambda operation: operation.kernel.__name__)
    names: dict[str, Any] = {"__name__": __name__, "at": at}
    source = "def execute(code, place, reals):\n step = at(code, place)\n number = step[0]\n"
    for number, operation in enumerate(known):
        kinds = enumerate([op.Reals, *operation.parameters.values()], 1)
        arguments = [_ARGUMENTS.get(kind, "{}").format(f"step[{k}]") for k, kind in kinds]
        names[f"kernel_{number}"] = operation.kernel
        source += f" if number == {number}:\n  kernel_{number}({', '.join(arguments)})\n"
        source += f"  return place + {1 + len(arguments)}\n"
    exec(source + " return place", names)
    ints, table = reads(1, "i8"), reads(2)
    compiled = kernel(ints, writes(1), ints, table, table, ints, table, table, writes(2))
    simulate = compiled(rebound(_simulate, _execute=names["execute"]))
    return {operation: number for number, operation in enumerate(known)}, simulate


def _execute(code: Ints, place: int, reals: Floats) -> int:
    """Stands for the function that runs the step at a place, and gives the next step's place."""
    raise NotImplementedError


def _simulate(
    code: Ints,
    reals: Floats,
    sources: Ints,
    starts: Floats,
    u: Floats,
    bounds: Ints,
    gain: Floats,
    measured: Floats,
    trace: Floats,
) -> None:
    """Fill `trace` as `Loop.run` describes. `reals` begins with the signals of one step."""
    n_states, n_signals, signals = len(sources), trace.shape[1], at(reals, 0)
    for run in range(len(starts)):
        for i in range(n_states):
            signals[i] = starts[run, i]
        for n in range(bounds[run], bounds[run + 1]):
            for i in range(u.shape[1]):
                signals[n_states + i] = u[n, i]
            place, row = code[0], at(trace, n * n_signals)
            while place < len(code):
                place = _execute(at(code, 0), place, signals)
            for i in range(n_signals):
                row[i] = signals[i]
            for i in range(n_states):
                signals[i] = row[sources[i]]
            for o in range(gain.shape[1]):
                miss = measured[n, o] - row[n_signals - gain.shape[1] + o]
                if not math.isnan(miss):
                    for i in range(len(gain)):
                        signals[i] += gain[i, o] * miss
    for i in range(n_states):
        trace[len(u), i] = signals[i]
