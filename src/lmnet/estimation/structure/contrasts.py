"""The parameters that refinement works on, in which independent priors make sense.

Instead of a local model for each leaf, there is one for the root and a *contrast* for each split:
the difference between its right and left side. A leaf is the root plus or minus half of each
contrast above it. Shrinking contrasts towards zero then pulls relatives towards each other.
Contrasts and gates are written about an *anchor*, the centre of the leaf that was split.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lmnet.model.arrays import Floats, Ints
from lmnet.model.partitions.gates import GateTree
from lmnet.model.partitions.tree import Tree


@dataclass(frozen=True)
class Contrasts:
    """The layout of `[models (outputs, 1 + splits, terms), gates (splits, 1 + axes)]`."""

    tree: Tree
    n_outputs: int
    term_anchors: Floats  # (1 + splits, terms); zero for the root and for the constant term
    gate_anchors: Floats  # (splits, 1 + axes); zero for the offset

    @classmethod
    def root(cls, n_outputs: int, n_terms: int, n_axes: int) -> "Contrasts":
        return cls(Tree.of([]), n_outputs, np.zeros((1, n_terms)), np.zeros((0, 1 + n_axes)))

    @cached_property
    def lineage(self) -> Floats:
        """(1 + splits, leaves): how much of the root and of each contrast a leaf gets."""
        return np.vstack([np.ones(self.tree.n_leaves), self.tree.sides / 2])

    def unpack(self, vector: Any) -> tuple[Any, Any]:
        """Views of the models and of the gates, in a vector with an entry for each parameter."""
        cut = self.n_outputs * self.term_anchors.size
        models = vector[:cut].reshape(self.n_outputs, *self.term_anchors.shape)
        return models, vector[cut:].reshape(self.gate_anchors.shape)

    @staticmethod
    def pack(models: Floats, gates: Floats) -> Floats:
        return np.concatenate([models.ravel(), gates.ravel()])

    def network(self, parameters: Floats) -> tuple[GateTree, Floats]:
        """The partition, and the leaves' coefficients (leaves, outputs, terms)."""
        models, gates = self.unpack(parameters.copy())
        models[..., 0] -= (models * self.term_anchors).sum(axis=-1)
        gates[:, 0] -= (gates * self.gate_anchors).sum(axis=-1)
        partition = GateTree(self.tree, gates.shape[1] - 1, gates)
        return partition, (self.lineage.T @ models).transpose(1, 0, 2)

    def with_gates(self, parameters: Floats, gates: Floats) -> Floats:
        """The parameters with the same models, and with gates (splits, 1 + axes) about zero."""
        gates = gates.copy()
        gates[:, 0] += (gates * self.gate_anchors).sum(axis=-1)
        return self.pack(self.unpack(parameters)[0], gates)

    def pull_back(self, by_leaves: Floats, by_gates: Floats) -> Floats:
        """A gradient by leaves (leaves, outputs * terms) and plain gates, in these parameters."""
        by_models = (self.lineage @ by_leaves).reshape(len(by_leaves), self.n_outputs, -1)
        models = anchored(by_models.transpose(1, 0, 2), self.term_anchors)
        return self.pack(models, anchored(by_gates, self.gate_anchors))

    def split(self, nodes: Ints, term_anchors: Floats, gate_anchors: Floats) -> "Contrasts":
        return Contrasts(
            Tree(np.append(self.tree.splits, nodes)),
            self.n_outputs,
            np.vstack([self.term_anchors, term_anchors]),
            np.vstack([self.gate_anchors, gate_anchors]),
        )


def anchored(sums: Floats, anchors: Floats) -> Floats:
    """Sums of `[1, x]` along the last axis, as sums of `[1, x - anchor]`."""
    return sums - sums[..., :1] * anchors
