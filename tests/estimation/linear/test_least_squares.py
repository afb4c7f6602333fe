import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from lmnet.estimation.linear.least_squares import LeastSquares, moments


@given(size=st.integers(1, 9), n_rows=st.integers(0, 1500))
def test_moments_match_the_formula(size, n_rows):
    rng = np.random.default_rng(n_rows)
    columns, weights = rng.normal(size=(size, n_rows)), rng.random((3, n_rows))
    expected = np.einsum("an,bn,kn->kab", columns, columns, weights)
    assert_allclose(moments(columns, weights), expected, atol=1e-10)


def test_effective_parameters_are_the_trace_of_the_smoother():
    rng = np.random.default_rng(0)
    terms, validity = np.vstack([np.ones(50), rng.normal(size=(2, 50))]), rng.random(50)
    hat = (
        validity[:, None] * terms.T @ np.linalg.solve(terms * validity @ terms.T, terms * validity)
    )
    sums, squared = moments(terms, np.array([validity, validity**2]))
    assert LeastSquares(3, 0.0).n_effective(sums, squared) == pytest.approx(hat.trace())
