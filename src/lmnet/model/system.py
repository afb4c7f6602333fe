"""A fitted dynamic model."""

import numpy as np

from lmnet.model.arrays import Floats, Frozen, Ints, require
from lmnet.model.compiler import kernel, reads
from lmnet.model.loop import Loop

KNOWN_MARGIN = 0.15  # of a signal's range in training, beyond which it has left the known range


class Simulator(Frozen, frozen=True):
    """A loop, with what its training runs showed about its states."""

    loop: Loop
    mean: Floats  # (states + inputs,)
    covariance: Floats
    low: Floats  # (the network's inputs,): the known range
    high: Floats
    noise: Floats  # (2, outputs): the size of the free-run error, and of its change in a step
    gain: Floats  # (fed states, outputs): how a measured output corrects the next state

    def __post_init__(self) -> None:
        wiring = self.loop.wiring
        self._freeze("mean", wiring.first_output)
        self._freeze("covariance", wiring.first_output, wiring.first_output)
        self._freeze("low", len(wiring.taps))
        self._freeze("high", len(wiring.taps))
        self._freeze("noise", 2, wiring.n_outputs)
        self._freeze("gain", wiring.n_fed, wiring.n_outputs)
        require(self.noise.min() > 0, "'noise' should be positive")

    def departure(self, trace: Floats) -> tuple[int, int] | None:
        """The first step at which an input of the network is outside the known range, and which."""
        step, tap = _first_outside(trace, self.loop.wiring.taps, self.low, self.high)
        return (step, tap) if step < len(trace) else None


class Channels(Frozen, frozen=True):
    """Names and units. A model may have no inputs."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    is_named: bool  # the names are the user's own, so data frames are matched by them

    def __post_init__(self) -> None:
        require(
            len(set(self.names)) == len(self.names) == len(self.units),
            "channels should have distinct names, and units",
        )

    def __len__(self) -> int:
        return len(self.names)


class System(Frozen, frozen=True):
    """The output is the mean of the members' outputs. Each member has its own state."""

    inputs: Channels
    outputs: Channels
    dt: float
    members: tuple[Simulator, ...]
    baseline: Simulator  # the best linear model
    # The sizes of held-out free-run errors (outputs, levels), and the share that is smaller.
    errors: Floats
    levels: Floats

    def __post_init__(self) -> None:
        self._freeze("levels", None)
        self._freeze("errors", len(self.outputs), len(self.levels))
        require(
            self.dt > 0 and self.members and len(self.levels),
            "a system needs a sample time, members and levels",
        )
        for member in (*self.members, self.baseline):
            wiring = member.loop.wiring
            require(
                (wiring.n_inputs, wiring.n_outputs) == (len(self.inputs), len(self.outputs)),
                "each member should have the system's inputs and outputs",
            )

    @property
    def mean_input(self) -> Floats:
        return self.members[0].mean[self.members[0].loop.wiring.n_states :].copy()

    @property
    def input_ranges(self) -> Floats:
        """(2, inputs): the least and the greatest that the network saw in training."""
        member = self.members[0]
        wiring, n_states = member.loop.wiring, member.loop.wiring.n_states
        margin = (member.high - member.low) * KNOWN_MARGIN / (1 + 2 * KNOWN_MARGIN)
        seen = np.array([member.low + margin, member.high - margin])
        ranges = np.tile(self.mean_input, (2, 1))
        for tap, signal in enumerate(wiring.taps):
            for _ in range(n_states):  # follow a past input back to the present one
                signal = wiring.sources[signal] if wiring.n_fed <= signal < n_states else signal
            if n_states <= signal < wiring.first_output:
                ranges[:, signal - n_states] = seen[:, tap]
        return ranges


@kernel(reads(2), reads(1, "i8"), reads(1), reads(1))
def _first_outside(trace: Floats, taps: Ints, low: Floats, high: Floats) -> tuple[int, int]:
    for n in range(len(trace)):
        for j in range(len(taps)):
            if not low[j] <= trace[n, taps[j]] <= high[j]:
                return n, j
    return len(trace), 0
