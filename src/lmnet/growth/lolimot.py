"""A growing set of normalised Gaussians on halved boxes, with locally estimated models."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmnet.estimation.data import Data
from lmnet.estimation.linear.least_squares import LeastSquares, borrowed, moments, with_borrowed
from lmnet.growth.loop import Proposal, first_least, search_rows
from lmnet.model.arrays import Flags, Floats, Ints
from lmnet.model.blending import blend
from lmnet.model.partitions.gaussians import SIGMAS_PER_BOX, Gaussians
from lmnet.model.partitions.tree import Tree, children
from lmnet.selection.scores import Step

_FAINT = 1e-3  # a split ignores rows on which the leaf has less validity
# The running sums start afresh when a row's denominator has moved by this factor either way,
# before subtraction can cost it its digits.
_DRIFT = 1e4
_THINNEST = 1e-9  # standard deviations; a narrower box is not halved


class Halving(NamedTuple):
    axis: int
    position: float


@dataclass(frozen=True)
class Box:
    """A leaf: its corners (axes,) and its local model."""

    low: Floats
    high: Floats
    coefficients: Floats  # (outputs, terms)
    n_effective: float
    moments: Floats
    slot: int  # its row in the table of memberships


class Halves(NamedTuple):
    """The outcome of some halvings on a leaf's rows. The first axis is lower or upper half."""

    memberships: Floats  # (2, halvings, rows)
    denominator: Floats  # (halvings, rows)
    numerator: Floats  # (halvings, outputs, rows)
    moments: Floats  # (2, halvings, size, size)
    coefficients: Floats  # (2, halvings, outputs, terms)


