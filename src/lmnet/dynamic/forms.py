"""The two forms of dynamic model, as wirings with names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmnet.dynamic.data.runs import Runs
from lmnet.model.arrays import Floats, Ints
from lmnet.model.loop import Wiring

Lags = tuple[tuple[int, ...], ...]  # for each signal


def _pairs(lags: Lags) -> list[tuple[int, int]]:
    return [(signal, lag) for signal, own in enumerate(lags) for lag in own]


def _history(lags: Lags) -> list[tuple[int, int]]:
    """The past values that must be kept to serve some lags."""
    return _pairs(tuple(tuple(range(1, max(own, default=0) + 1)) for own in lags))


def _label(name: str, lag: int) -> str:
    return f"{name}(k-{lag})" if lag else f"{name}(k)"


def _joined(first: Lags, second: Lags) -> Lags:
    return tuple(tuple(sorted({*a, *b})) for a, b in zip(first, second, strict=True))


@dataclass(frozen=True)
class Form:
    """What the network sees: `n_states` states of its own, and lags of outputs and inputs.

    A NARX model has no states of its own, and a state-space model no lags of its outputs.
    The premise may have lags of its own. But a state-space model may integrate an output: that
    output's last value is then added to it, and serves nothing else.
    """

    n_states: int
    y_lags: Lags
    u_lags: Lags
    premise_lags: tuple[Lags, Lags] | None = None

    @classmethod
    def narx(cls, order: int, n_outputs: int, dead_times: Sequence[int]) -> "Form":
        """With one more input lag than output lags, from each input's dead time on."""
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

    @cached_property
    def all_lags(self) -> tuple[Lags, Lags]:
        y_lags, u_lags = self.premise_lags or (self.y_lags, self.u_lags)
        return _joined(self.y_lags, y_lags), _joined(self.u_lags, u_lags)

    @property
    def longest_lag(self) -> int:
        return max((lag for lags in self.all_lags for _, lag in _pairs(lags)), default=0)

    @cached_property
    def wiring(self) -> Wiring:
        y_lags, u_lags = self.all_lags
        states = [("x", i, 0) for i in range(self.n_states)] + [
            ("y", *pair) for pair in _history(y_lags)
        ]
        n_fed = len(states)
        states += [("u", *pair) for pair in _history(u_lags)]
        signals = [
            *states,
            *(("u", i, 0) for i in range(len(u_lags))),
            *(("x", i, -1) for i in range(self.n_states)),
            *(("y", o, 0) for o in range(len(y_lags))),
        ]
        place = {signal: position for position, signal in enumerate(signals)}
        taps = [place[signal] for signal in self._seen(y_lags, u_lags)]
        sources = [place[kind, index, lag - 1] for kind, index, lag in states]
        return Wiring(
            len(u_lags), len(y_lags), n_fed, np.array(taps, np.int64), np.array(sources, np.int64)
        )

    @property
    def premise(self) -> Ints:
        return self._columns(*self.premise_lags or (self.y_lags, self.u_lags))

    @property
    def consequent(self) -> Ints:
        return self._columns(self.y_lags, self.u_lags)

    def names(self, runs: Runs) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Of the network's inputs and outputs."""
        prefix = "x"
        while any(name.startswith(prefix) for name in runs.u_names + runs.y_names):
            prefix = "_" + prefix
        own = [f"{prefix}{i + 1}" for i in range(self.n_states)]
        names = {"x": own, "y": runs.y_names, "u": runs.u_names}
        inputs = tuple(
            _label(names[kind][index], lag) for kind, index, lag in self._seen(*self.all_lags)
        )
        return inputs, (
            *(f"{name}(k+1)" for name in own),
            *(_label(name, 0) for name in runs.y_names),
        )

    def regressors(self, runs: Runs) -> Floats:
        """(rows, lags): the measured values of the network's inputs, apart from its own states."""
        y_lags, u_lags = self.all_lags
        return _gathered(runs, _pairs(y_lags), _pairs(u_lags))

    def measured_states(self, runs: Runs) -> Floats:
        """(rows, states): the past outputs and inputs. The network's own states are zero."""
        y_lags, u_lags = self.all_lags
        return np.hstack(
            [
                np.zeros((len(runs), self.n_states)),
                _gathered(runs, _history(y_lags), _history(u_lags)),
            ]
        )

    def describe(self) -> str:
        def span(lags: Lags) -> str:
            texts = (
                "none"
                if not own
                else f"{own[0]} to {own[-1]}"
                if 1 < len(own) == own[-1] - own[0] + 1
                else ", ".join(map(str, own))
                for own in lags
            )
            return "; ".join(texts) if len(set(lags)) > 1 else next(texts, "none")

        if not self.n_states:
            return f"NARX with output lags {span(self.y_lags)} and input lags {span(self.u_lags)}"
        delayed = f" and dead time {span(self.u_lags)}" if any(map(any, self.u_lags)) else ""
        return f"state space of order {self.n_states}{delayed}" + ", integrating" * bool(
            self.integrated
        )

    def _seen(self, y_lags: Lags, u_lags: Lags) -> list[tuple[str, int, int]]:
        own = [("x", i, 0) for i in range(self.n_states)]
        return (
            own
            + [("y", *pair) for pair in _pairs(y_lags)]
            + [("u", *pair) for pair in _pairs(u_lags)]
        )

    def _columns(self, y_lags: Lags, u_lags: Lags) -> Ints:
        everything = self._seen(*self.all_lags)
        return np.array(
            [everything.index(signal) for signal in self._seen(y_lags, u_lags)], np.int64
        )


def _gathered(runs: Runs, y_pairs: list[tuple[int, int]], u_pairs: list[tuple[int, int]]) -> Floats:
    columns = [runs.lagged(runs.y[:, o], lag) for o, lag in y_pairs]
    columns += [runs.lagged(runs.u[:, i], lag) for i, lag in u_pairs]
    return np.array(columns).reshape(-1, len(runs)).T
