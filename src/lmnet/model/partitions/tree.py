"""The shape of a binary tree, apart from what its nodes do."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from lmnet.model.arrays import Flags, Floats, Frozen, Ints, require


def children(split: int) -> tuple[int, int]:
    """The left and right node that a split creates."""
    return 2 * split + 1, 2 * split + 2


def split_above(node: int) -> int:
    """The split that created a node other than the root."""
    return (node - 1) // 2


class Tree(Frozen, frozen=True):
    """The root is node 0, and split k divides node `splits[k]` into nodes 2k + 1 and 2k + 2.

    Local models are numbered from left to right, so each subtree holds a range of them.
    """

    splits: Ints

    def __post_init__(self) -> None:
        self._freeze("splits", None, dtype=np.int64)
        splits = self.splits
        exists = (splits >= 0) & (splits <= 2 * np.arange(len(splits)))
        require(
            exists.all() and len(set(splits.tolist())) == len(splits),
            "'splits' should divide each node at most once, and only after it exists",
        )

    @classmethod
    def of(cls, splits: Iterable[int]) -> "Tree":
        return cls(np.fromiter(splits, np.int64))

    @property
    def n_leaves(self) -> int:
        return len(self.splits) + 1

    @cached_property
    def spans(self) -> Ints:
        """(nodes, 2): the first local model under each node, and the one after its last."""
        splits = self.splits.tolist()
        size = [1] * (2 * len(splits) + 1)
        for k in reversed(range(len(splits))):
            size[splits[k]] = size[2 * k + 1] + size[2 * k + 2]
        first = [0] * len(size)
        for k, node in enumerate(splits):
            first[2 * k + 1], first[2 * k + 2] = first[node], first[node] + size[2 * k + 1]
        return np.column_stack([first, np.add(first, size)])

    @cached_property
    def leaves(self) -> Ints:
        """The node of each local model."""
        nodes = np.flatnonzero(self.spans[:, 1] - self.spans[:, 0] == 1)
        return nodes[np.argsort(self.spans[nodes, 0])]

    @cached_property
    def slots(self) -> Ints:
        """(splits, 2): the first local model under each split's left and right child."""
        return self.spans[1:, 0].reshape(-1, 2).copy()

    @cached_property
    def sides(self) -> Floats:
        """(splits, leaves): -1 for a leaf to the left of a split, 1 to the right, else 0."""
        index = np.arange(self.n_leaves)
        under = (self.spans[1:, :1] <= index) & (index < self.spans[1:, 1:])
        return under[1::2].astype(float) - under[::2]

    def common_ancestor(self, models: Iterable[int]) -> int:
        """The lowest node that holds all the given local models."""
        chosen = list(models)
        holds = (self.spans[:, 0] <= min(chosen)) & (max(chosen) < self.spans[:, 1])
        return int(np.flatnonzero(holds)[-1])

    def under(self, node: int) -> Flags:
        """Which nodes lie in a node's subtree, itself included."""
        first, end = self.spans[node]
        return (first <= self.spans[:, 0]) & (self.spans[:, 1] <= end)

    def collapsed(self, node: int) -> tuple["Tree", Flags]:
        """The tree in which a node has become a leaf, and which splits it keeps."""
        kept = ~self.under(node)[self.splits]
        renumbered = np.cumsum(np.append(True, np.repeat(kept, 2))) - 1
        return Tree(renumbered[self.splits[kept]]), kept
