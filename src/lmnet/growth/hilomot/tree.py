"""A growing tree of sigmoid gates with locally estimated models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmnet.estimation.data import LIGHT_ROWS, Data
from lmnet.estimation.linear.least_squares import LeastSquares, borrowed, moments
from lmnet.growth.hilomot.planes import PlaneSearch, sigmoid
from lmnet.growth.hilomot.smoothness import Adjustment
from lmnet.growth.loop import Proposal, search_rows
from lmnet.model.arrays import Flags, Floats, Ints
from lmnet.model.partitions.gates import GateTree
from lmnet.model.partitions.tree import children, split_above
from lmnet.runtime.threads import each
from lmnet.selection.scores import Step

_FAINT = 1e-3  # a leaf ignores rows of less validity while the tree grows
# Estimates barely depend on the smoothness, so a subtree is estimated anew only once its gate
# has become this much steeper.
_STALE = 1.3
_MAX_REFRESHES = 8


class Field(NamedTuple):
    """The rows on which a node is valid."""

    rows: Ints
    validity: Floats
    inside: Flags  # the rows that would remain if every gate above were a hard switch

    def divided(self, argument: Floats) -> tuple["Field", "Field"]:
        right = self.validity * sigmoid(argument)
        return self._part(self.validity - right, argument < 0), self._part(right, argument > 0)

    def _part(self, validity: Floats, on_side: Flags) -> "Field":
        inside = self.inside & on_side
        kept = np.flatnonzero((validity > _FAINT) | inside)
        return Field(self.rows[kept], validity[kept], inside[kept])


@dataclass(frozen=True)
class Leaf:
    coefficients: Floats  # (outputs, terms)
    centre: Floats  # (axes,)
    n_effective: float
    residual: Floats  # (outputs, field's rows): of this local model alone
    moments: Floats


@dataclass(eq=False)
class GrowingTree:
    """HILOMOT's network while it grows.

    It keeps each node's rows, so that a split costs only as much as the leaf that it divides.
    Growth happens under the node `within`; the gates elsewhere stay as they are.
    """

    data: Data
    partition: GateTree
    within: int
    least_squares: LeastSquares
    oblique: bool
    smoothness: float
    adjustment: Adjustment | None

    def __post_init__(self) -> None:
        data, n, n_gates = self.data, len(self.data), len(self.partition.gates)
        self.fields = {0: Field(np.arange(n), np.ones(n), np.ones(n, dtype=bool))}
        self.priors: dict[int, Floats] = {0: np.zeros((len(data.columns), len(data.columns)))}
        self.leaves: dict[int, Leaf] = {}
        self.residual: Floats = np.zeros_like(data.y)  # of the blend: sum_i Phi_i (y - f_i)
        # How much each gate has been sharpened since its subtree was estimated.
        self.sharpened: Floats = np.ones(n_gates)
        self.sharpness = 1.0  # the uniform rule's common factor, which new gates share
        self._add_leaves([0])
        for k in range(n_gates):
            self._divide(k)

    def losses(self) -> dict[int, float]:
        squares = np.einsum("on,on,n->n", self.residual, self.residual, self.data.weights)
        is_open = self.partition.tree.under(self.within)
        fields = {node: self.fields[node] for node in self.leaves if is_open[node]}
        return {node: field.validity @ squares[field.rows] for node, field in fields.items()}

    def propose(self, node: int, min_rows: float) -> Proposal[Floats] | None:
        field, leaf = self.fields[node], self.leaves[node]
        if self.data.weights[field.rows[field.inside]].sum() < 2 * min_rows:
            return None
        count = search_rows(self.data.n_terms)
        sample = self.data.take(field.rows[:count])
        q = sample.weights * field.validity[:count]
        inside, prior = field.inside[:count], borrowed(leaf.moments)
        solver = self.least_squares
        search = PlaneSearch(sample, q, inside, prior, min_rows, solver, self.smoothness)
        inherited = self.partition.gates[split_above(node), 1:] if node else None
        residual = leaf.residual[:, :count]
        found = search.best_gate(residual, inherited, self.oblique)
        if found is None:
            return None
        gate, error = found
        gain = (np.square(residual) @ q).sum() - error
        return Proposal(node, gain * leaf.moments[0, 0] / q.sum(), gate)

    def split(self, proposals: list[Proposal[Floats]]) -> None:
        for proposal in proposals:
            self.partition = self.partition.split([proposal.node], [self.sharpness * proposal.cut])
            self.sharpened = np.append(self.sharpened, 1.0)
            self._divide(len(self.sharpened) - 1)
        if self.adjustment:
            self._adjust(self.adjustment)

    def step(self) -> Step:
        leaves = [self.leaves[node] for node in self.partition.tree.leaves.tolist()]
        coefficients = np.array([leaf.coefficients for leaf in leaves])
        n_effective = sum(leaf.n_effective for leaf in leaves)
        n_effective += self.partition.n_searched / self.data.n_outputs
        weights = self.data.weights
        return Step.by_aicc(self.partition, coefficients, self.residual, weights, n_effective)

    def _add_leaves(self, nodes: Sequence[int]) -> None:
        is_large = sum(len(self.fields[node].rows) for node in nodes) > LIGHT_ROWS
        for node, leaf in zip(nodes, (each if is_large else map)(self._leaf, nodes), strict=True):
            self.leaves[node] = leaf
            self._account(node, 1.0)

    def _leaf(self, node: int) -> Leaf:
        rows, validity, _ = self.fields[node]
        data = self.data.take(rows)
        q = data.weights * validity
        sums, squared = moments(data.columns, np.array([q, q * validity]))
        total = sums + self.priors[node]
        coefficients = self.least_squares.solve(total)
        residual = data.y - coefficients @ data.terms
        centre = data.z @ q / max(sums[0, 0], 1e-300)
        n_effective = float(self.least_squares.n_effective(total, squared))
        return Leaf(coefficients, centre, n_effective, residual, total)

    def _account(self, node: int, sign: float) -> None:
        """Add a leaf's share to the residual of the blend, or take it out."""
        rows, validity, _ = self.fields[node]
        for total, local in zip(self.residual, self.leaves[node].residual, strict=True):
            total[rows] += sign * validity * local

    def _drop_leaf(self, node: int) -> Leaf:
        self._account(node, -1.0)
        return self.leaves.pop(node)

    def _pass_down(self, k: int) -> None:
        """Divide the field of gate k between its two children."""
        field, gate = self.fields[self.partition.tree.splits[k]], self.partition.gates[k]
        argument = gate[0] + gate[1:] @ self.data.z.take(field.rows, axis=1)
        self.fields.update(zip(children(k), field.divided(argument), strict=True))
        self.sharpened[k] = 1.0

    def _divide(self, k: int) -> None:
        """Replace a leaf by the two children of gate k."""
        parent = self._drop_leaf(int(self.partition.tree.splits[k]))
        self._pass_down(k)
        self.priors.update(dict.fromkeys(children(k), borrowed(parent.moments)))
        self._add_leaves(children(k))

    def _adjust(self, adjustment: Adjustment) -> None:
        tree = self.partition.tree
        for _ in range(_MAX_REFRESHES):
            centres = np.column_stack([self.leaves[node].centre for node in tree.leaves.tolist()])
            factors = adjustment.factors(self.partition, centres, self.within)
            self.partition = self.partition.with_gates(self.partition.gates * factors[:, None])
            self.sharpened *= factors
            if adjustment.rule == "uniform":
                self.sharpness *= factors.max()
            stale = tree.splits[self.sharpened > _STALE]
            if len(stale) == 0:
                return
            self._refresh(np.any([tree.under(node) for node in stale], axis=0))

    def _refresh(self, nodes: Flags) -> None:
        """Recompute the fields and local models of whole subtrees."""
        tree = self.partition.tree
        leaves = tree.leaves[nodes[tree.leaves]].tolist()
        for node in leaves:
            self._drop_leaf(node)
        for k in np.flatnonzero(nodes[tree.splits]).tolist():
            self._pass_down(k)
        self._add_leaves(leaves)
