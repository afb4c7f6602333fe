"""Canonical rows, and their extent."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from lmnet.estimation.data import Rows, extent
from lmnet.runtime.threads import threads


@given(n_rows=st.integers(1, 200), levels=st.integers(1, 6))
def test_canonical_rows_are_distinct_and_keep_their_weight(n_rows, levels):
    rng = np.random.default_rng(n_rows)
    table = rng.integers(0, levels, (n_rows, 3)).astype(float)
    rows, places = Rows(table[:, :2], table[:, 2:], np.ones(n_rows)).canonical(rng)
    assert_allclose(rows.X[places], table[:, :2])
    found = dict(zip(map(tuple, np.hstack([rows.X, rows.Y])), rows.weights, strict=True))
    distinct, counts = np.unique(table, axis=0, return_counts=True)
    assert found == dict(zip(map(tuple, distinct), counts, strict=True))


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 4), max_size=40))
def test_repeated_rows_become_weights(listed):
    table = np.array([(1, 1, 1, 1), *listed], float)
    with threads(2):
        rows, places = Rows(table[:, :2], table[:, 2:3], table[:, 3]).canonical(
            np.random.default_rng(0)
        )
    distinct, counts = np.hstack(rows[:2]), table[:, 3] > 0
    assert len(np.unique(distinct, axis=0)) == len(distinct)
    assert_array_equal(places >= 0, counts)
    assert_array_equal(distinct[places[counts]], table[counts, :3])
    assert_array_equal(rows.weights, np.bincount(places[counts], table[counts, 3]))


def test_the_extent_of_many_rows():
    table = np.random.default_rng(0).normal(size=(123_457, 3))
    with threads(2):
        assert_array_equal(extent(table), [table.min(axis=0), table.max(axis=0)])
