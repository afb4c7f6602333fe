"""Linear views of a dynamic model, and tests of its residuals."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.linalg

from lmnet.model.arrays import Floats
from lmnet.model.system import System

_BOUND = 2.576  # standard errors that hold 99% of chance correlations
_SETTLING_STEPS = 20, 2000


@dataclass(frozen=True)
class Linearization:
    """The true Jacobians at an operating point, in discrete time:

        x(k+1) = x0 + drift + A (x(k) - x0) + B (u(k) - u0)
        y(k)   = y0         + C (x(k) - x0) + D (u(k) - u0)

    At a steady state the drift is zero.
    """

    A: Floats
    B: Floats
    C: Floats
    D: Floats
    dt: float
    x0: Floats
    u0: Floats
    y0: Floats
    drift: Floats
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]

    @property
    def poles(self) -> Any:
        return np.linalg.eigvals(self.A)

    @property
    def gain(self) -> Floats:
        """(outputs, inputs): the steady-state gain."""
        return self.D + self.C @ np.linalg.solve(np.eye(len(self.A)) - self.A, self.B)


def linearized(system: System, states: list[Floats], u0: Floats) -> Linearization:
    """The system about each member's state and the input u0. The states stand side by side."""
    A, B, C, D, y0, following = [], [], [], [], [], []
    for member, state in zip(system.members, states, strict=True):
        loop, wiring, n = member.loop, member.loop.wiring, len(state)
        signals = loop.signals(state[None], u0[None])[0]
        if graph := loop.graph:
            jacobian = wiring.jacobian(graph.jacobian(np.append(state, u0))[:, wiring.taps])
        else:
            jacobian = loop.jacobian(signals[wiring.taps])
        A.append(jacobian[:n, :n])
        B.append(jacobian[:n, n:])
        C.append(jacobian[n:, :n] / len(states))
        D.append(jacobian[n:, n:])
        y0.append(loop.outputs(signals))
        following.append(signals[wiring.sources])
    x0, names = np.concatenate(states), (system.inputs.names, system.outputs.names)
    blocks = scipy.linalg.block_diag(*A).reshape(len(x0), len(x0))
    matrices = blocks, np.vstack(B), np.hstack(C), np.mean(D, axis=0)
    drift = np.concatenate(following) - x0
    return Linearization(*matrices, system.dt, x0, u0, np.mean(y0, axis=0), drift, *names)


def local_dynamics(system: System) -> pd.DataFrame:
    """The poles and steady-state gains at the centre of each local model, one a row."""
    pairs = itertools.product(system.outputs.names, system.inputs.names)
    labels, rows = [f"gain[{output}, {name}]" for output, name in pairs], []
    for number, member in enumerate(system.members):
        wiring, network = member.loop.wiring, member.loop.network
        n, centres = wiring.n_states, np.vstack([part.centres for part in network.members])
        for jacobian in map(wiring.jacobian, network.gradient(centres)):
            poles = np.linalg.eigvals(jacobian[: wiring.n_fed, : wiring.n_fed])
            poles = poles[np.argsort(-np.abs(poles), kind="stable")]
            at_rest = np.linalg.solve((1 + 1e-15) * np.eye(n) - jacobian[:n, :n], jacobian[:n, n:])
            gains = jacobian[n:, n:] + jacobian[n:, :n] @ at_rest
            row = {"member": number, "poles": poles, "is_stable": bool((np.abs(poles) < 1).all())}
            rows.append(row | dict(zip(labels, gains.flat, strict=True)))
    return pd.DataFrame(rows, index=pd.RangeIndex(len(rows), name="rule"))


def settling_steps(system: System) -> int:
    """About how long a response takes, from the slowest pole that decays."""
    slowest = []
    for poles in local_dynamics(system)["poles"]:
        sizes = np.abs(poles)
        slowest.append(sizes[sizes < 1 - 1e-6].max(initial=0.1))
    delay = max(m.loop.wiring.n_states - m.loop.wiring.n_fed for m in system.members)
    return int(np.clip(delay - 5 / np.log(np.median(slowest)), *_SETTLING_STEPS))


def correlations(residuals: Floats, u: Floats, system: System, max_lag: int) -> pd.DataFrame:
    """The correlations of residuals (rows, outputs) with themselves and with u (rows, inputs).

    Rows may hold NaN, and runs are `max_lag` rows of NaN apart.
    A cross-correlation's bound allows for the colour of both signals, by Bartlett's formula.
    """
    n_rows, lags = np.isfinite(residuals).sum(axis=0), np.arange(max_lag + 1)
    residuals, u = _normalised(residuals), _normalised(u)

    def at_lags(now: Floats, earlier: Floats) -> Floats:
        return np.array([now[lag:] @ earlier[: len(now) - lag] for lag in lags])

    frames = []
    for output, e, n in zip(system.outputs.names, residuals.T, n_rows, strict=True):
        auto = at_lags(e, e)[1:]
        tests: list[tuple[str, Any, Floats, Any]] = [("itself", lags[1:], auto, 1.0)]
        for name, values in zip(system.inputs.names, u.T, strict=True):
            colour = max(1 + 2 * auto @ at_lags(values, values)[1:], 0.1)
            tests.append((name, lags, at_lags(e, values), colour))
        for name, tested, values, colour in tests:
            columns = {"output": output, "against": name, "lag": tested, "correlation": values}
            frames.append(pd.DataFrame(columns | {"bound": _BOUND * np.sqrt(colour / max(n, 1))}))
    table = pd.concat(frames, ignore_index=True)
    return table.assign(passes=table["correlation"].abs() <= table["bound"])


def _normalised(values: Floats) -> Floats:
    """Columns of zero mean and unit length, with zero for NaN."""
    is_known = ~np.isnan(values)
    mean = np.nansum(values, axis=0) / np.maximum(is_known.sum(axis=0), 1)
    centred = np.where(is_known, values - mean, 0.0)
    return centred / (np.linalg.norm(centred, axis=0) + 1e-300)
