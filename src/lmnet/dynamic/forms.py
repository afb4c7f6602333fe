"""The two forms of dynamic model, as wirings with names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmnet.dynamic.data.runs import Runs
from lmnet.model.arrays import Floats, Ints
from lmnet.model.loop import Wiring

Lags = tuple[tuple[int, ...], ...]  # for each signal
Signal = tuple[str, int, int]  # "x", "y" or "u", its number, and its lag


def _signals(kind: str, lags: Lags) -> list[Signal]:
    return [(kind, index, lag) for index, listed in enumerate(lags) for lag in listed]


def _history(kind: str, lags: Lags) -> list[Signal]:
    """The past values that must be kept to serve some lags."""
    return _signals(kind, tuple(tuple(range(1, max(listed, default=0) + 1)) for listed in lags))


def _label(name: str, lag: int) -> str:
    return f"{name}(k-{lag})" if lag else f"{name}(k)"


def _joined(first: Lags, second: Lags) -> Lags:
    return tuple(tuple(sorted({*a, *b})) for a, b in zip(first, second, strict=True))


@dataclass(frozen=True)
class Form:
    """What the network sees: `n_states` internal states, and lags of outputs and inputs.

    A NARX model has no internal states, and a state-space model no lags of its outputs.
    The premise may have other lags. But a state-space model may integrate an output: that
    output's last value is then added to it, and serves nothing else.
    """

    n_states: int
    y_lags: Lags
    u_lags: Lags
    premise_lags: tuple[Lags, Lags] | None = None

    @classmethod
    def narx(cls, order: int, n_outputs: int, dead_times: Sequence[int]) -> "Form":
        """A NARX form with one more input lag than output lags, from each dead time on."""
        u_lags = tuple(tuple(range(dead, dead + order + 1)) for dead in dead_times)
        return cls(0, (tuple(range(1, order + 1)),) * n_outputs, u_lags)

    @classmethod
    def state_space(
        cls, n_states: int, integrates: Sequence[bool], dead_times: Sequence[int]
    ) -> "Form":
        u_lags, no_lags = tuple((dead,) for dead in dead_times), ((),) * len(integrates)
        y_lags = tuple((1,) if flag else () for flag in integrates)
        return cls(n_states, y_lags, u_lags, (no_lags, u_lags) if any(integrates) else None)

    @property
    def integrated(self) -> list[int]:
        """The outputs that are integrated."""
        return [o for o, lags in enumerate(self.y_lags) if lags and self.n_states]

    @property
    def order(self) -> float:
        """The number of states and lagged outputs, for each output."""
        return (self.n_states + sum(map(len, self.y_lags))) / len(self.y_lags)

    @cached_property
    def all_lags(self) -> tuple[Lags, Lags]:
        y_lags, u_lags = self.premise_lags or (self.y_lags, self.u_lags)
        return _joined(self.y_lags, y_lags), _joined(self.u_lags, u_lags)

    @property
    def longest_lag(self) -> int:
        return max((lag for _, _, lag in self._seen(*self.all_lags)), default=0)

    @cached_property
    def wiring(self) -> Wiring:
        y_lags, u_lags = self.all_lags
        fed = self._states + _history("y", y_lags)
        states = fed + _history("u", u_lags)
        present = [("u", i, 0) for i in range(len(u_lags))]
        following = [("x", i, -1) for i in range(self.n_states)]
        signals = states + present + following + [("y", o, 0) for o in range(len(y_lags))]
        place = {signal: position for position, signal in enumerate(signals)}
        taps = np.array([place[signal] for signal in self._seen(y_lags, u_lags)], np.int64)
        sources = np.array([place[kind, index, lag - 1] for kind, index, lag in states], np.int64)
        return Wiring(len(u_lags), len(y_lags), len(fed), taps, sources)

    @property
    def premise(self) -> Ints:
        return self._columns(*self.premise_lags or (self.y_lags, self.u_lags))

    @property
    def consequent(self) -> Ints:
        return self._columns(self.y_lags, self.u_lags)

    def names(self, runs: Runs) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The names of the network's inputs and outputs."""
        prefix = "x"
        while any(name.startswith(prefix) for name in runs.u_names + runs.y_names):
            prefix = "_" + prefix
        states = [f"{prefix}{i + 1}" for i in range(self.n_states)]
        names = {"x": states, "y": runs.y_names, "u": runs.u_names}
        inputs = [_label(names[kind][i], lag) for kind, i, lag in self._seen(*self.all_lags)]
        outputs = [f"{name}(k+1)" for name in states] + [_label(name, 0) for name in runs.y_names]
        return tuple(inputs), tuple(outputs)

    def regressors(self, runs: Runs) -> Floats:
        """The measured values (rows, lags) of the network's inputs, apart from its own states."""
        return _measured(runs, self._seen(*self.all_lags)[self.n_states :])

    def measured_states(self, runs: Runs) -> Floats:
        """The past outputs and inputs (rows, states). The network's own states are zero."""
        y_lags, u_lags = self.all_lags
        past = _measured(runs, _history("y", y_lags) + _history("u", u_lags))
        return np.hstack([np.zeros((len(runs), self.n_states)), past])

    def describe(self) -> str:
        y_lags, u_lags = _describe(self.y_lags), _describe(self.u_lags)
        if not self.n_states:
            return f"NARX with output lags {y_lags} and input lags {u_lags}"
        delayed = f" and dead time {u_lags}" if any(map(any, self.u_lags)) else ""
        integrating = ", integrating" if self.integrated else ""
        return f"state space of order {self.n_states}{delayed}{integrating}"

    @property
    def _states(self) -> list[Signal]:
        return [("x", i, 0) for i in range(self.n_states)]

    def _seen(self, y_lags: Lags, u_lags: Lags) -> list[Signal]:
        return self._states + _signals("y", y_lags) + _signals("u", u_lags)

    def _columns(self, y_lags: Lags, u_lags: Lags) -> Ints:
        inputs = self._seen(*self.all_lags)
        return np.array([inputs.index(signal) for signal in self._seen(y_lags, u_lags)], np.int64)


def _measured(runs: Runs, signals: list[Signal]) -> Floats:
    tables = {"y": runs.y, "u": runs.u}
    columns = [runs.lagged(tables[kind][:, index], lag) for kind, index, lag in signals]
    return np.array(columns).reshape(-1, len(runs)).T


def _describe(lags: Lags) -> str:
    """Such as "1 to 3; 0, 2", or one entry if all signals have the same lags."""

    def text(listed: tuple[int, ...]) -> str:
        if len(listed) > 1 and len(listed) == listed[-1] - listed[0] + 1:
            return f"{listed[0]} to {listed[-1]}"
        return ", ".join(map(str, listed)) or "none"

    return "; ".join(map(text, lags if len(set(lags)) > 1 else lags[:1])) or "none"
