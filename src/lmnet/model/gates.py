"""The hierarchical partition: a binary tree of soft gates."""

import numpy as np

from lmnet.model import kernels
from lmnet.model.arrays import Floats, Frozen
from lmnet.model.tree import Tree


class GateTree(Frozen, frozen=True, tag="gate_tree", tag_field="kind"):
    """Split k passes `psi = sigmoid(gates[k] @ [1, z])` of its validity right, the rest left."""

    tree: Tree
    n_axes: int
    gates: Floats  # (splits, 1 + axes)

    def __post_init__(self) -> None:
        self._freeze("gates", len(self.tree.splits), 1 + self.n_axes)

    @classmethod
    def root(cls, n_axes: int) -> "GateTree":
        """The partition with one local model."""
        return cls(Tree.of([]), n_axes, np.empty((0, 1 + n_axes)))

    @property
    def n_models(self) -> int:
        return self.tree.n_leaves

    @property
    def n_searched(self) -> int:
        """The parameters that a search has set: each plane's direction and offset, not its steepness."""
        return int(np.count_nonzero(self.gates[:, 1:]))

    def with_gates(self, gates: Floats) -> "GateTree":
        return GateTree(self.tree, self.n_axes, gates)

    def collapsed(self, node: int) -> "GateTree":
        """The partition in which one local model covers a node's whole subtree."""
        tree, kept = self.tree.collapsed(node)
        return GateTree(tree, self.n_axes, self.gates[kept])

    def flow(self, z: Floats) -> tuple[Floats, Floats]:
        """Validities (models, rows) and gate values (splits, rows) at z (axes, rows)."""
        psi = self.gates[:, 1:] @ z
        return kernels.descend(psi, self.gates, self.tree.slots), psi

    def validity(self, z: Floats) -> Floats:
        return self.flow(z)[0]

    def by_argument(self, shares: Floats, psi: Floats) -> Floats:
        """Derivatives (splits, rows) of `sum_i Phi_i v_i` by each gate's argument.

        `shares` (models, rows) holds `Phi_i v_i`, and is used up.
        """
        return kernels.ascend(shares, psi, self.tree.slots)

    def blend_slope(self, z: Floats, local: Floats) -> Floats:
        """`sum_i local_i * dPhi_i/dz` as (axes, rows), for local outputs (models, rows)."""
        validity, psi = self.flow(z)
        return self.gates[:, 1:].T @ self.by_argument(validity * local, psi)
