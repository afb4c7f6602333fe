"""Each kernel against its plain formula."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from lmnet.model.partitions.gates import GateTree
from lmnet.model.partitions.gaussians import Gaussians
from lmnet.model.partitions.tree import Tree


def random_tree(n_splits, rng):
    leaves, splits = [0], []
    for k in range(n_splits):
        splits.append(leaves.pop(rng.integers(len(leaves))))
        leaves += [2 * k + 1, 2 * k + 2]
    return Tree.of(splits)


@given(n_splits=st.integers(0, 20), size=st.sampled_from([0.1, 3, 1e3]))
def test_gate_tree(n_splits, size):
    rng = np.random.default_rng(n_splits)
    tree, z = random_tree(n_splits, rng), rng.normal(size=(3, 77))
    gates = size * rng.normal(size=(n_splits, 4))
    nodes = {0: np.ones(77)}
    for k, argument in enumerate(gates[:, :1] + gates[:, 1:] @ z):
        parent = nodes[tree.splits[k]]
        nodes[2 * k + 1], nodes[2 * k + 2] = parent * expit(-argument), parent * expit(argument)
    assert_allclose(
        GateTree(tree, 3, gates).validity(z), [nodes[i] for i in tree.leaves], atol=1e-12
    )


@given(n_splits=st.integers(0, 20), size=st.sampled_from([1e-3, 1, 30]))
def test_gaussians(n_splits, size):
    rng = np.random.default_rng(n_splits)
    centres, widths = rng.normal(size=(n_splits + 1, 3)), rng.uniform(0.5, 2, (n_splits + 1, 3))
    z = rng.normal(size=(3, 77))
    squares = np.square((z - centres[..., None]) / (size * widths[..., None])).sum(axis=1)
    partition = Gaussians(centres, widths, size, random_tree(n_splits, rng))
    assert_allclose(partition.validity(z), softmax(-squares / 2, axis=0), atol=1e-12)


@given(n_splits=st.integers(1, 20))
def test_collapsing_a_node_adds_up_its_validities(n_splits):
    rng = np.random.default_rng(n_splits)
    partition = GateTree(random_tree(n_splits, rng), 2, rng.normal(size=(n_splits, 3)))
    node, z = rng.integers(2 * n_splits + 1), rng.normal(size=(2, 9))
    first, end = partition.tree.spans[node]
    validity = partition.validity(z)
    expected = [*validity[:first], validity[first:end].sum(axis=0), *validity[end:]]
    assert_allclose(partition.collapsed(node).validity(z), expected, atol=1e-12)
    assert partition.tree.common_ancestor([first, end - 1]) == node


@pytest.mark.parametrize("splits", [[1], [0, 0], [0, 3], [0, -1]])
def test_only_trees_are_trees(splits):
    with pytest.raises(ValueError, match="'splits' should"):
        Tree.of(splits)


def test_parts_are_frozen():
    splits = np.array([0, 1])
    tree = Tree(splits)
    splits[1] = 2
    assert_array_equal(tree.splits, [0, 1])
    with pytest.raises(ValueError, match="read-only"):
        tree.splits[1] = 2
