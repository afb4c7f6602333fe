import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lmnet.estimation.data import Rows
from lmnet.estimation.linear.least_squares import LeastSquares, moments


@given(size=st.integers(1, 9), n_rows=st.integers(0, 1500))
def test_moments_match_the_formula(size, n_rows):
    rng = np.random.default_rng(n_rows)
    columns, weights = rng.normal(size=(size, n_rows)), rng.random((3, n_rows))
    expected = np.einsum("an,bn,kn->kab", columns, columns, weights)
    assert_allclose(moments(columns, weights), expected, atol=1e-10)


def test_freedom_is_the_trace_of_the_smoother():
    rng = np.random.default_rng(0)
    terms, validity = np.vstack([np.ones(50), rng.normal(size=(2, 50))]), rng.random(50)
    hat = (
        validity[:, None] * terms.T @ np.linalg.solve(terms * validity @ terms.T, terms * validity)
    )
    own, squared = moments(terms, np.array([validity, validity**2]))
    assert LeastSquares(3, 0.0).n_effective(own, squared) == pytest.approx(hat.trace())


@given(n_rows=st.integers(1, 200), levels=st.integers(1, 6))
def test_canonical_rows_are_distinct_and_keep_their_weight(n_rows, levels):
    rng = np.random.default_rng(n_rows)
    table = rng.integers(0, levels, (n_rows, 3)).astype(float)
    rows, places = Rows(table[:, :2], table[:, 2:], np.ones(n_rows)).canonical(rng)
    assert_allclose(rows.X[places], table[:, :2])
    found = dict(zip(map(tuple, np.hstack([rows.X, rows.Y])), rows.weights, strict=True))
    distinct, counts = np.unique(table, axis=0, return_counts=True)
    assert found == dict(zip(map(tuple, distinct), counts, strict=True))
