"""The public door for a model to export: what all targets need to know about it."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from lmnet.arguments.options import one_of
from lmnet.dynamic.running import usual_states
from lmnet.model.arrays import Floats, require
from lmnet.model.features.features import Signals
from lmnet.model.lowering import graphs as lowering
from lmnet.model.lowering.graph import Graph
from lmnet.model.system import Channels
from lmnet.views import DynamicView, View, view_of

TOLERANCES = {"float32": 1e-4, "float64": 1e-9}  # of an output's range plus its size
_CHECKED_ROWS = 200


@dataclass(frozen=True)
class Subject:
    """A model's view, with its lowering in one number type."""

    model: Any
    view: View
    dtype: str
    graph: Graph

    @classmethod
    def of(cls, model: Any, dtype: Any = "float64") -> "Subject":
        """Without a `dtype`, in float32 if that has enough digits for the model."""
        if dtype is None:
            with suppress(ValueError):
                return cls.of(model, "float32")
            return cls.of(model, "float64")
        dtype = dtype if isinstance(dtype, str) else getattr(dtype, "__name__", str(dtype))
        one_of(*TOLERANCES).check("dtype", dtype)
        view = view_of(model)
        if isinstance(view, DynamicView):
            graph = lowering.step(view.system, dtype)
        else:
            graph = lowering.prediction(view.network, dtype)
        subject = cls(model, view, dtype, graph)
        if dtype == "float32":
            _check_precision(subject)
        return subject

    @property
    def inputs(self) -> Signals | Channels:
        return self.view.inputs

    @property
    def outputs(self) -> Signals | Channels:
        return self.view.outputs

    @property
    def dt(self) -> float | None:
        """The sample time, or None for a static model."""
        return self.view.system.dt if isinstance(self.view, DynamicView) else None

    @property
    def is_dynamic(self) -> bool:
        return self.dt is not None

    @property
    def title(self) -> str:
        kind = "Dynamic local model network" if self.is_dynamic else "Local model network"
        return f"{kind} of {self.view.n_models} local models"

    def domain(self) -> Graph:
        """The graph that tells whether a point is in the domain, or the known range."""
        if isinstance(self.view, DynamicView):
            return lowering.known_range(self.view.system)
        return lowering.domain(self.view.network, self.dtype)

    def first_state(self, u0: Any = None, y0: Any = None) -> Floats:
        """The state (states,) in which `runner(u0, y0)` starts.

        By default it is at rest under the mean training input or, where there is no such rest,
        the mean training state.
        """
        view = self.view
        if not isinstance(view, DynamicView):
            require(u0 is None and y0 is None, "u0 and y0 are for dynamic models")
            return np.empty(0)
        if u0 is not None or y0 is not None:
            return self.model.runner(view.usual_input if u0 is None else u0, y0).state
        return np.concatenate(usual_states(view.system.members, view.usual_input))

    def examples(self, count: int) -> tuple[list[Floats], Floats, Floats]:
        """Arguments of the graph, the outputs (count, outputs), and how far off those may be.

        The arguments are like the training data, and exact in the number type.
        """
        view, rng = self.view, np.random.default_rng(0)
        if isinstance(view, DynamicView):
            low, high = view.ranges
            u = (low + high) / 2 + (high - low) * rng.uniform(-0.25, 0.25, (count, len(low)))
            starts = ((m.loop, m.mean[: m.loop.wiring.n_states]) for m in view.system.members)
            states = np.hstack([loop.run(x[None], u)[:-1, : len(x)] for loop, x in starts])
            arguments = [values.astype(self.dtype).astype(float) for values in (states, u)]
            y = lowering.step(view.system, "float64")(*arguments)[1]
        else:
            points = rng.permutation(view.network.landmarks)[:count]
            arguments = [points.astype(self.dtype).astype(float)]
            y = view.network.predict(arguments[0])
        std = view.network.outputs.scaling.scale[-len(view.outputs) :]
        # Large weights of radial units cancel, and leave rounding errors even in float64.
        rounding = 1e-14 * sum(np.abs(units.weights).sum() for units in view.network.added_units)
        return arguments, y, TOLERANCES[self.dtype] * (4 * std + np.abs(y)) + rounding * std


def _check_precision(subject: Subject) -> None:
    """Overlapping local models can cancel, and then need more digits than float32 has."""
    with np.errstate(all="ignore"):
        arguments, y, allowed = subject.examples(_CHECKED_ROWS)
        worst = np.max(np.abs(subject.graph(*arguments, dtype=subject.dtype)[-1] - y) / allowed)
    error = f"off by {worst * TOLERANCES['float32']:.1g} of its output's range"
    cure = "export it as float64, or fit a smaller one with max_models or locality=0.1"
    require(worst <= 1, f"in float32 this model would be {error}; {cure}")


def identifier(name: Any) -> str:
    """The name of an exported model, which files and functions are called by."""
    is_valid = isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name)
    wanted = "up to 64 letters, digits and underscores, start with a letter and not be 'math'"
    require(is_valid and name.lower() != "math", f"name should be {wanted}, but is {name!r}")
    return str(name)


def distinct(names: Iterable[str], allowed: Callable[[str], str] = str) -> list[str]:
    """Each name in the form that a target allows. One that needs no change is never renamed."""
    given = list(names)
    kept, result = {name for name in given if allowed(name) == name}, list[str]()
    for name in given:
        valid = allowed(name)
        while valid in result or (valid != name and valid in kept):
            valid += "_"
        result.append(valid)
    return result
