"""Running simulators forward: freely, some steps ahead of measurements, or one step at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lmnet.dynamic.data.reading import stretches
from lmnet.dynamic.states import initial_state, steady_state
from lmnet.model.arrays import Floats, require
from lmnet.model.system import Channels, Simulator, System


def resting_states(members: Sequence[Simulator], u0: Floats) -> list[Floats]:
    states = [state for member in members if (state := steady_state(member, u0)) is not None]
    at = f" at u = {u0.tolist()}" if len(u0) else ""
    why = "it integrates, or has several; pass the first outputs as y0"
    require(len(states) == len(members), f"the model has no single steady state{at}: {why}")
    return states


def usual_states(members: Sequence[Simulator], u0: Floats) -> list[Floats]:
    """At rest or, where there is no single rest, in the mean training state."""
    rests = ((member, steady_state(member, u0)) for member in members)
    return [m.mean[: m.loop.wiring.n_states] if rest is None else rest for m, rest in rests]


def starting_states(members: Sequence[Simulator], u: Floats, y0: Floats | None) -> list[Floats]:
    if y0 is None:
        return resting_states(members, u[0])
    require(len(y0) <= len(u), f"y0 has {len(y0)} rows, but the run has only {len(u)}")
    require(not np.isnan(y0).all(), "y0 holds only NaN")
    return [initial_state(member, u, y0) for member in members]


def free_runs(members: Sequence[Simulator], u: Floats, y0: Floats | None) -> list[Floats]:
    """Each member's signals at every step."""
    starts = zip(members, starting_states(members, u, y0), strict=True)
    return [member.loop.run(state[None], u)[:-1] for member, state in starts]


def mean_output(members: Sequence[Simulator], traces: Sequence[Floats]) -> Floats:
    first, *others = (m.loop.outputs(trace) for m, trace in zip(members, traces, strict=True))
    return sum(others, first) / len(members)


def predicted(members: Sequence[Simulator], u: Floats, y: Floats, horizon: int) -> Floats:
    """Row k from the outputs up to `k - horizon`. Where an input is missing, so is the result."""
    result = np.full(y.shape, np.nan)
    for rows in stretches(u):
        traces = [_ahead(member, u[rows], y[rows], horizon) for member in members]
        result[rows] = mean_output(members, traces)
    return result


def _ahead(member: Simulator, u: Floats, y: Floats, horizon: int) -> Floats:
    loop, n_states = member.loop, member.loop.wiring.n_states
    start = initial_state(member, u, y[:1])[None]
    if horizon >= len(u):
        return loop.run(start, u)[:-1]
    signals = loop.run(start, u, gain=member.gain, measured=y)[:-1]
    for _ in range(horizon - 1):  # all rows take one more step without measurements, side by side
        states = np.vstack([start, signals[:-1, loop.wiring.sources]])[:, :n_states]
        signals = loop.signals(states, u)
    return signals


def one_row(given: Any, channels: Channels, role: str) -> Floats:
    """A value for each channel, from a number, a sequence, or a mapping by name."""
    if given is None:
        given = ()
    elif hasattr(given, "keys") and channels.is_named:
        missing = [name for name in channels.names if name not in given]
        require(not missing, f"{role} lacks {', '.join(map(repr, missing))}")
        given = [given[name] for name in channels.names]
    row = np.array(given, dtype=float).ravel()
    if len(row) != len(channels):
        raise ValueError(f"{role} should have {len(channels)} values, but has {len(row)}")
    if role != "y" and not np.isfinite(row).all():
        raise ValueError(f"{role} should be finite, but is {row.tolist()}")
    return row


class Runner:
    """A model with a state, for use inside a control loop or another simulation."""

    def __init__(self, system: System, states: list[Floats], is_flat: bool) -> None:
        self._system, self._is_flat = system, is_flat
        self._states = self._first = states

    @property
    def state(self) -> Floats:
        """In the order of `linearize`."""
        return np.concatenate(self._states)

    @state.setter
    def state(self, state: Floats) -> None:
        if np.shape(state) != self.state.shape:
            raise ValueError(f"the state should have shape {self.state.shape}")
        ends = np.cumsum([len(part) for part in self._states])
        self._states = np.split(np.array(state, dtype=float), ends[:-1])

    def reset(self) -> None:
        self._states = self._first

    def step(self, u: Any = None, y: Any = None) -> Any:
        """The output for this input. A measured y for the same step corrects the next state."""
        members, u = self._system.members, one_row(u, self._system.inputs, "u")[None]
        if y is not None:
            y = one_row(y, self._system.outputs, "y")[None]
            y[np.isinf(y)] = np.nan
        starts = list(zip(members, self._states, strict=True))
        traces = [m.loop.run(state[None], u, None, m.gain, y) for m, state in starts]
        self._states = [trace[1, : len(x)] for trace, x in zip(traces, self._states, strict=True)]
        output = mean_output(members, [trace[0] for trace in traces])
        return output[0] if self._is_flat else output
