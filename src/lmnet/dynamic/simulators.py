"""From a chain to a simulator, and how well that does where it was not fitted."""

from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from lmnet.dynamic.chain import Chain, correlation_times
from lmnet.dynamic.record import LEAD, Record
from lmnet.dynamic.states import initial_state
from lmnet.fitting.data import Problem, Rows
from lmnet.fitting.estimation import centres_and_moments
from lmnet.model.arrays import Floats
from lmnet.model.loop import Loop
from lmnet.model.system import KNOWN_MARGIN, Simulator

_SUMMARY_ROWS = 20_000
_PROCESS_NOISES = 10.0 ** np.arange(-8, 0.5)  # state variances a step, tried for the observer
_RICCATI_STEPS = 200
_STRESS_ROWS = 8000
_STRESS = 0.25  # of the training inputs' amplitude
_HURRY = 7  # a disturbance is the input itself, this many times faster
_STEPS, _LONGEST_STEP = 1000, 50
_STRAYING = 3.0
_UNBOUNDED = 100.0  # standard deviations of an output


def simulator_of(chain: Chain) -> Simulator:
    """Without an observer."""
    loop, record, trace = chain.loop, chain.setting.record, chain.trace()
    known = trace[chain.counted, : loop.wiring.first_output]
    low, high = known.min(axis=0)[loop.wiring.taps], known.max(axis=0)[loop.wiring.taps]
    margin = KNOWN_MARGIN * (high - low) + 1e-9 * np.abs(high)
    errors = chain.errors[chain.counted]
    changes = np.diff(chain.errors, axis=0)[chain.counted[1:] & (record.age[1:] > 0)]
    repeats = np.clip(correlation_times(changes), 1, LEAD)  # correlated changes say the same thing
    noise = (
        np.sqrt([np.square(errors).mean(axis=0), repeats * np.square(changes).mean(axis=0)])
        + 1e-7 * record.spread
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
    from its first few outputs. The chain's own errors there, from a state that has long been
    right, are given too."""
    record, is_held = chain.setting.record, ~chain.setting.trained
    simulator, errors = simulator_of(chain), [chain.errors[is_held]]
    edges = np.union1d(record.bounds, 1 + np.flatnonzero(np.diff(is_held)))
    pieces = [
        (first, end) for first, end in pairwise(edges) if is_held[first] and end - first > 3 * LEAD
    ]
    for first, end in sorted(pieces, key=lambda piece: piece[0] - piece[1])[:3]:
        u, y = record.u[first:end], record.y[first:end]
        lead = int(np.clip(len(y) // 40, LEAD, 5 * LEAD))
        trace = simulator.loop.run(initial_state(simulator, u, y[:lead])[None], u)[:-1]
        errors.append((y - simulator.loop.outputs(trace))[lead:])
    return np.vstack(errors)


def wildness(chain: Chain, linear: Chain) -> Floats:
    """(outputs,): the RMS error to fear under inputs that are a little unlike the training inputs.

    Held-out rows cannot show that a model has learned one manoeuvre by heart. So it is run with the
    inputs backwards, amplified and disturbed. It may then stray from the linear model a few times
    as far as it did in training; the rest counts against it.
    """
    record = chain.setting.record
    own, usual = (_stressed(one, record) for one in (chain, linear))
    strays = np.sqrt(np.square(own - usual).mean(axis=1))
    allowed = _STRAYING * np.maximum(
        strays[0], np.sqrt(np.square(linear.errors[linear.counted]).mean(axis=0))
    )
    unbounded = np.abs(own - record.y.mean(axis=0)).max(axis=(0, 1)) > _UNBOUNDED * record.spread
    return np.maximum(strays[1:].max(axis=0) - allowed, unbounded * record.spread).clip(
        0, record.spread
    )


def escapes(simulator: Simulator, record: Record) -> bool:
    """Whether random steps between the training inputs send it far beyond any training output."""
    loop, rng = simulator.loop, np.random.default_rng(0)
    lengths = np.exp(rng.uniform(0, np.log(_LONGEST_STEP), _STEPS)).astype(int)
    u = np.repeat(record.u[rng.integers(len(record), size=_STEPS)], lengths, axis=0)
    outputs = loop.outputs(loop.run(simulator.mean[None, : loop.wiring.n_states], u)[:-1])
    return bool((np.abs(outputs - record.y.mean(axis=0)) > _UNBOUNDED * record.spread).any())


def _stressed(chain: Chain, record: Record) -> Floats:
    """(4, rows, outputs), for the inputs as they are, backwards, amplified and disturbed."""
    u, loop = record.u[:_STRESS_ROWS], chain.loop
    swing, steps = u - record.u.mean(axis=0), np.arange(len(u))
    # Each input runs backwards from another point, so that they meet in new combinations.
    turns = np.linspace(0, len(u), u.shape[1], endpoint=False, dtype=int)
    backwards = np.take_along_axis(u, (turns - 1 - steps[:, None]) % len(u), axis=0)
    tests = [u, backwards, u + _STRESS * swing, u + _STRESS * swing[-_HURRY * steps % len(u)]]
    starts, bounds = np.tile(chain.first_state, (len(tests), 1)), len(u) * np.arange(len(tests) + 1)
    return loop.outputs(loop.run(starts, np.vstack(tests), bounds)[:-1]).reshape(
        len(tests), len(u), -1
    )


def _gain(chain: Chain, simulator: Simulator) -> Floats:
    """A NARX model takes each measured output in place of its own. A state-space model has the
    steady Kalman gain, for the process noise that predicts the training runs best."""
    loop, record = simulator.loop, chain.setting.record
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
    gains, starts = [simulator.gain], chain.trace()[record.bounds[:-1], :n_states]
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
        predicted = loop.outputs(loop.run(starts, record.u, record.bounds, gain, record.y)[:-1])
        return np.log(
            np.square((record.y - predicted) / record.spread)[chain.counted].mean(axis=0) + 1e-20
        ).sum()

    return min(gains, key=loss)
