"""The refiner's parts against their plain formulas."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose
from scipy.optimize import rosen

from lmnet.estimation.contrasts import Contrasts
from lmnet.estimation.curvature import Curvature
from lmnet.estimation.data import Data
from lmnet.estimation.refiner import Refiner
from lmnet.estimation.static_objective import StaticMisfit, residual_of

rng = np.random.default_rng(0)
DATA = Data(np.vstack([np.ones(60), rng.normal(size=(7, 60))]), np.ones(60), 3, 2)
LAYOUT = Contrasts.root(2, 3, 3).split(
    np.array([0, 2, 1]), rng.normal(size=(3, 3)) * [0, 1, 1], rng.normal(size=(3, 4)) * [0, 1, 1, 1]
)
PARAMETERS, WEIGHTS = rng.normal(size=2 * 4 * 3 + 3 * 4), rng.random((2, 60))


def jacobian(function):
    steps = 1e-6 * np.eye(len(PARAMETERS))
    return np.array([(function(PARAMETERS + h) - function(PARAMETERS - h)) / 2e-6 for h in steps])


def as_matrix(curvature):
    arms = np.hstack(curvature.couplings)
    return np.block(
        [[scipy.linalg.block_diag(*curvature.blocks), arms.T], [arms, curvature.shared]]
    )


@pytest.mark.parametrize("locality", [0.0, 0.3])
def test_gradient(locality):
    misfit = StaticMisfit(LAYOUT, DATA, WEIGHTS, locality)
    assert_allclose(misfit(PARAMETERS)[1], jacobian(lambda p: misfit(p)[0]), atol=1e-5)


def test_curvature_and_posterior():
    J = jacobian(lambda p: (residual_of(LAYOUT, p, DATA) * np.sqrt(WEIGHTS)).ravel())
    misfit, prior = StaticMisfit(LAYOUT, DATA, WEIGHTS, 0.0), np.linspace(1, 2, len(J))
    curvature = misfit.curvature(PARAMETERS, noise=1e-6)
    assert_allclose(as_matrix(curvature), J @ J.T, atol=1e-5)
    assert_allclose(as_matrix(misfit.curvature(PARAMETERS, noise=1.0)), J @ J.T, atol=1e-3)

    posterior, covariance = curvature.factor(prior), np.linalg.inv(J @ J.T + np.diag(prior))
    assert_allclose(posterior.solve(PARAMETERS), covariance @ PARAMETERS, atol=1e-6)
    assert_allclose(posterior.variances, covariance.diagonal(), atol=1e-6)
    assert posterior.log_determinant() == pytest.approx(-np.linalg.slogdet(covariance)[1])
    assert_allclose(
        misfit.leverage(PARAMETERS, posterior, 1e-6).ravel(),
        (J * (covariance @ J)).sum(axis=0),
        atol=1e-6,
    )


def test_the_local_models_curvature_is_exact_with_locality():
    misfit = StaticMisfit(LAYOUT, DATA, WEIGHTS, 0.3)
    hessian = jacobian(lambda p: misfit(p)[1])
    assert_allclose(
        as_matrix(misfit.curvature(PARAMETERS, 1e-6))[:24, :24], hessian[:24, :24], atol=1e-5
    )


def test_a_large_dense_matrix():
    root = rng.normal(size=(300, 400))
    factor = Curvature(np.empty((0, 0, 0)), np.empty((0, 300, 0)), root @ root.T, 1e-15).factor(
        np.ones(300)
    )
    assert_allclose(factor.variances, np.linalg.inv(root @ root.T + np.eye(300)).diagonal())


def test_a_large_arrow():
    root = rng.normal(size=(700, 800))
    matrix, vector = root @ root.T, rng.normal(size=700)
    arrow = Curvature(matrix[None, :300, :300], matrix[None, 300:, :300], matrix[300:, 300:], 1e-15)
    factor, covariance = arrow.factor(np.ones(700)), np.linalg.inv(matrix + np.eye(700))
    assert_allclose(factor.solve(vector), covariance @ vector, atol=1e-12)
    assert_allclose(factor.variances, covariance.diagonal())


def test_the_refiner_follows_a_curved_valley():
    def parts(p):
        return np.array([10 * (p[1] - p[0] ** 2), 1 - p[0]]), np.array([[-20 * p[0], -1], [10, 0]])

    def misfit(p):
        residual, J = parts(p)
        return residual @ residual / 2, J @ residual

    refiner, p, damping = (
        Refiner(misfit, np.full(2, 1e-9), 1e-14, lambda: False),
        np.array([-1.2, 1]),
        1e9,
    )
    for _ in range(5):
        J = parts(p)[1]
        p, _, damping = refiner.improve(
            p, Curvature(np.empty((0, 0, 0)), np.empty((0, 2, 0)), J @ J.T, 1e-15), damping
        )
    assert rosen(p) < 1e-10
