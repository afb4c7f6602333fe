"""How a fit does on what it was not fitted to."""

from itertools import pairwise

import numpy as np

from lmnet.dynamic.data.runs import LEAD, Runs
from lmnet.dynamic.identification.simulator import simulator_of
from lmnet.dynamic.objective.noise import CORRELATION_ROWS
from lmnet.dynamic.objective.simulation_error import LoopEstimate
from lmnet.dynamic.states import initial_state
from lmnet.model.arrays import Floats, rms
from lmnet.model.system import Simulator

WINDOW = 5 * LEAD  # the most outputs that a run is started from
N_STARTS = 3  # of the free runs through each held-out row
_STEPS, _LONGEST_STEP = 1000, 50
_UNBOUNDED = 100.0  # standard deviations of an output


def held_out_errors(estimate: LoopEstimate) -> Floats:
    """(rows, outputs): free runs through the held-out rows, each started as a user would start it,
    from a few outputs: at the start of the run, at those rows, and halfway between.

    The fitted initial state knows the whole run, and could hide a slow mode that only explains a
    drift. It serves only for pieces that are too short or too many to start again.
    """
    objective, simulator, errors = estimate.objective, simulator_of(estimate), []
    runs, is_held = objective.task.runs, ~objective.task.trained
    edges = np.union1d(runs.bounds, 1 + np.flatnonzero(np.diff(is_held)))
    pieces = [(a, b) for a, b in pairwise(edges) if is_held[a] and b - a > 3 * LEAD]
    for first, end in sorted(pieces, key=lambda piece: piece[0] - piece[1])[:3]:
        is_held[first:end], lead = False, int(np.clip((end - first) // 40, LEAD, WINDOW))
        for start in np.linspace(first - runs.age[first], first, N_STARTS, dtype=int):
            u, y = runs.u[start:end], runs.y[start:end]
            trace = simulator.loop.run(initial_state(simulator, u, y[:lead])[None], u)[:-1]
            errors.append((y - simulator.loop.outputs(trace))[max(lead, first - start) :])
    return np.vstack([*errors, *[objective.errors[is_held]] * N_STARTS])


def drift(estimate: LoopEstimate) -> Floats:
    """(outputs,): the RMS by which a second pass through the training inputs fails to repeat the
    first. A plant may shift by what it gained the first time. A slow mode that only explains a
    trend, or a manoeuvre learned by heart, goes further; held-out rows cannot show either."""
    loop, trace = estimate.objective.simulate(estimate.parameters)
    runs = estimate.objective.task.runs
    if not runs.u_names:
        return np.zeros(len(runs.y_names))
    u = runs.u[:CORRELATION_ROWS]
    twice = loop.run(trace[:1, : loop.wiring.n_states], np.vstack([u, u]))[:-1]
    first, second = np.split(loop.outputs(twice), 2)
    shift, gained = (second - first)[len(u) // 2 :], first[-1] - first[0]
    return rms(shift - shift.clip(np.minimum(gained, 0), np.maximum(gained, 0)))


def diverges(simulator: Simulator, runs: Runs) -> bool:
    """Whether, from its mean state, it runs far beyond any training output: under the training
    inputs, under those backwards, or under random steps between them."""
    loop, rng, u = simulator.loop, np.random.default_rng(0), runs.u[:CORRELATION_ROWS]
    lengths = np.exp(rng.uniform(0, np.log(_LONGEST_STEP), _STEPS)).astype(int)
    steps = np.repeat(runs.u[rng.integers(len(runs), size=_STEPS)], lengths, axis=0)
    start = simulator.mean[None, : loop.wiring.n_states]
    outputs = np.vstack([loop.outputs(loop.run(start, test)[:-1]) for test in (u, u[::-1], steps)])
    return bool((np.abs(outputs - runs.y.mean(axis=0)) > _UNBOUNDED * runs.scale).any())
