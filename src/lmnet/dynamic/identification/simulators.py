"""From a chain to a simulator, and how well that does where it was not fitted."""

from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from lmnet.dynamic.data.runs import LEAD
from lmnet.dynamic.objective.loop_fit import Chain
from lmnet.dynamic.objective.noise import correlation_times
from lmnet.dynamic.states import initial_state
from lmnet.estimation.data import Problem, Rows
from lmnet.estimation.linear.local_models import centres_and_moments
from lmnet.model.arrays import Floats
from lmnet.model.loop import Loop
from lmnet.model.system import KNOWN_MARGIN, Simulator

N_STARTS = 3  # of the free runs through each held-out row
_SUMMARY_ROWS = 20_000
_PROCESS_NOISES = 10.0 ** np.arange(-8, 0.5)  # state variances a step, tried for the observer
_RICCATI_STEPS = 200


def simulator_of(chain: Chain) -> Simulator:
    """Without an observer."""
    loop, runs, trace = chain.loop, chain.setting.runs, chain.trace()
    known = trace[chain.counted, : loop.wiring.first_output]
    low, high = known.min(axis=0)[loop.wiring.taps], known.max(axis=0)[loop.wiring.taps]
    margin = KNOWN_MARGIN * (high - low) + 1e-9 * np.abs(high)
    errors = chain.errors[chain.counted]
    changes = np.diff(chain.errors, axis=0)[chain.counted[1:] & (runs.age[1:] > 0)]
    repeats = np.clip(correlation_times(changes), 1, LEAD)  # correlated changes say the same thing
    noise = (
        np.sqrt([np.square(errors).mean(axis=0), repeats * np.square(changes).mean(axis=0)])
        + 1e-7 * runs.scale
    )
    centred = known - known.mean(axis=0)
    gain = np.zeros((loop.wiring.n_fed, loop.wiring.n_outputs))
    return Simulator(
        loop,
        known.mean(axis=0),
        centred.T @ centred / len(known),
        low - margin,
        high + margin,
        noise,
        gain,
    )


def finished(chain: Chain) -> Simulator:
    """With an observer, and with the centres and moments that rules need."""
    simulator, trace = simulator_of(chain), chain.trace()
    trace, loop = trace[:: -(-len(trace) // _SUMMARY_ROWS)], simulator.loop
    rows = Rows(
        trace[:, loop.wiring.taps], trace[:, loop.wiring.first_output :], np.ones(len(trace))
    )
    problem = Problem(rows, loop.network.features, loop.network.outputs)
    members = []
    for member in loop.network.members:
        centres, moments = centres_and_moments(member.partition, problem)
        members.append(replace(member, centres=centres, moments=moments))
    return replace(
        simulator,
        loop=Loop(loop.wiring, replace(loop.network, members=tuple(members))),
        gain=_gain(chain, simulator),
    )


def held_out_errors(chain: Chain) -> Floats:
    """(rows, outputs): free runs through the held-out rows, each started as a user would start it,
    from a few outputs: at the start of the run, at those rows, and halfway between.

    The chain's own initial state knows the whole run, and could hide a slow mode that only
    explains a drift. It serves only for pieces that are too short or too many to start again.
    """
    runs, is_held = chain.setting.runs, ~chain.setting.trained
    simulator, errors = simulator_of(chain), []
    edges = np.union1d(runs.bounds, 1 + np.flatnonzero(np.diff(is_held)))
    pieces = [
        (first, end) for first, end in pairwise(edges) if is_held[first] and end - first > 3 * LEAD
    ]
    for first, end in sorted(pieces, key=lambda piece: piece[0] - piece[1])[:3]:
        is_held[first:end], lead = False, int(np.clip((end - first) // 40, LEAD, 5 * LEAD))
        for start in np.linspace(first - runs.age[first], first, N_STARTS, dtype=int):
            u, y = runs.u[start:end], runs.y[start:end]
            trace = simulator.loop.run(initial_state(simulator, u, y[:lead])[None], u)[:-1]
            errors.append((y - simulator.loop.outputs(trace))[max(lead, first - start) :])
    return np.vstack([*errors, *[chain.errors[is_held]] * N_STARTS])


def _gain(chain: Chain, simulator: Simulator) -> Floats:
    """A NARX model takes each measured output in place of its own. A state-space model has the
    steady Kalman gain, for the process noise that predicts the training runs best."""
    loop, runs = simulator.loop, chain.setting.runs
    n_fed, n_states, first_y = (
        loop.wiring.n_fed,
        loop.wiring.n_states,
        loop.n_signals - loop.wiring.n_outputs,
    )
    if not chain.setting.form.n_states:
        return np.equal.outer(
            loop.wiring.sources[:n_fed], np.arange(first_y, loop.n_signals)
        ).astype(float)
    jacobian = loop.jacobian(simulator.mean[loop.wiring.taps])
    scale = chain.start_scale
    A = jacobian[:n_fed, :n_fed] * scale / scale[:, None]
    C = jacobian[n_states:, :n_fed] * scale / simulator.noise[0, :, None]
    gains, starts = [simulator.gain], chain.trace()[runs.bounds[:-1], :n_states]
    for process_noise in _PROCESS_NOISES:
        P = np.zeros_like(A)
        for _ in range(_RICCATI_STEPS):
            gain = np.linalg.solve(C @ P @ C.T + np.eye(len(C)), C @ P @ A.T).T
            P = np.clip(
                (A - gain @ C) @ P @ (A - gain @ C).T
                + gain @ gain.T
                + process_noise * np.eye(n_fed),
                -1e6,
                1e6,
            )
        gains.append(scale[:, None] * gain / simulator.noise[0])

    def loss(gain: Floats) -> float:
        predicted = loop.outputs(loop.run(starts, runs.u, runs.bounds, gain, runs.y)[:-1])
        return np.log(
            np.square((runs.y - predicted) / runs.scale)[chain.counted].mean(axis=0) + 1e-20
        ).sum()

    return min(gains, key=loss)
