"""What a model does under inputs that are a little unlike the training inputs.

Held-out rows cannot show that it has learned one manoeuvre by heart.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lmnet.dynamic.data.runs import Runs
from lmnet.dynamic.objective.loop_fit import Chain
from lmnet.model.arrays import Floats
from lmnet.model.system import Simulator

_STRESS_ROWS = 8000
_STRESS = 0.25  # of the training inputs' amplitude
_HURRY = 7  # a disturbance is the input itself, this many times faster
_STEPS, _LONGEST_STEP = 1000, 50
_STRAYING = 3.0
_UNBOUNDED = 100.0  # standard deviations of an output
_KEPT_ROWS = 500
_COST_OF_WILDNESS, _COST_OF_DISCORD, _COST_OF_CREEP = 0.15, 0.3, 0.3  # shares that count as error
_MOST_CREEP = 2.0  # times the rest of the error, since a double integrator does creep


class Stress(NamedTuple):
    responses: Floats  # (tests, some rows, outputs)
    wildness: Floats  # (outputs,)
    creep: Floats  # (outputs,)


def stressed(chain: Chain, linear: Chain) -> Stress:
    """A chain may stray from the linear one a few times as far as it did in training. The rest is
    its wildness."""
    runs = chain.setting.runs
    own = _responses(chain, runs)
    usual = own if linear is chain else _responses(linear, runs)
    strays = np.sqrt(np.square(own - usual).mean(axis=1))
    allowed = _STRAYING * np.maximum(
        strays[0], np.sqrt(np.square(linear.errors[linear.counted]).mean(axis=0))
    )
    unbounded = np.abs(own - runs.y.mean(axis=0)).max(axis=(0, 1)) > _UNBOUNDED * runs.scale
    wildness = np.maximum(strays[1:].max(axis=0) - allowed, unbounded * runs.scale)
    kept = own[:, :: -(-own.shape[1] // _KEPT_ROWS)].copy()
    return Stress(kept, wildness.clip(0, runs.scale), _creep(chain, runs))


def feared(stresses: Sequence[Stress], rmse: Floats) -> Floats:
    """(outputs,): the RMS error to fear of one form beside its `rmse`, from its chains' wildness,
    discord and creep."""
    responses, wildness, creep = (np.array(part) for part in zip(*stresses, strict=True))
    discord = responses.var(axis=0, ddof=min(len(stresses) - 1, 1)).mean(axis=(0, 1))
    fear = np.hypot(_COST_OF_WILDNESS * wildness.mean(axis=0), _COST_OF_DISCORD * np.sqrt(discord))
    most = _MOST_CREEP * np.hypot(rmse, fear)
    return np.hypot(fear, np.minimum(_COST_OF_CREEP * creep.mean(axis=0), most))


def escapes(simulator: Simulator, runs: Runs) -> bool:
    """Whether random steps between the training inputs send it far beyond any training output."""
    loop, rng = simulator.loop, np.random.default_rng(0)
    lengths = np.exp(rng.uniform(0, np.log(_LONGEST_STEP), _STEPS)).astype(int)
    u = np.repeat(runs.u[rng.integers(len(runs), size=_STEPS)], lengths, axis=0)
    outputs = loop.outputs(loop.run(simulator.mean[None, : loop.wiring.n_states], u)[:-1])
    return bool((np.abs(outputs - runs.y.mean(axis=0)) > _UNBOUNDED * runs.scale).any())


def _responses(chain: Chain, runs: Runs) -> Floats:
    """(4, rows, outputs), for the inputs as they are, backwards, amplified and disturbed."""
    u, loop = runs.u[:_STRESS_ROWS], chain.loop
    swing, steps = u - runs.u.mean(axis=0), np.arange(len(u))
    # Each input runs backwards from another point, so that they meet in new combinations.
    turns = np.linspace(0, len(u), u.shape[1], endpoint=False, dtype=int)
    backwards = np.take_along_axis(u, (turns - 1 - steps[:, None]) % len(u), axis=0)
    tests = [u, backwards, u + _STRESS * swing, u + _STRESS * swing[-_HURRY * steps % len(u)]]
    starts, bounds = np.tile(chain.first_state, (len(tests), 1)), len(u) * np.arange(len(tests) + 1)
    return loop.outputs(loop.run(starts, np.vstack(tests), bounds)[:-1]).reshape(
        len(tests), len(u), -1
    )


def _creep(chain: Chain, runs: Runs) -> Floats:
    """Under the same inputs again, a plant repeats itself, shifted by at most what it gained the
    first time. A slow mode that only explains a trend goes on. (outputs,): the RMS excess."""
    if not runs.u_names:
        return 0 * runs.scale
    u, loop = runs.u[:_STRESS_ROWS], chain.loop
    first, second = np.split(
        loop.outputs(loop.run(chain.first_state[None], np.vstack([u, u]))[:-1]), 2
    )
    shift, gained = (second - first)[len(u) // 2 :], first[-1] - first[0]
    excess = shift - shift.clip(np.minimum(gained, 0), np.maximum(gained, 0))
    return np.sqrt(np.square(excess).mean(axis=0))
