"""Radial units against the textbook's formulas for a Gaussian process."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from lmnet.estimation.radial.evidence import Covariance, Observations
from lmnet.estimation.radial.regression import RadialBasis, RadialPosterior

rng = np.random.default_rng(0)
Z = rng.normal(size=(40, 2))
SEEN = Observations(Z, np.sin(Z[:, 0]) * Z[:, 1], rng.uniform(0.5, 2, 40), np.arange(40) // 3)
LOGS = np.array([-6.0, -7.0, 0.0, -1.0, -0.5, -1.0, 0.5, -1.2])


def covariance(profile, logs=LOGS):
    return Covariance(profile, logs[:2], logs[2:].reshape(2, 3))


@pytest.mark.parametrize("profile", ["bell", "matern"])
def test_the_gradient_of_the_evidence(profile):
    slopes = approx_fprime(LOGS, lambda logs: covariance(profile, logs).evidence(SEEN)[0], 1e-6)
    assert_allclose(covariance(profile).evidence(SEEN)[1], slopes, rtol=1e-3, atol=1e-3)


def test_the_posterior_is_that_of_the_exact_process():
    prior, new = covariance("matern"), rng.normal(size=(9, 2))
    basis, (noise, shared) = RadialBasis.of(prior, Z), np.exp(LOGS[:2])
    posterior = RadialPosterior.of(basis, basis.sums(SEEN))
    errors = np.diag(noise / SEEN.weights) + shared * np.equal.outer(SEEN.groups, SEEN.groups)
    gains = np.linalg.solve(prior.between(Z, Z) + errors, prior.between(Z, new))
    variances = 1 - (gains * prior.between(Z, new)).sum(axis=0)
    assert_allclose(posterior.predict(new), [SEEN.y @ gains, variances], atol=1e-4)
    explained = np.square(posterior.root() @ prior.between(basis.centres, new)).sum(axis=0)
    assert_allclose(1 - explained, variances, atol=1e-4)


def test_a_sum_of_parts_gets_a_scale_for_each():
    z = np.random.default_rng(1).uniform(-1.7, 1.7, (60, 2))
    y = np.sin(4 * z[:, 0]) + np.sin(3 * z[:, 1])
    widths = Covariance.of(Observations(z, y, np.ones(60), np.arange(60))).widths
    assert {*widths.argmin(axis=1)} == {0, 1}
