"""Centres for clusters and for the domain's cover."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from lmnet.growth.kmeans import cover, kmeans

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=["kmeans", "cover"])
def centres(request):
    if request.param == "cover":
        return cover
    return lambda points, count: kmeans(points, np.ones(points.shape[1]), count)


@pytest.mark.parametrize("values", [[0.5], [0.5] * 9, [0.5, 2.0] * 9])
def test_few_distinct_points_are_the_centres(centres, values):
    assert_allclose(np.sort(centres(np.array([values]), 5).ravel()), np.unique(values))


def test_the_last_bits_do_not_decide_ties(centres):
    rng = np.random.default_rng(0)
    grid = rng.permutation(np.mgrid[-5:6, -5:6].reshape(2, -1) / 3, axis=1)
    assert_allclose(centres(grid + rng.normal(0, 1e-15, grid.shape), 20), centres(grid, 20))


def test_weights_pull_the_centres():
    points = np.array([[0.0, 10, 1, 11]])
    assert_allclose(kmeans(points, np.array([3.0, 1, 1, 1]), 2), [[0.25], [10.5]])


def test_threads_do_not_matter():
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(3, 5000)), rng.random(5000)
    usual = kmeans(points, weights, 9)
    with threadpool_limits(1):
        assert_array_equal(kmeans(points, weights, 9), usual)
