"""Work side by side gives what a plain loop gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from lmnet.estimation.data import Rows, extent
from lmnet.runtime.threads import each, in_order, threads


@pytest.mark.parametrize("mapper", [each, in_order])
def test_results_keep_their_order_and_errors_come_through(mapper):
    with threads(3):
        nested = mapper(lambda n: sum(mapper(abs, range(n))), range(50))
        assert list(nested) == [sum(range(n)) for n in range(50)]
        for bad in range(0, 50, 7):
            with pytest.raises(ZeroDivisionError):
                list(mapper(lambda n: 1 / n, range(-bad, 50 - bad)))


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
