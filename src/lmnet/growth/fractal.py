"""Murray-Smith's fractal net: a unit that misses the tolerance grows children inside its field."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from lmnet.estimation.data import Data, Problem
from lmnet.estimation.linear.least_squares import LeastSquares, moments
from lmnet.estimation.linear.local_models import Estimator
from lmnet.estimation.robust import OutlierScreen
from lmnet.growth.loop import Proposal, first_least, search_rows, worst_first
from lmnet.model.arrays import Floats, Ints
from lmnet.model.member import respond
from lmnet.model.partitions.gates import GateTree
from lmnet.model.partitions.tree import children
from lmnet.model.shapes import ramp
from lmnet.selection.scores import Step, estimated_step

Selection = Literal["worst", "siblings", "all", "random"]
AxisRule = Literal["gain", "weights", "all"]
Axes = tuple[int, ...]  # along which a unit is split

WITHIN = "within tolerance"
AT_MIN_SIZE = "at min_size"
LACKS_DATA = "lacks data"
NOISE = "only noise is left"
OPEN = "above tolerance"
# A unit's residuals are more than noise if neighbours' agree by this many standard errors,
_AGREEMENT = 2.3
_F_RATIO = 4.0  # or if a split explains this many times what its new parameters would by chance
# Errors between and just beyond the rows run higher than on them. So a unit is split until its
# worst error is this share of the tolerance.
HEADROOM = 0.5
# Each round estimates the whole net again, so a large one splits its worst few units at once.
_LARGE, _ROUND_SHARE = 32, 0.12
_LEVELLING_STEPS = 6
_LEVELLING_COST = 1.5  # times the mean squared error of least squares
_FAIR_SHARE = 0.25  # a row's error counts against a unit with this share of its highest validity


class Unit(NamedTuple):
    low: Floats  # (axes,): the corners of its field, as shares of each input's range
    high: Floats
    parent: int  # the node of the unit that it grew in


@dataclass(frozen=True)
class FractalRules:
    tolerance: Floats  # (outputs,), standardised
    min_size: float
    n_children: int
    select: Selection
    axis: AxisRule


@dataclass(eq=False)
class GrowingFractal:
    """A fractal net while it grows.

    Local models are fitted to `training`. Errors are taken on all of `data`, which holds the same
    rows first, and then any test rows.
    """

    training: Problem
    data: Data
    extent: Floats  # (2, axes): the least and the greatest of each premise input
    rules: FractalRules
    estimator: Estimator
    rng: np.random.Generator

    def __post_init__(self) -> None:
        z, (low, high) = self.data.z, self.extent
        self.origin, self.span = low, high - low
        self.is_flat = self.span < 1e-9
        self.positions = ((z.T - self.origin) / np.where(self.is_flat, 1.0, self.span)).T
        self.partition = GateTree.root(len(z), "ramp")
        self.screen, self.robust_weights = OutlierScreen(self.data), np.ones(len(self.data))
        self.units = {0: Unit(np.zeros(len(z)), np.ones(len(z)), -1)}

    def step(self) -> Step:
        rows = self.training.rows
        weighted = rows._replace(weights=rows.weights * self.robust_weights[: len(rows.X)])
        step = estimated_step(self.estimator, self.partition, replace(self.training, rows=weighted))
        validity = self.partition.validity(self.data.z)
        self.coefficients = step.coefficients
        fitted = respond(step.coefficients, step.limits, validity, self.data.terms)
        self.residual = self.data.y - fitted
        self.fields = validity.tocsr()  # type: ignore[union-attr]
        # Units would otherwise multiply around a gross error until they had fitted it.
        self.robust_weights = self.screen.credence(self.residual).min(axis=0)
        in_tolerances = np.abs(self.residual.T) / self.rules.tolerance
        self.excess = self.robust_weights * in_tolerances.max(axis=1)
        self.highest = np.maximum.reduceat(validity.data, validity.indptr[:-1])  # type: ignore[union-attr]
        return step

    def losses(self) -> dict[int, float]:
        """Each unit's worst error in tolerances, on the rows that it has a fair share of."""
        fields, worst = self.fields, np.zeros(self.partition.n_models)
        share = fields.data / self.highest[fields.indices]
        models = np.repeat(np.arange(len(worst)), np.diff(fields.indptr))
        # Units that share their worst row are ranked by how much of it they hold.
        errors = self.excess[fields.indices] * (1 - 1e-6 * (1 - share))
        np.maximum.at(worst, models, np.where(share >= _FAIR_SHARE, errors, 0.0))
        return dict(zip(self.partition.tree.leaves.tolist(), worst.tolist(), strict=True))

    def propose(
        self, node: int, min_rows: float, despite_noise: bool = False
    ) -> Proposal[Axes] | None:
        axes = self._verdict(node, min_rows, despite_noise)
        return None if isinstance(axes, str) else Proposal(node, 0.0, axes)

    def split(self, proposals: list[Proposal[Axes]]) -> None:
        for proposal in proposals:
            parent, nodes = proposal.node, [proposal.node]
            for axis in proposal.cut:
                nodes = [child for node in nodes for child in self._divide(node, axis, parent)]

    def levelled(self, min_rows: float) -> Floats | None:
        """Coefficients that trade a little of the mean error for a lower worst error in the units
        at `min_size`, by Lawson's reweighting. None if that is not needed, or does not help."""
        plain, n_rows = self.training, len(self.training.rows.X)
        is_stuck = np.zeros(len(self.data), dtype=bool)
        for node, worst in self.losses().items():
            if worst > HEADROOM and self._verdict(node, min_rows) == AT_MIN_SIZE:
                is_stuck[self._field(node)[0]] = True
        best, result, weights = plain, None, plain.rows.weights
        least, budget = self.excess.max(), _LEVELLING_COST * np.square(self.excess).mean()
        for _ in range(_LEVELLING_STEPS if is_stuck.any() else 0):
            factors = np.where(is_stuck, np.maximum(self.excess / HEADROOM, 1) ** 2, 1)
            weights = weights * factors[:n_rows]
            self.training = replace(plain, rows=plain.rows._replace(weights=weights))
            self.step()
            if self.excess.max() > least or np.square(self.excess).mean() > budget:
                break
            best, result, least = self.training, self.coefficients, self.excess.max()
        self.training = best
        self.step()
        return result

    def statuses(self, min_rows: float) -> list[str]:
        """Why each unit has not been split."""
        result = []
        for node, worst in self.losses().items():
            if worst > 1:
                verdict = self._verdict(node, min_rows)
                result.append(verdict if isinstance(verdict, str) else OPEN)
            else:
                rows, validity = self._field(node)
                is_thin = validity @ self.data.weights[rows] < min_rows
                result.append(LACKS_DATA if is_thin else WITHIN)
        return result

    def _field(self, node: int, count: int | None = None) -> tuple[Ints, Floats]:
        """The first `count` rows on which a unit is valid, and its validity on them."""
        model = self.partition.tree.spans[node, 0]
        span = slice(*self.fields.indptr[model : model + 2])
        return self.fields.indices[span][:count], self.fields.data[span][:count]

    def _verdict(self, node: int, min_rows: float, despite_noise: bool = False) -> Axes | str:
        """The axes to split a unit along, or the reason not to."""
        unit, p = self.units[node], self.rules.n_children
        child_size = 2 * (unit.high - unit.low) / (p + 1)
        axes = np.flatnonzero((child_size >= self.rules.min_size) & ~self.is_flat).tolist()
        if len(axes) == 0:
            return LACKS_DATA if self.is_flat.all() else AT_MIN_SIZE
        rows, validity = self._field(node, search_rows(self.data.n_terms))
        weights = self.data.weights[rows]
        shares = {axis: validity * self._bumps(unit, axis, rows) for axis in axes}
        # The rows need not fill the field, but two children must have enough of them.
        axes = [axis for axis in axes if np.sort((shares[axis] > 0) @ weights)[-2] >= min_rows]
        n_new = p ** len(axes) if self.rules.axis == "all" else 2
        if not axes or validity @ weights < min_rows * n_new / 2:
            return LACKS_DATA
        residual = self.residual[:, rows]
        errors = np.array([self._split_error(shares[axis], rows, residual) for axis in axes])
        best = axes[first_least(errors)]
        if not (despite_noise or self._is_structured(rows, shares[best])):
            return NOISE
        if self.rules.axis == "all":
            return tuple(axes)
        if self.rules.axis == "gain":
            return (best,)
        odds = self._slopes(node)[axes] * (self.span * (unit.high - unit.low))[axes] + 1e-12
        return (self.rng.choice(axes, p=odds / odds.sum()),)

    def _centres(self, unit: Unit, axis: int) -> Floats:
        """The field's two ends, and between them the children's centres, a radius apart."""
        return np.linspace(unit.low[axis], unit.high[axis], self.rules.n_children + 2)

    def _bumps(self, unit: Unit, axis: int, rows: Ints) -> Floats:
        """(children, rows): the children's normalised cos² bumps."""
        centres = self._centres(unit, axis)
        radius = centres[1] - centres[0]
        passed = ramp((self.positions[axis, rows] - centres[1:-2, None]) / radius - 0.5)
        return -np.diff(passed, axis=0, prepend=1.0, append=0.0)

    def _split_error(self, shares: Floats, rows: Ints, residual: Floats) -> float:
        """The squared error on a unit's rows after its children have fitted a residual."""
        terms = self.data.terms[:, rows]
        terms[1:] -= terms[1:].mean(axis=1, keepdims=True)
        design = (shares[:, None] * terms).reshape(-1, len(rows))
        sums = moments(np.vstack([design, residual]), self.data.weights[rows][None])[0]
        left = residual - LeastSquares(len(design), 0.0).solve(sums) @ design
        return float((np.square(left) @ self.data.weights[rows]).sum())

    def _is_structured(self, rows: Ints, shares: Floats) -> bool:
        """Whether a unit's residuals are more than noise. Large ones are clipped, so that neither
        test hangs on one outlier."""
        limit = 4 * np.median(np.abs(self.residual[:, rows]), axis=1, keepdims=True) + 1e-12
        clipped = np.clip(self.residual[:, rows], -limit, limit) / limit
        adjacent = np.clip(self.residual[:, self._neighbours[rows]], -limit, limit) / limit
        weights, added = self.data.weights[rows], (len(shares) - 1) * self.data.n_terms
        after = self._split_error(shares, rows, clipped)
        explained = (np.square(clipped) @ weights).sum() - after
        if explained * (weights.sum() - added - self.data.n_terms) > _F_RATIO * added * after:
            return True
        # Many pairs of neighbours are mutual, and so appear twice.
        products = clipped * adjacent
        standard_errors = np.sqrt(1.6 * np.square(products).sum(axis=1))
        return bool((products.sum(axis=1) > _AGREEMENT * standard_errors).any())

    @cached_property
    def _neighbours(self) -> Ints:
        """Each row's nearest other row."""
        near = KDTree(self.data.z.T).query(self.data.z.T, [1, 2], eps=1.0)[1] % len(self.data)
        return np.where(near[:, 0] == np.arange(len(near)), near[:, 1], near[:, 0])

    def _slopes(self, node: int) -> Floats:
        """(axes,): the size of a unit's local slope along each axis."""
        rows, validity = self._field(node)
        local = self.coefficients[self.partition.tree.spans[node, 0]] @ self.data.terms[:, rows]
        columns = np.vstack([self.data.terms[0, rows], self.data.z[:, rows], local])
        sums = moments(columns, validity[None])[0]
        return np.abs(LeastSquares(1 + len(self.span), 0.0).solve(sums)[:, 1:]).sum(axis=0)

    def _divide(self, node: int, axis: int, parent: int) -> Iterator[int]:
        """Add a unit's children and yield their nodes: a chain of gates, as ramps never overlap."""
        unit = self.units[node]
        centres = self._centres(unit, axis)
        places = self.origin[axis] + centres * self.span[axis]
        for k in range(1, self.rules.n_children + 1):
            child = node
            if k < self.rules.n_children:
                gate = np.zeros(1 + len(self.span))
                gate[[0, 1 + axis]] = -(places[k] + places[k + 1]) / 2, 1.0
                gate /= places[1] - places[0]
                child, rest = children(len(self.partition.gates))
                self.partition, node = self.partition.split([node], [gate]), rest
            low, high = unit.low.copy(), unit.high.copy()
            low[axis], high[axis] = centres[k - 1], centres[k + 1]
            self.units[child] = Unit(low, high, parent)
            yield child


