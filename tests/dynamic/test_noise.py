"""The noise model against its covariance matrix, and what it does for a fit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, toeplitz
from scipy.signal import lfilter

import lmnet
from lmnet.dynamic.objective.noise import Noise, _schedule
from plants import linear, noisy, nrmse, steps


def test_whitening_is_generalised_least_squares():
    age, counted = np.append(np.arange(30), np.arange(20)), np.arange(50) % 9 < 6
    noise = Noise(*_schedule(np.array([10.0]), np.array([40.0]), counted.astype(float), age))
    covariance = np.eye(50) + 2 * block_diag(*(toeplitz(0.9 ** np.arange(n)) for n in (30, 20)))
    errors = np.random.default_rng(0).normal(size=(50, 1))
    expected = np.linalg.solve(covariance[counted][:, counted], errors[counted])
    pull = noise.pull_back(noise.whitened(errors))
    assert_allclose(pull[counted], expected)
    assert_allclose(pull[~counted], 0)


def test_a_drift_barely_moves_the_gain():
    gains = []
    for seed in range(4):
        u, shocks = steps(600, seed), np.random.default_rng(seed).normal(size=(2, 600))
        y = linear(u) + 0.01 * shocks[0] + lfilter([0.05], [1, -0.995], shocks[1])
        model = lmnet.NARXModel(2, 2, n_models=1).fit(u, y)
        gains.append(model.linearize(0.0).gain.item())
    assert gains == pytest.approx([1.5] * 4, rel=0.03)


def test_a_stable_plant_without_noise_is_not_taken_for_an_integrator():
    u = np.repeat(steps(60), 4)
    model = lmnet.identify(u, lfilter([0.1], [1, -0.9], u), max_models=1, verbose=False)
    assert_allclose(model.steady_state(0.5), 0.5, rtol=1e-3)


def test_an_integrator_that_keeps_rising_stays_one():
    u = steps(900) + 0.3
    y = noisy(np.cumsum(u), 0.001)
    model = lmnet.identify(u[:450], y[:450], max_models=1, verbose=False)
    with pytest.warns(lmnet.RangeWarning):
        assert nrmse(y[450:], model.simulate(u[450:], y[450:460])) < 0.05
