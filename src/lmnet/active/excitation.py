"""The next input sequence for a dynamic model: the one that best covers what it does not know.

The model is run under random steps, to find operating points that the plant can reach. The sequence
is then planned a segment at a time, to pass near those that the measurements have passed least.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from lmnet.active.plans import generator, hold_range, slew_limits
from lmnet.active.space import Space
from lmnet.arguments.options import whole
from lmnet.dynamic.data.reading import stretches
from lmnet.dynamic.data.runs import LEAD
from lmnet.dynamic.models import DynamicModel
from lmnet.dynamic.states import initial_state
from lmnet.model.arrays import Floats, chunks, require
from lmnet.model.features.scaling import Scaling
from lmnet.model.limits import MAX_PLANNED
from lmnet.model.system import Channels, Simulator

_TARGETS = 500  # reachable operating points
_NEIGHBOURS = 5  # a pass counts for about this many of them
_UNVISITED = 0.3  # passes; the need of a target is the reciprocal of its passes plus this
_TRIALS = 100  # segments to choose from
_LOOKED_AT = 100  # samples of a segment; a longer one is thinned
_BEYOND = 0.15  # levels are drawn this far past the bounds and moved in, so that some lie on them
_FAR = 10.0  # standard deviations
_LONGEST_HOLD = 2000


@dataclass
class _Explorer:
    """A model at the end of the sequence so far, on which random segments of steps are tried."""

    member: Simulator
    space: Space
    hold: tuple[int, int]
    slew: Floats
    rng: np.random.Generator
    state: Floats
    place: Floats  # of the last input

    def trials(self, count: int, length: int) -> tuple[Floats, Floats]:
        """Random inputs in the unit box (count, length, inputs), and the loop's signals."""
        rng, shape, loop = self.rng, (count, len(self.space)), self.member.loop
        shortest, longest = np.log(self.hold)
        usual = np.exp(rng.uniform(shortest, longest, (count, 1)))  # some quick, some slow
        here, goal, left = np.tile(self.place, (count, 1)), np.zeros(shape), np.zeros(shape)
        places = np.empty((count, length, len(self.space)))
        for k in range(length):
            is_due = left <= 0
            goal = np.where(is_due, rng.uniform(-_BEYOND, 1 + _BEYOND, shape).clip(0, 1), goal)
            lengths = np.clip(usual * rng.uniform(0.5, 2, shape), *self.hold)
            left = np.where(is_due, lengths, left) - 1
            places[:, k] = here = here + np.clip(goal - here, -self.slew, self.slew)
        u = self.space.values(places).reshape(-1, len(self.space))
        signals = loop.run(np.tile(self.state, (count, 1)), u, length * np.arange(count + 1))
        return places, signals[:-1].reshape(count, length, -1)


class _Coverage:
    """Reachable operating points, as targets: the network's inputs, and the outputs."""

    def __init__(self, member: Simulator, seen: Floats, reachable: Floats) -> None:
        loop = member.loop
        self.columns = np.append(loop.wiring.taps, np.arange(-loop.wiring.n_outputs, 0))
        self.scale = Scaling.of(seen[:, self.columns], np.ones(len(seen))).scale
        # A model that runs away knows nothing about where it goes.
        centre = self._scaled(seen).mean(axis=0)
        self.points = self._scaled(reachable).clip(centre - _FAR, centre + _FAR)
        self.width = np.median(KDTree(self.points).query(self.points, [_NEIGHBOURS + 1])[0]) + 1e-9

    def passes(self, signals: Floats) -> Floats:
        """How often some steps come near each target, (targets,)."""
        total = np.zeros(len(self.points))
        for rows in chunks(len(signals), len(total)):
            squares = cdist(self._scaled(signals[rows]), self.points, "sqeuclidean")
            total += np.exp(-0.5 * np.minimum(squares / self.width**2, 50)).sum(axis=0)
        return total

    def _scaled(self, signals: Floats) -> Floats:
        return signals[:, self.columns] / self.scale


def next_input(
    model: DynamicModel,
    bounds: Any,
    n_samples: int,
    *,
    u: Any,
    y: Any,
    hold: Any = (3, 40),
    rate: Any = None,
    random_state: Any = 0,
) -> Any:
    """The next n_samples of input, as (n_samples, inputs), to follow the end of the last run.

    Parameters
    ----------
    model : a fitted dynamic model
    bounds : one (low, high) for each of its inputs, in a list or in a dict by name
    u, y : the runs measured so far, as for `fit`
    hold : the least and the greatest number of samples between an input's steps
        Let the greatest be about the plant's settling time.
    rate : float, list or dict, optional
        The most that an input may change per unit of time.
    """
    if not isinstance(model, DynamicModel):
        raise ValueError(f"model should be a dynamic model, but is {type(model).__name__}")
    whole(2, MAX_PLANNED).check("n_samples", n_samples)
    system, hold = model.view().system, hold_range(hold)
    refusal = f"hold may be up to {_LONGEST_HOLD:,} samples; sample more slowly"
    require(hold[1] <= _LONGEST_HOLD, refusal)
    space, member = _space(bounds, system.inputs), system.members[0]
    seen = _signals(member, model.view().read_runs(u, y))
    wiring, rng = member.loop.wiring, generator(random_state)
    place = space.places(seen[-1, wiring.n_states : wiring.first_output]).clip(0, 1)
    slews = slew_limits(space, n_samples, rate, system.dt)
    explorer = _Explorer(member, space, hold, slews, rng, seen[-1, wiring.sources], place)

    reachable = explorer.trials(40, 6 * hold[1])[1].reshape(-1, seen.shape[1])
    targets = _Coverage(member, seen, reachable[rng.permutation(len(reachable))[:_TARGETS]])
    passes, pieces = _UNVISITED + targets.passes(seen), []
    # Each segment is judged together with one more, since far points take time to reach.
    length = max(hold[1], 20)
    stride = -(-2 * length // _LOOKED_AT)
    for done in range(0, n_samples, length):
        places, signals = explorer.trials(_TRIALS, min(2 * length, n_samples - done))
        totals = [passes + stride * targets.passes(trial[::stride]) for trial in signals]
        best = np.reciprocal(totals).sum(axis=1).argmin()
        pieces.append(places[best, :length])
        passes += targets.passes(signals[best, :length])
        explorer.place, explorer.state = pieces[-1][-1], signals[best, :length][-1, wiring.sources]
    return space.framed(space.values(np.vstack(pieces)))


def _space(bounds: Any, inputs: Channels) -> Space:
    """The box of the bounds, with the inputs in the model's order."""
    require(len(inputs), "the model has no inputs to design")
    if hasattr(bounds, "keys") and inputs.is_named:
        if set(bounds.keys()) != set(inputs.names):
            raise ValueError(f"bounds should name the model's inputs, {list(inputs.names)}")
        bounds = {name: bounds[name] for name in inputs.names}
    space = Space.of(bounds)
    refusal = f"there are bounds for {len(space)} inputs, but the model has {len(inputs)}"
    require(len(space) == len(inputs), refusal)
    return space


def _signals(member: Simulator, runs: list[tuple[Floats, Floats]]) -> Floats:
    """The loop's signals along the measured runs, with its state kept on track by the outputs."""
    pieces, signals = [(u[rows], y[rows]) for u, y in runs for rows in stretches(u)], []
    require(pieces, "u holds no complete row")
    for u, y in pieces:
        state = initial_state(member, u, y[:LEAD])
        signals.append(member.loop.run(state[None], u, gain=member.gain, measured=y)[:-1])
    return np.vstack(signals)