@dataclass(frozen=True)
class AboveTolerance:
    """Chooses among the units that miss the tolerance, without passing `limit` units.

    For an `exact` size, every unit counts as missing it.
    """

    network: GrowingFractal
    limit: int
    exact: bool
    min_rows: float

    def __call__(self) -> list[Proposal[Axes]]:
        network, losses, rules = self.network, self.network.losses(), self.network.rules
        ranked = [node for node in worst_first(losses) if self.exact or losses[node] > HEADROOM]
        room, chosen = self.limit - len(losses), list[Proposal[Axes]]()
        for node in ranked:
            if chosen and not self._joins(node, [worse.node for worse in chosen], losses):
                continue
            proposal = network.propose(node, self.min_rows, self.exact)
            if proposal and (added := rules.n_children ** len(proposal.cut) - 1) <= room:
                chosen.append(proposal)
                room -= added
        return chosen

    def _joins(self, node: int, chosen: list[int], losses: dict[int, float]) -> bool:
        """Whether a unit is split in the same round as some worse ones."""
        units = self.network.units
        match self.network.rules.select:
            case "worst":
                return len(losses) >= _LARGE and len(chosen) < _ROUND_SHARE * len(losses)
            case "siblings":
                return all(units[other].parent != units[node].parent for other in chosen)
            case "random":
                return self.network.rng.random() * losses[chosen[0]] < losses[node]
        return True
