"""The public door for a model to export: what all targets need to know about it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lmnet.arguments.options import check_options, one_of
from lmnet.dynamic.models import DynamicModel
from lmnet.dynamic.running import usual_states
from lmnet.export import lowering
from lmnet.export.graph import Graph
from lmnet.model.arrays import Floats, require
from lmnet.model.features.features import Signals
from lmnet.model.system import Channels
from lmnet.regressors.base import NetworkRegressor

TOLERANCES = {"float32": 1e-4, "float64": 1e-9}  # of an output's range plus its size
_CHECKED_ROWS = 200


@dataclass(frozen=True)
class Subject:
    model: Any
    dtype: str
    graph: Graph
    inputs: Signals | Channels
    outputs: Signals | Channels
    dt: float | None  # None for a static model

    @classmethod
    def of(cls, model: Any, dtype: Any = "float64") -> "Subject":
        dtype = dtype if isinstance(dtype, str) else getattr(dtype, "__name__", str(dtype))
        check_options({"dtype": dtype}, {"dtype": one_of(*TOLERANCES)})
        if isinstance(model, DynamicModel):
            system = model._system()
            subject = cls(
                model, dtype, lowering.step(system, dtype), system.inputs, system.outputs, system.dt
            )
        elif isinstance(model, NetworkRegressor):
            model._require_fitted()
            network = model.network_
            subject = cls(
                model,
                dtype,
                lowering.prediction(network, dtype),
                network.inputs,
                network.outputs,
                None,
            )
        else:
            raise TypeError(f"an lmnet model is needed, not {type(model).__name__}")
        if dtype == "float32":
            subject._check_precision()
        return subject

    @property
    def is_dynamic(self) -> bool:
        return self.dt is not None

    @property
    def title(self) -> str:
        kind = "Dynamic local model network" if self.is_dynamic else "Local model network"
        return f"{kind} of {self.model.n_models_} local models"

    def domain(self) -> Graph:
        if self.is_dynamic:
            return lowering.known_range(self.model.system_)
        return lowering.domain(self.model.network_, self.dtype)

    def first_state(self, u0: Any = None, y0: Any = None) -> Floats:
        """As `runner(u0, y0)` starts. By default at rest under the mean training input, or,
        where
        there is no such rest, in the mean training state."""
        if not self.is_dynamic:
            require(u0 is None and y0 is None, "u0 and y0 are for dynamic models")
            return np.empty(0)
        if u0 is not None or y0 is not None:
            return self.model.runner(self.usual_input if u0 is None else u0, y0).state
        return np.concatenate(usual_states(self.model.system_.members, self.usual_input))

    def examples(self, count: int) -> tuple[list[Floats], Floats, Floats]:
        """Arguments of the graph that are like the training data and exact in the number type,
        the outputs for them, and how far off those may be."""
        rng = np.random.default_rng(0)
        if self.is_dynamic:
            system = self.model.system_
            low, high = system.input_ranges
            u = (low + high) / 2 + (high - low) * rng.uniform(-0.25, 0.25, (count, len(low)))
            loops = [
                (member.loop, member.mean[None, : member.loop.wiring.n_states])
                for member in system.members
            ]
            states = np.hstack([loop.run(start, u)[:-1, : start.shape[1]] for loop, start in loops])
            arguments = [self._rounded(states), self._rounded(u)]
            y, spread = (
                lowering.step(system, "float64")(*arguments)[1],
                loops[0][0].network.outputs.scaling.scale[-len(self.outputs) :],
            )
        else:
            network = self.model.network_
            places = network.landmarks
            arguments = [self._rounded(places[rng.permutation(len(places))[:count]])]
            y, spread = network.predict(arguments[0]), network.outputs.scaling.scale
        return arguments, y, TOLERANCES[self.dtype] * (4 * spread + np.abs(y))

    @property
    def usual_input(self) -> Floats:
        return (
            self.model.system_.mean_input if self.is_dynamic else self.model.network_.landmarks[0]
        )

    @property
    def ranges(self) -> Floats:
        """(2, inputs): the least and the greatest in training."""
        return (
            self.model.system_.input_ranges
            if self.is_dynamic
            else np.array(self.model.record_.ranges)
        )

    def _rounded(self, values: Floats) -> Floats:
        return values.astype(self.dtype).astype(float)

    def _check_precision(self) -> None:
        """Overlapping local models can cancel, and then need more digits than float32 has."""
        with np.errstate(all="ignore"):
            arguments, y, allowed = self.examples(_CHECKED_ROWS)
            worst = np.max(np.abs(self.graph(*arguments, dtype=self.dtype)[-1] - y) / allowed)
        require(
            worst <= 1,
            f"in float32 this model would be off by {worst * TOLERANCES['float32']:.1g} of "
            "its output's range; "
            "export it as float64, or fit one with fewer local models or with locality=0.1",
        )


def identifier(name: Any) -> str:
    """The name of an exported model, which files and functions are called by."""
    require(
        isinstance(name, str)
        and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name)
        and name.lower() != "math",
        "name should be up to 64 letters, digits and underscores, start with a letter and "
        f"not be 'math', but is {name!r}",
    )
    return str(name)


def distinct(names: Iterable[str], allowed: Callable[[str], str] = str) -> list[str]:
    """Each name in the form that a target allows. One that needs no change is never renamed."""
    given = list(names)
    kept, result = {name for name in given if allowed(name) == name}, list[str]()
    for name in given:
        own = allowed(name)
        while own in result or (own != name and own in kept):
            own += "_"
        result.append(own)
    return result
