"""Systems for python-control."""

from collections.abc import Sequence
from typing import Any

from lmnet.dynamic.analysis import Linearization
from lmnet.export.subject import Subject, distinct, identifier
from lmnet.io.extras import extra


def to_control(model: Any, name: str | None = None) -> Any:
    """A `NonlinearIOSystem` of a model, or a `StateSpace` of what `linearize` returned.

    The library allows no dot in a signal's name, so it becomes an underscore. `params` keeps the
    names as they were.
    """
    control = extra("control", "control")
    options: dict[str, Any] = {} if name is None else {"name": identifier(name)}
    if isinstance(model, Linearization):
        options |= _signals(model.inputs, model.outputs)
        linear = control.ss(model.A, model.B, model.C, model.D, model.dt, **options)
        linear.params = {"input_names": model.inputs, "output_names": model.outputs}
        return linear
    subject = Subject.of(model)
    graph, inputs, outputs = subject.graph, subject.inputs.names, subject.outputs.names
    options |= _signals(inputs, outputs)
    options["params"] = {"input_names": inputs, "output_names": outputs}
    if not subject.is_dynamic:
        return control.nlsys(None, lambda t, x, u, params: graph(u)[0], dt=None, **options)
    update, output = (lambda t, x, u, _: graph(x, u)[0]), (lambda t, x, u, _: graph(x, u)[1])
    return control.nlsys(update, output, states=graph.inputs["state"], dt=subject.dt, **options)


def _signals(inputs: Sequence[str], outputs: Sequence[str]) -> dict[str, Any]:
    names = distinct([*inputs, *outputs], lambda name: name.replace(".", "_"))
    return {"inputs": names[: len(inputs)], "outputs": names[len(inputs) :]}
