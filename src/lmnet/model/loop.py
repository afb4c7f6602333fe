"""A static network in a feedback loop. NARX and state-space models differ only in the wiring."""

from functools import cached_property

import numpy as np

from lmnet.model.arrays import Floats, Frozen, Ints, require
from lmnet.model.features.bases import Polynomial
from lmnet.model.limits import MAX_STATES
from lmnet.model.lowering.graph import Graph
from lmnet.model.lowering.networks import Source, add_network
from lmnet.model.lowering.program import Program
from lmnet.model.network import BareNetwork


class Wiring(Frozen, frozen=True):
    """The signals of one step are `[state, u, the network's outputs]`, and y is the last of those.

    The network's inputs are the signals at `taps`, and the next state is those at `sources`.
    The first `n_fed` states are fed by the network. The others hold past inputs.
    """

    n_inputs: int
    n_outputs: int
    n_fed: int
    taps: Ints
    sources: Ints

    def __post_init__(self) -> None:
        self._freeze("taps", None, dtype=np.int64)
        self._freeze("sources", None, dtype=np.int64)
        require(
            self.n_states <= MAX_STATES,
            f"lags and states may add up to {MAX_STATES:,}, not {self.n_states:,}",
        )
        require(
            self.n_inputs >= 0
            and self.n_outputs > 0
            and 0 <= self.n_fed <= self.n_states
            and ((self.taps >= 0) & (self.taps < self.first_output)).all()
            and (self.sources >= 0).all(),
            "'taps' and 'sources' should point at signals",
        )

    @property
    def n_states(self) -> int:
        return len(self.sources)

    @property
    def first_output(self) -> int:
        return self.n_states + self.n_inputs

    def jacobian(self, slopes: Floats) -> Floats:
        """`[[A, B], [C, D]]`, from the network's derivatives (outputs, inputs)."""
        by_known = np.eye(self.first_output + len(slopes), self.first_output)
        by_known[self.first_output :, self.taps] = slopes
        return np.vstack([by_known[self.sources], by_known[-self.n_outputs :]])


class Loop(Frozen, frozen=True):
    """A network whose outputs feed its next inputs. All signals are in the user's units."""

    wiring: Wiring
    network: BareNetwork

    def __post_init__(self) -> None:
        wiring = self.wiring
        require(
            len(wiring.taps) == len(self.network.inputs)
            and wiring.n_outputs <= len(self.network.outputs)
            and (wiring.sources < self.n_signals).all(),
            "the wiring should match the network",
        )

    @property
    def n_signals(self) -> int:
        return self.wiring.first_output + len(self.network.outputs)

    @cached_property
    def graph(self) -> Graph | None:
        """The lowering from `[state, u]` to the network's outputs. None for a user's basis."""
        if not isinstance(self.network.features.basis, Polynomial):
            return None
        graph = Graph({"known": self.wiring.first_output}, ("y",), is_interpreted=True)
        taps = Source("known", tuple(self.wiring.taps.tolist()))
        add_network(graph, self.network, taps, "y", "float64")
        return graph

    @cached_property
    def _program(self) -> Program | None:
        return Program.of(self.graph) if self.graph else None

    def run(
        self,
        starts: Floats,
        u: Floats,
        bounds: Ints | None = None,
        gain: Floats | None = None,
        measured: Floats | None = None,
    ) -> Floats:
        """The signals (rows + 1, signals) of every step. The last row holds only the final state.

        Run r begins in the state `starts[r]` at row `bounds[r]` of u; by default there is one.
        With a `gain` (fed states, outputs), the `measured` y corrects the state, unless NaN.
        """
        wiring = self.wiring
        bounds = np.array([0, len(u)]) if bounds is None else bounds
        if gain is None or measured is None:
            gain = measured = np.empty((0, 0))
        trace = np.empty((len(u) + 1, self.n_signals))
        trace[-1] = 0.0
        if program := self._program:
            starts, u, gain, measured = map(np.ascontiguousarray, (starts, u, gain, measured))
            program.run(wiring.sources, starts, u, bounds, gain, measured, trace)
            return trace
        for state, first, end in zip(starts, bounds[:-1], bounds[1:], strict=True):
            trace[first, : wiring.n_states] = state
            for n in range(first, end):
                trace[n] = self.signals(trace[n : n + 1, : wiring.n_states], u[n : n + 1])
                trace[n + 1, : wiring.n_states] = trace[n, wiring.sources]
                if gain.size:
                    miss = np.nan_to_num(measured[n] - self.outputs(trace[n]))
                    trace[n + 1, : len(gain)] += gain @ miss
        return trace

    def signals(self, states: Floats, u: Floats) -> Floats:
        """The signals (rows, signals) of one step from each of states (rows, states)."""
        known = np.hstack([states, u])
        return np.hstack([known, self.network.predict(known[:, self.wiring.taps])])

    def outputs(self, signals: Floats) -> Floats:
        """The y (..., outputs) among signals (..., signals)."""
        return signals[..., self.n_signals - self.wiring.n_outputs :]

    def jacobian(self, network_inputs: Floats) -> Floats:
        """`[[A, B], [C, D]]`: the next state and y, by state and u, at one point."""
        return self.wiring.jacobian(self.network.gradient(network_inputs[None])[0])