class GrowingBoxes:
    """LOLIMOT's network while it grows.

    The blend's numerator and denominator are running sums, so a candidate costs as much as the
    leaf's rows, however many local models there are.
    Growth happens under the node `within`; the boxes elsewhere stay as they are in `start`.
    """

    def __init__(
        self, data: Data, start: Gaussians, within: int, least_squares: LeastSquares
    ) -> None:
        assert start.tree
        self.data, self.tree, self.within = data, start.tree, within
        self.least_squares, self.smoothness = least_squares, start.smoothness
        validity = start.validity(data.z)
        q = validity * data.weights
        totals = with_borrowed(moments(data.columns, q), start.tree, least_squares)
        n_effective = least_squares.n_effective(totals, moments(data.terms, q * validity))
        parts = zip(*start.boxes, least_squares.solve(totals), n_effective, totals, strict=True)
        leaves = enumerate(zip(start.tree.leaves.tolist(), parts, strict=True))
        self.boxes = {node: Box(*part, slot) for slot, (node, part) in leaves}
        self.memberships = np.empty((2 * len(validity) + 62, len(data)))
        self._restart()

    def losses(self) -> dict[int, float]:
        squares = np.square(self._residual()).sum(axis=0) * self.data.weights / self.denominator
        losses = self.memberships[: len(self.boxes)] @ squares
        is_open = self.tree.under(self.within)
        return {node: losses[box.slot] for node, box in self.boxes.items() if is_open[node]}

    def propose(self, node: int, min_rows: float) -> Proposal[Halving] | None:
        box = self.boxes[node]
        field = self._field(box)
        rows = field[: search_rows(self.data.n_terms)]
        data = self.data.take(rows)
        axes, positions = self._candidates(box, data, min_rows)
        if len(axes) == 0:
            return None
        halves = self._halve(box, rows, data, axes, positions)
        after = np.square(data.y - halves.numerator / halves.denominator[:, None]) @ data.weights
        before = np.square(data.y - self.numerator[:, rows] / self.denominator[rows]) @ data.weights
        k = first_least(after.sum(axis=1))
        gain = (before - after[k]).sum() * len(field) / len(rows)
        return Proposal(node, gain, Halving(axes[k], positions[k]))

    def split(self, proposals: list[Proposal[Halving]]) -> None:
        for proposal in proposals:
            self._split(proposal.node, *proposal.cut)

    def step(self) -> Step:
        partition, coefficients = self._assemble()
        n_effective = sum(box.n_effective for box in self.boxes.values())
        residual = self._residual()
        return Step.by_aicc(partition, coefficients, residual, self.data.weights, n_effective)

    def _assemble(self) -> tuple[Gaussians, Floats]:
        boxes = [self.boxes[node] for node in self.tree.leaves.tolist()]
        low, high = np.array([b.low for b in boxes]), np.array([b.high for b in boxes])
        partition = Gaussians.on_boxes(low, high, self.smoothness, self.tree)
        return partition, np.array([box.coefficients for box in boxes])

    def _restart(self) -> None:
        """Compute the sums exactly, with each row's memberships scaled to add up to one."""
        partition, coefficients = self._assemble()
        validity = partition.validity(self.data.z)
        self.memberships[[self.boxes[node].slot for node in self.tree.leaves.tolist()]] = validity
        self.numerator = blend(coefficients, validity, self.data.terms)
        self.denominator = np.ones(len(self.data))

    def _residual(self) -> Floats:
        return self.data.y - self.numerator / self.denominator

    def _field(self, box: Box) -> Ints:
        """The rows on which a box, or a half of it, may be valid."""
        # A half's Gaussian exceeds the whole's by at most this factor.
        boost = np.exp(min(SIGMAS_PER_BOX**2 / (24 * self.smoothness**2), 60.0))
        return np.flatnonzero(self.memberships[box.slot] > (_FAINT / boost) * self.denominator)

    def _candidates(self, box: Box, data: Data, min_rows: float) -> tuple[Ints, Floats]:
        """The axes that leave enough rows in both halves, and where each is cut.

        That is the middle of the box. Where one half would be too empty, as with skewed inputs,
        it is the rows that are halved instead.
        """
        slack = _THINNEST / 10  # the outermost rows lie on the box's faces, up to rounding
        inside = np.all((box.low - slack <= data.z.T) & (box.high + slack >= data.z.T), axis=1)
        z, weights = data.z[:, inside], data.weights[inside]

        def has_rows(positions: Floats) -> Flags:
            offset = z - positions[:, None]
            return np.minimum((offset < -slack) @ weights, (offset > slack) @ weights) >= min_rows

        positions = (box.low + box.high) / 2
        allowed = has_rows(positions)
        if not allowed.all() and weights.sum() >= 2 * min_rows:
            for fallback in (z @ weights / weights.sum(), np.median(z, axis=1)):
                positions = np.where(allowed, positions, fallback)
                allowed = has_rows(positions)
        axes = np.flatnonzero(allowed & (box.high - box.low > _THINNEST))
        return axes, positions[axes]

    def _halve(self, box: Box, rows: Ints, data: Data, axes: Ints, positions: Floats) -> Halves:
        """The halves of each cut, whose Gaussians differ from the whole's only along its axis."""
        low, high = box.low[axes], box.high[axes]
        lows, highs = np.array([low, low, positions]), np.array([high, positions, high])
        factor = SIGMAS_PER_BOX / (np.sqrt(2) * self.smoothness * (highs - lows))
        exponents = np.square((data.z[axes] - ((lows + highs) / 2)[..., None]) * factor[..., None])
        whole = self.memberships[box.slot, rows]
        memberships = whole * np.exp(np.clip(exponents[0] - exponents[1:], -200, 200))
        others = np.maximum(self.denominator[rows] - whole, 0.0)
        denominator = others + memberships[0] + memberships[1]
        q = (memberships * (data.weights / denominator)).reshape(-1, len(rows))
        totals = moments(data.columns, q) + borrowed(box.moments)
        totals = totals.reshape(2, len(axes), *box.moments.shape)
        coefficients = self.least_squares.solve(totals)
        local = coefficients.reshape(-1, data.n_terms) @ data.terms
        shares = local.reshape(2, len(axes), data.n_outputs, -1) * memberships[:, :, None]
        rest = self.numerator.take(rows, axis=1) - whole * (box.coefficients @ data.terms)
        numerator = rest * (others > 0) + shares[0] + shares[1]
        return Halves(memberships, denominator, numerator, totals, coefficients)

    def _split(self, node: int, axis: int, position: float) -> None:
        box = self.boxes[node]
        rows = self._field(box)
        data = self.data.take(rows)
        halves = self._halve(box, rows, data, np.array([axis]), np.array([position]))
        memberships, denominator = halves.memberships[:, 0], halves.denominator[0]
        squared = moments(data.terms, data.weights * np.square(memberships / denominator))
        totals, coefficients = halves.moments[:, 0], halves.coefficients[:, 0]
        n_effective = self.least_squares.n_effective(totals, squared)
        slots = box.slot, len(self.boxes)
        if slots[1] == len(self.memberships):
            self.memberships = np.vstack([self.memberships, np.empty_like(self.memberships)])
        del self.boxes[node]
        for side, child in enumerate(children(len(self.tree.splits))):
            low, high = box.low.copy(), box.high.copy()
            (high, low)[side][axis] = position
            model = coefficients[side], n_effective[side], totals[side]
            self.boxes[child] = Box(low, high, *model, slots[side])
            self.memberships[slots[side]] = 0.0
            self.memberships[slots[side], rows] = memberships[side]
        self.tree = Tree(np.append(self.tree.splits, node))
        self.numerator[:, rows], self.denominator[rows] = halves.numerator[0], denominator
        if denominator.min(initial=1) < 1 / _DRIFT or denominator.max(initial=1) > _DRIFT:
            self._restart()
