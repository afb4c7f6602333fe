"""The refiner's parts against their plain formulas."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose
from scipy.optimize import rosen

from lmnet.estimation.curvature import Curvature
from lmnet.estimation.data import Data
from lmnet.estimation.objective.squares import Squares
from lmnet.estimation.posterior import Posterior
from lmnet.estimation.prior import Prior
from lmnet.estimation.refiner import Refiner
from lmnet.estimation.structure.contrasts import Contrasts

rng = np.random.default_rng(0)
DATA = Data(np.vstack([np.ones(60), rng.normal(size=(7, 60))]), np.ones(60), 3, 2)
LAYOUT = Contrasts.root(2, 3, 3).split(
    np.array([0, 2, 1]), rng.normal(size=(3, 3)) * [0, 1, 1], rng.normal(size=(3, 4)) * [0, 1, 1, 1]
)
PARAMETERS, WEIGHTS = rng.normal(size=2 * 4 * 3 + 3 * 4), rng.random((2, 60))


def jacobian(function):
    steps = 1e-6 * np.eye(len(PARAMETERS))
    return np.array([(function(PARAMETERS + h) - function(PARAMETERS - h)) / 2e-6 for h in steps])


def dense(matrix):
    return Curvature(np.empty((0, 0, 0)), np.empty((0, len(matrix), 0)), matrix, 1e-15)


def as_matrix(curvature):
    arms = np.hstack(curvature.couplings)
    return np.block(
        [[scipy.linalg.block_diag(*curvature.blocks), arms.T], [arms, curvature.shared]]
    )


@pytest.mark.parametrize("locality", [0.0, 0.3])
def test_gradient(locality):
    squares = Squares(LAYOUT, DATA, WEIGHTS, locality)
    assert_allclose(squares(PARAMETERS)[1], jacobian(lambda p: squares(p)[0]), atol=1e-5)


def test_curvature_and_posterior():
    squares = Squares(LAYOUT, DATA, WEIGHTS)
    J = jacobian(lambda p: (squares.residuals(squares.tree(p)) * np.sqrt(WEIGHTS)).ravel())
    assert_allclose(as_matrix(squares.curvature(PARAMETERS)), J @ J.T, atol=1e-5)
    single = Squares(LAYOUT, DATA, WEIGHTS, dtype="float32")
    assert_allclose(as_matrix(single.curvature(PARAMETERS)), J @ J.T, atol=1e-3)

    precision = np.linspace(1, 2, len(J))
    posterior = Posterior.of(PARAMETERS, Prior.about_zero(precision), squares.curvature(PARAMETERS))
    covariance = np.linalg.inv(J @ J.T + np.diag(precision))
    assert_allclose(posterior.factor.solve(PARAMETERS), covariance @ PARAMETERS, atol=1e-6)
    assert_allclose(posterior.variances, covariance.diagonal(), atol=1e-6)
    assert posterior.n_effective == pytest.approx(np.trace(covariance @ J @ J.T), rel=1e-4)
    leverage = (J * (covariance @ J)).sum(axis=0)
    assert_allclose(squares.leverage(posterior).ravel(), leverage, atol=1e-6)


def test_a_step_ends_at_the_mode_of_a_normal_posterior_and_holds_what_is_masked():
    A, y = rng.normal(size=(20, 4)), rng.normal(size=20)
    prior = Prior(np.arange(4.0), np.array([1.0, 5.0, 20.0, 1.0]), np.ones(4, dtype=bool))

    def squares(p):
        return np.square(A @ p - y).sum() / 2, A.T @ (A @ p - y)

    refiner = Refiner(squares, prior.holding_last(1), 1e-14, 30, bool)
    found = refiner.step(np.full(4, 7.0), dense(A.T @ A), 0.0).parameters
    free, precision = A[:, :3], np.diag(prior.precision[:3])
    mode = np.linalg.solve(
        free.T @ free + precision, free.T @ (y - 7 * A[:, 3]) + precision @ prior.mean[:3]
    )
    assert_allclose(found, [*mode, 7.0])


def test_the_local_models_curvature_is_exact_with_locality():
    squares = Squares(LAYOUT, DATA, WEIGHTS, 0.3)
    hessian = jacobian(lambda p: squares(p)[1])
    assert_allclose(
        as_matrix(squares.curvature(PARAMETERS))[:24, :24], hessian[:24, :24], atol=1e-5
    )


def test_a_large_dense_matrix():
    root = rng.normal(size=(300, 400))
    factor = dense(root @ root.T).factor(np.ones(300))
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

    def squares(p):
        residual, J = parts(p)
        return residual @ residual / 2, J @ residual

    refiner = Refiner(squares, Prior.about_zero(np.full(2, 1e-9)), 1e-14, 30, bool)
    p, damping = np.array([-1.2, 1]), 1.0
    for _ in range(5):
        J = parts(p)[1]
        p, _, damping = refiner.step(p, dense(J @ J.T), damping)
    assert rosen(p) < 1e-10
