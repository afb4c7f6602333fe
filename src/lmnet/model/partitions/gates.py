"""The hierarchical partition: a binary tree of soft gates."""

from functools import cached_property
from typing import Literal

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csc_array

from lmnet.model import kernels
from lmnet.model.arrays import Floats, Frozen, Ints, require
from lmnet.model.blending import Validity, dense
from lmnet.model.partitions import ramps
from lmnet.model.partitions.tree import Tree

_ACTIVE_UNITS = 8  # a rough count for a tree of ramps; it only sizes chunks


class GateTree(Frozen, frozen=True, tag="gate_tree", tag_field="kind"):
    """Split k passes `psi = shape(gates[k] @ [1, z])` of its validity right, the rest left."""

    tree: Tree
    n_axes: int
    gates: Floats  # (splits, 1 + axes)
    shape: Literal["sigmoid", "ramp"] = "sigmoid"

    def __post_init__(self) -> None:
        require(self.shape in ("sigmoid", "ramp"), f"there is no gate of shape '{self.shape}'")
        self._freeze("gates", len(self.tree.splits), 1 + self.n_axes)

    @classmethod
    def root(cls, n_axes: int, shape: Literal["sigmoid", "ramp"] = "sigmoid") -> "GateTree":
        """The partition with one local model."""
        return cls(Tree.of([]), n_axes, np.empty((0, 1 + n_axes)), shape)

    @property
    def n_models(self) -> int:
        return self.tree.n_leaves

    @property
    def n_active(self) -> int:
        """How many validities a row has."""
        return self.n_models if self.shape == "sigmoid" else _ACTIVE_UNITS

    @property
    def n_searched(self) -> int:
        """The parameters that a search has set: each plane's direction and offset, not its
        steepness. Ramps have fixed places."""
        return int(np.count_nonzero(self.gates[:, 1:])) if self.shape == "sigmoid" else 0

    def with_gates(self, gates: Floats) -> "GateTree":
        return replace(self, gates=gates)

    def split(self, nodes: list[int], gates: list[Floats]) -> "GateTree":
        tree = Tree.of([*self.tree.splits, *nodes])
        return replace(self, tree=tree, gates=np.vstack([self.gates, *gates]))

    def collapsed(self, node: int) -> "GateTree":
        """The partition in which one local model covers a node's whole subtree."""
        tree, kept = self.tree.collapsed(node)
        return replace(self, tree=tree, gates=self.gates[kept])

    def validity(self, z: Floats) -> Validity:
        """(models, rows) at z (axes, rows)."""
        if self.shape == "sigmoid":
            return self.flow(z)[0]
        columns = ramps.walk(np.ascontiguousarray(z), self.gates, self._targets)
        return csc_array(columns, shape=(self.n_models, z.shape[1]))

    def flow(self, z: Floats) -> tuple[Floats, Floats]:
        """Of a sigmoid tree, the validities (models, rows) and gate values (splits, rows)."""
        psi = self.gates[:, 1:] @ z
        return kernels.descend(psi, self.gates, self.tree.slots), psi

    def by_argument(self, shares: Floats, psi: Floats) -> Floats:
        """Derivatives (splits, rows) of `sum_i Phi_i v_i` by each gate's log odds.

        `shares` (models, rows) holds `Phi_i v_i`, and is used up.
        """
        return kernels.ascend(shares, psi, self.tree.slots)

    def blend_slope(self, z: Floats, local: Validity) -> Floats:
        """`sum_i local_i * dPhi_i/dz` as (axes, rows). `local` has the validities' form."""
        if self.shape == "sigmoid":
            validity, psi = self.flow(z)
            return self.gates[:, 1:].T @ self.by_argument(validity * local, psi)
        arguments = self.gates[:, :1] + self.gates[:, 1:] @ z
        psi = ramps.ramp(arguments)
        odds_slope = ramps.ramp_slope(arguments) / np.maximum(psi * (1 - psi), 1e-16)
        shares = np.ascontiguousarray(dense(self.validity(z)) * dense(local))
        return self.gates[:, 1:].T @ (self.by_argument(shares, psi) * odds_slope)

    @cached_property
    def _targets(self) -> Ints:
        targets = np.empty(len(self.tree.spans), np.int64)
        targets[self.tree.splits] = np.arange(len(self.gates))
        targets[self.tree.leaves] = -1 - np.arange(self.n_models)
        return targets
