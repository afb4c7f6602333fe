"""The hierarchical partition: a binary tree of soft gates."""

from functools import cached_property

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csc_array

from lmnet.model import kernels, shapes
from lmnet.model.arrays import Floats, Frozen, Ints
from lmnet.model.blending import Validity, dense
from lmnet.model.partitions.tree import Tree

_ACTIVE_UNITS = 8  # a rough count for compact gates; it only sizes chunks


class GateTree(Frozen, frozen=True, tag="gate_tree", tag_field="kind"):
    """A tree whose split k passes `psi = gate(gates[k] @ [1, z])` of its validity to the right."""

    tree: Tree
    n_axes: int
    gates: Floats  # (splits, 1 + axes)
    shape: str = "sigmoid"  # a file in `shapes/gates`

    def __post_init__(self) -> None:
        self._freeze("gates", len(self.tree.splits), 1 + self.n_axes)
        shapes.find("gates", self.shape)

    @classmethod
    def root(cls, n_axes: int, shape: str = "sigmoid") -> "GateTree":
        """The partition with one local model."""
        return cls(Tree.of([]), n_axes, np.empty((0, 1 + n_axes)), shape)

    @property
    def gate(self) -> shapes.Shape:
        return shapes.find("gates", self.shape)

    @property
    def n_models(self) -> int:
        return self.tree.n_leaves

    @property
    def n_active(self) -> int:
        """How many validities a row has."""
        return _ACTIVE_UNITS if self.gate.is_compact else self.n_models

    @property
    def n_searched(self) -> int:
        """The parameters that a search has set: each plane's direction and offset, not its
        steepness. Compact gates have fixed places."""
        return 0 if self.gate.is_compact else int(np.count_nonzero(self.gates[:, 1:]))

    def with_gates(self, gates: Floats) -> "GateTree":
        return replace(self, gates=gates)

    def split(self, nodes: list[int], gates: list[Floats]) -> "GateTree":
        """The partition with some leaves divided, each by its gate (1 + axes,)."""
        tree = Tree.of([*self.tree.splits, *nodes])
        return replace(self, tree=tree, gates=np.vstack([self.gates, *gates]))

    def collapsed(self, node: int) -> "GateTree":
        """The partition in which one local model covers a node's whole subtree."""
        tree, kept = self.tree.collapsed(node)
        return replace(self, tree=tree, gates=self.gates[kept])

    def validity(self, z: Floats) -> Validity:
        """The validities (models, rows) at z (axes, rows): sparse if the gate is compact."""
        if not (gate := self.gate).is_compact:
            return self.flow(z)[0]
        walk = kernels.walk(gate.formula)
        columns = walk(np.ascontiguousarray(z), self.gates, self._targets, gate.reach)
        return csc_array(columns, shape=(self.n_models, z.shape[1]))

    def flow(self, z: Floats) -> tuple[Floats, Floats]:
        """The dense validities (models, rows), and the gates' values psi (splits, rows)."""
        psi, gate = self.gates[:, 1:] @ z, self.gate
        return kernels.descend(gate.formula)(psi, self.gates, self.tree.slots, gate.reach), psi

    def by_argument(self, shares: Floats, psi: Floats) -> Floats:
        """Derivatives (splits, rows) of `sum_i Phi_i v_i` by each gate's log odds.

        `shares` (models, rows) holds `Phi_i v_i`, and is used up.
        """
        return kernels.ascend(shares, psi, self.tree.slots)

    def blend_slope(self, z: Floats, local: Validity) -> Floats:
        """`sum_i local_i * dPhi_i/dz` as (axes, rows). `local` has the validities' form."""
        validity, psi = self.flow(z)
        pull = self.by_argument(np.ascontiguousarray(validity * dense(local)), psi)
        if self.shape != "sigmoid":  # whose argument is the log odds
            slope = self.gate.slope(self.gates[:, :1] + self.gates[:, 1:] @ z)
            pull *= slope / np.maximum(psi * (1 - psi), 1e-16)
        return self.gates[:, 1:].T @ pull

    @cached_property
    def _targets(self) -> Ints:
        targets = np.empty(len(self.tree.spans), np.int64)
        targets[self.tree.splits] = np.arange(len(self.gates))
        targets[self.tree.leaves] = -1 - np.arange(self.n_models)
        return targets
