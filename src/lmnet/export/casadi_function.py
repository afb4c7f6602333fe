"""CasADi, for optimisation and predictive control."""

from typing import Any, NamedTuple

import numpy as np

from lmnet.export.subject import Subject, distinct, identifier
from lmnet.io.extras import extra
from lmnet.model.arrays import Floats, Ints

_FUNCTIONS = {
    "add": "plus",
    "subtract": "minus",
    "multiply": "times",
    "divide": "rdivide",
    "minimum": "fmin",
    "maximum": "fmax",
    "greater": "gt",
    "arcsinh": "asinh",
}


class _Symbols(NamedTuple):
    """The backend of CasADi. A value is a column of symbols."""

    casadi: Any

    def constant(self, values: Any) -> Any:
        return self.casadi.DM(np.asarray(values, dtype=float))

    def apply(self, function: str, *values: Any) -> Any:
        return getattr(self.casadi, _FUNCTIONS.get(function, function))(*values)

    def dot(self, matrix: Floats, vector: Any) -> Any:
        return self.casadi.mtimes(self.constant(matrix), vector)

    def take(self, vector: Any, places: Ints) -> Any:
        return vector[places.tolist(), :]

    def join(self, *vectors: Any) -> Any:
        return self.casadi.vertcat(*vectors)

    def least(self, vector: Any) -> Any:
        return self.casadi.mmin(vector)


def to_casadi(model: Any, name: str = "model", *, by_name: bool = False) -> Any:
    """A `casadi.Function` from `x` to `y`, or for a dynamic model from `state` and `u` to
    `next_state` and `y`. With `by_name`, each input and output is an argument under its own
    name."""
    casadi, subject = extra("casadi", "casadi"), Subject.of(model)
    graph, backend = subject.graph, _Symbols(casadi)
    signals = [casadi.SX.sym(label) for label in subject.inputs.names]
    states = [casadi.SX.sym("state", graph.inputs["state"])] if subject.is_dynamic else []
    vector = casadi.vertcat(casadi.SX(0, 1), *signals)
    *following, y = graph.trace(backend, *states, vector)
    if not by_name:
        arguments, results, names = [vector], [y], [list(graph.inputs), list(graph.outputs)]
    else:
        arguments, results, n = signals, casadi.vertsplit(y), len(signals)
        given = [*subject.inputs.names, *subject.outputs.names, "state", "next_state"]
        *labels, state, next_state = distinct(given)
        names = [[state] * len(states) + labels[:n], [next_state] * len(states) + labels[n:]]
    return casadi.Function(identifier(name), [*states, *arguments], [*following, *results], *names)
