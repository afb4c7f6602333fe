"""One loop that is refined to its simulation error, and grown in it."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lmnet.dynamic.data.runs import Runs
from lmnet.dynamic.forms import Form
from lmnet.dynamic.objective.families import Family, Trees
from lmnet.dynamic.objective.noise import Noise
from lmnet.dynamic.objective.simulation_error import DIVERGED, SimulatedMisfit
from lmnet.dynamic.starts.linear import usable
from lmnet.estimation.refiner import Refiner
from lmnet.growth.loop import Proposal
from lmnet.growth.refined.splits import Sprout, best_sprout
from lmnet.model.arrays import Flags, Floats

_LEAST_CYCLES, _CYCLES = 5, 40  # of evidence update and refinement, after a round of splits
_SETTLED = 0.01  # two cycles in a row that lower the squared error by less than this are the last
_STEP_TOLERANCE = 5e-4
_FOLLOW_UPS = 8
_MARQUARDT = (
    1e-4  # damping holds each parameter by this share of its own curvature, beside its prior
)
_START_PRECISION = 0.3  # of an initial state, in standard deviations


@dataclass(frozen=True)
class Setting:
    """The rows that a chain is fitted to, and what may end its work early."""

    form: Form
    runs: Runs
    trained: Flags
    halted: Callable[[], object]
    radius: float | None = None  # that the poles of a linear model must keep within
    refines: bool = True
    effort: float = np.inf  # multiplications for JᵀJ in one round of growth

    @property
    def has_rows(self) -> bool:
        """Whether there are enough for a linear model of this form."""
        form = self.form
        rows = usable(self.runs, self.trained, form.longest_lag + form.n_states, form.n_states)
        return len(rows) >= 2 * (len(form.wiring.taps) + 1)


class Chain:
    """Its attributes are replaced and never changed, so a shallow copy is a snapshot."""

    def __init__(
        self, setting: Setting, family: Family, own: Floats, rng: np.random.Generator
    ) -> None:
        self.setting, self.family, self.rng, self.damping = setting, family, rng, 1.0
        form, runs = setting.form, setting.runs
        # Until its first inputs have passed through the lags, a run depends on unknown ones.
        warm_up = max((lag for own_lags in form.all_lags[1] for lag in own_lags), default=0)
        self.counted = setting.trained & (runs.age >= warm_up)
        states, n_fed = form.measured_states(runs), form.wiring.n_fed
        self.starts = states[runs.bounds[:-1]]
        self.start_scale = np.append(
            np.ones(form.n_states), states[:, form.n_states : n_fed].std(axis=0) + 1e-300
        )
        self.parameters = np.append(np.zeros(len(self.starts) * n_fed), own)
        self.noise = Noise(*np.empty((3, 0, 0)))  # until there are errors
        self._measure()

    @property
    def own(self) -> Floats:
        return self._misfit().unpack(self.parameters)[1]

    @property
    def first_state(self) -> Floats:
        return self._misfit().unpack(self.parameters)[0][0]

    @property
    def n_models(self) -> int:
        return self.loop.network.n_models

    @property
    def affordable_cycles(self) -> float:
        return self.setting.effort / (self.setting.runs.y.size * len(self.own) ** 2)

    def moved(self, runs: Runs, trained: Flags, halted: Callable[[], object]) -> "Chain":
        """The same loop on other rows, with their initial states fitted."""
        chain = Chain(
            replace(self.setting, runs=runs, trained=trained, halted=halted, effort=np.inf),
            self.family,
            self.own,
            self.rng,
        )
        if np.array_equal(runs.bounds, self.setting.runs.bounds):
            chain.parameters = self.parameters
            chain._measure()
        else:
            chain.damping = 0.0
            for _ in range(2):
                chain._improve(frozen=len(self.own))
        chain.damping = self.damping
        return chain

    def trace(self) -> Floats:
        return self._misfit().simulate(self.parameters)[1]

    def refine(self, max_cycles: int = _CYCLES, settled: float = _SETTLED) -> None:
        last = np.inf
        for cycle in range(max_cycles if self.setting.refines else 0):
            gain = self._improve(learns=cycle > 0)
            if max(gain, last) < settled or self.setting.halted():
                break
            last = gain

    def step(self) -> "Chain":
        self.refine(int(np.clip(self.affordable_cycles, _LEAST_CYCLES, _CYCLES)))
        return copy.copy(self)

    def losses(self) -> dict[int, float]:
        """The adjoints stand in for the residuals of a static network."""
        trees = self._trees
        if not np.isfinite(self._misfit()(self.parameters)[0]):
            return {}
        inputs, adjoints = self._misfit().adjoints(self.parameters)
        rows = self.rng.permutation(np.flatnonzero(self.counted))
        partition, _ = trees.layout.network(self.own)
        data, adjoints = trees.whitened(inputs[rows]), adjoints[:, rows]
        validity = partition.flow(data.z)[0]
        # One nonlinearity usually needs several gates along the same direction.
        raw_axes = np.linalg.inv(trees.gate_whitener[1:, 1:])
        self._search = (
            data,
            validity,
            adjoints / (adjoints.std(axis=1, keepdims=True) + 1e-300),
            np.vstack([partition.gates[:, 1:], raw_axes]),
        )
        return dict(zip(partition.tree.leaves.tolist(), validity.sum(axis=1), strict=True))

    def propose(self, node: int, min_rows: float) -> Proposal[Sprout] | None:
        trees = self._trees
        data, validity, adjoints, known = self._search
        own = validity[trees.layout.tree.spans[node, 0]]
        if own.sum() <= 2 * min_rows:
            return None
        flat = replace(
            trees.prior,
            contrasts=replace(
                trees.prior.contrasts, columns=np.ones_like(trees.prior.contrasts.columns)
            ),
        )
        return Proposal(
            node, *best_sprout(data, own, adjoints, np.ones_like(adjoints), flat, self.rng, known)
        )

    def split(self, proposals: list[Proposal[Sprout]]) -> None:
        """Two equal children change nothing. Their contrast is fitted before the gate moves."""
        trees = self._trees
        own = self.own
        term_anchors, gate_anchors, gates, contrasts = map(
            np.array, zip(*(p.cut for p in proposals), strict=True)
        )
        layout = trees.layout.split(
            np.array([p.node for p in proposals]), term_anchors, gate_anchors
        )
        old_models, old_gates = trees.layout.unpack(own)
        models = np.concatenate([old_models, 0 * contrasts.transpose(1, 0, 2)], axis=1)
        self.family = replace(trees, layout=layout, prior=trees.prior.extended(len(gates)))
        self.parameters = np.append(
            self.parameters[: -len(own)], layout.pack(models, np.vstack([old_gates, gates]))
        )
        self.damping = max(self.damping, 1.0)
        self._improve(frozen=layout.gate_anchors.size)

    @property
    def _trees(self) -> Trees:
        assert isinstance(self.family, Trees), "only trees grow"
        return self.family

    def _misfit(self) -> SimulatedMisfit:
        return SimulatedMisfit(
            self.family,
            self.setting.form.wiring,
            self.setting.runs,
            self.noise,
            self.starts,
            self.start_scale,
            self.setting.radius,
        )

    def _precision(self) -> Floats:
        own = self.family.precision
        return np.append(np.full(len(self.parameters) - len(own), _START_PRECISION), own)

    def _measure(self) -> None:
        runs = self.setting.runs
        self.loop, trace = self._misfit().simulate(self.parameters)
        self.errors = np.clip(
            runs.y - self.loop.outputs(trace), -1e6 * runs.scale, 1e6 * runs.scale
        )
        self.noise = Noise.of(self.errors, self.counted, runs)

    def _improve(self, learns: bool = False, frozen: int = 0) -> float:
        """One refiner step, with the last `frozen` parameters held. Gives the share gained."""
        misfit = self._misfit()
        if (np.abs(self.errors) > DIVERGED * self.setting.runs.scale).any():
            return 0.0
        with np.errstate(all="ignore"):
            curvature, precision = misfit.curvature(self.parameters), self._precision()
        if not curvature.diagonal().max() < 1e60:  # chaos
            return 0.0
        if learns:
            determined = np.clip(1 - precision * curvature.factor(precision).variances, 1e-6, 1.0)
            self.family = self.family.updated(self.own, determined[-len(self.own) :])
        cost = max(np.square(self.noise.whitened(self.errors)).sum() / 2, 1.0)
        refiner = Refiner(
            self._misfit(),
            self._precision(),
            _STEP_TOLERANCE * cost,
            self.setting.halted,
            _FOLLOW_UPS,
            self._precision() + _MARQUARDT * curvature.diagonal(),
        )
        self.parameters, gain, damping = refiner.improve(
            self.parameters, curvature.holding(frozen), self.damping
        )
        self.damping = min(damping, 1e10)
        self._measure()
        return gain / cost
