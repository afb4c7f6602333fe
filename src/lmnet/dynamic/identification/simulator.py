"""From an estimate to a simulator: its loop, with what the training runs showed of its states."""

import numpy as np
from msgspec.structs import replace

from lmnet.dynamic.data.runs import LEAD
from lmnet.dynamic.objective.noise import correlation_times
from lmnet.dynamic.objective.simulation_error import LoopEstimate
from lmnet.dynamic.observer import observer_gain
from lmnet.estimation.data import Problem, Rows
from lmnet.estimation.linear.local_models import centres_and_moments
from lmnet.model.loop import Loop
from lmnet.model.system import KNOWN_MARGIN, Simulator

_SUMMARY_ROWS = 20_000  # from which the local models' centres are taken


def simulator_of(estimate: LoopEstimate) -> Simulator:
    """Enough to start and run it: without an observer, and without centres."""
    objective, task = estimate.objective, estimate.objective.task
    loop, trace = objective.simulate(estimate.parameters)
    known = trace[task.counted, : loop.wiring.first_output]
    low, high = known.min(axis=0)[loop.wiring.taps], known.max(axis=0)[loop.wiring.taps]
    margin = KNOWN_MARGIN * (high - low) + 1e-9 * np.abs(high)
    changes = np.diff(objective.errors, axis=0)[task.counted[1:] & (task.runs.age[1:] > 0)]
    repeats = np.clip(correlation_times(changes), 1, LEAD)  # correlated changes say the same thing
    of_levels = np.square(objective.errors[task.counted]).mean(axis=0)
    of_changes = repeats * np.square(changes).mean(axis=0)
    noise = np.sqrt([of_levels, of_changes]) + 1e-7 * task.runs.scale
    centred = known - known.mean(axis=0)
    covariance = centred.T @ centred / len(known)
    gain = np.zeros((loop.wiring.n_fed, loop.wiring.n_outputs))
    return Simulator(loop, known.mean(axis=0), covariance, low - margin, high + margin, noise, gain)


def finished(estimate: LoopEstimate) -> Simulator:
    """With an observer, and with the centres and moments that rules need."""
    simulator, task = simulator_of(estimate), estimate.objective.task
    loop, trace = estimate.objective.simulate(estimate.parameters)
    wiring, network, sample = loop.wiring, loop.network, trace[:: -(-len(trace) // _SUMMARY_ROWS)]
    rows = Rows(sample[:, wiring.taps], sample[:, wiring.first_output :], np.ones(len(sample)))
    problem, members = Problem(rows, network.features, network.outputs), []
    for member in network.members:
        centres, moments = centres_and_moments(member.partition, problem)
        members.append(replace(member, centres=centres, moments=moments))
    gain = observer_gain(simulator, task, trace[task.runs.bounds[:-1], : wiring.n_states])
    loop = Loop(wiring, replace(network, members=tuple(members)))
    return replace(simulator, loop=loop, gain=gain)
