"""Laws that hold for every kind of dynamic model."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import lmnet
from lmnet import NARXModel, StateSpaceModel
from plants import hammerstein, noisy, nrmse, steps

U, U_NEW = steps(600), 0.9 * steps(400, seed=1)
Y, Y_NEW = noisy(hammerstein(U)), hammerstein(U_NEW)
LAGS = {"y_lags": 2, "u_lags": 2}
KINDS = {
    "narx": NARXModel(n_models=3, **LAGS),
    "narx-premise": NARXModel(n_models=4, premise_y_lags=0, premise_u_lags=[1, 2], **LAGS),
    "narx-hilomot": NARXModel(regressor=lmnet.HilomotRegressor(5), **LAGS),
    "narx-lolimot-quadratic": NARXModel(regressor=lmnet.LolimotRegressor(4, degree=2), **LAGS),
    "narx-cluster": NARXModel(regressor=lmnet.ClusterRegressor(6, clustering="k-means"), **LAGS),
    "narx-fractal": NARXModel(regressor=lmnet.FractalRegressor(max_models=5), **LAGS),
    "narx-committee-inside": NARXModel(regressor=lmnet.LMNRegressor(3, n_members=2), **LAGS),
    "narx-lattice": NARXModel(
        regressor=lmnet.LatticeRegressor(4, premise=["u(k-1)"]), horizon=1, **LAGS
    ),
    "narx-limited": NARXModel(
        regressor=lmnet.FractalRegressor(max_models=6, hard_limits=True), **LAGS
    ),
    "state-space": StateSpaceModel(2, n_models=3),
    "state-space-committee": StateSpaceModel(2, n_models=3, n_members=3),
}


@pytest.fixture(scope="module", params=KINDS)
def model(request):
    return KINDS[request.param].fit(U, Y, dt=0.5)


def test_a_free_run_beats_the_linear_baseline(model):
    table = model.evaluate(U_NEW, Y_NEW).loc["free-run"].loc["y"]
    assert table["rmse"] < 0.6 * table["linear_rmse"]
    errors = (Y_NEW - model.simulate(U_NEW, Y_NEW[:10]))[10:]
    assert table["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))


@pytest.mark.parametrize("length", [1, 2, 50, 300])
def test_any_length_of_y0(model, length):
    u, y = U_NEW[100:], Y_NEW[100:]
    simulated = model.simulate(u, y0=y[:length])
    assert simulated.shape == y.shape
    assert abs(simulated[0] - y[0]) < 0.3 * y.std()
    assert nrmse(y[30:], simulated[30:]) < 0.2


def test_without_y0_it_starts_at_rest(model):
    level = model.steady_state(0.3)
    assert level == pytest.approx(10 + 1.5 * np.tanh(0.9), abs=0.3)
    assert_allclose(model.simulate(np.full(50, 0.3)), level, atol=1e-7)


@settings(max_examples=3)
@given(seed=st.integers(0, 2**31))
def test_the_linearisation_is_the_small_signal_response(model, seed):
    linear, wiggle = model.linearize(0.2), 1e-6 * steps(40, seed=seed)
    wiggle[0] = 0
    x, expected = np.zeros(len(linear.A)), []
    for du in wiggle[:, None]:
        expected.append(linear.C @ x + linear.D @ du)
        x = linear.A @ x + linear.B @ du
    assert_allclose(model.simulate(0.2 + wiggle) - linear.y0, np.ravel(expected), atol=2e-9)
    assert (linear.dt, linear.u0) == (0.5, [0.2])
    assert_allclose(linear.drift, 0, atol=1e-7)
    slope = (model.steady_state(0.2001) - model.steady_state(0.1999)) / 2e-4
    assert linear.gain[0, 0] == pytest.approx(slope, rel=1e-3)


@settings(max_examples=3)
@given(inputs=st.lists(st.floats(-0.8, 0.8), max_size=60))
@pytest.mark.filterwarnings("ignore::lmnet.RangeWarning")
def test_the_runner_steps_through_the_same_run(model, inputs):
    runner, inputs = model.runner(U_NEW[0]), np.append(U_NEW[:20], inputs)
    assert_allclose([runner.step(u) for u in inputs], model.simulate(inputs), rtol=1e-10)
    runner.reset()
    assert_allclose(runner.state, model.linearize(U_NEW[0]).x0)
    corrected = [runner.step(u, y) for u, y in zip(U_NEW, Y_NEW, strict=True)]
    assert_allclose(corrected[300:], model.predict(U_NEW, Y_NEW)[300:], rtol=1e-6)


def test_the_kernel_equals_the_plain_network(model):
    loop = model.system_.members[0].loop
    n_states = loop.wiring.n_states
    trace = loop.run(model.system_.members[0].mean[None, :n_states], U_NEW[:, None])
    assert_allclose(trace[:-1], loop.signals(trace[:-1, :n_states], U_NEW[:, None]), atol=1e-9)
    assert_array_equal(trace[1:, :n_states], trace[:-1, loop.wiring.sources])


@pytest.mark.parametrize("horizon", [1, 4])
def test_a_prediction_uses_no_later_output(model, horizon):
    changed = np.where(np.arange(400) >= 200, Y_NEW + 0.5, Y_NEW)
    usual, other = (model.predict(U_NEW, y, horizon) for y in (Y_NEW, changed))
    assert_array_equal(usual[: 200 + horizon], other[: 200 + horizon])
    assert nrmse(Y_NEW[10:], usual[10:]) < 0.2


def test_a_long_horizon_is_a_free_run(model):
    u, y = U_NEW[:40], Y_NEW[:40]
    assert_allclose(model.predict(u, y, 39)[:39], model.simulate(u, y[:1])[:39], atol=1e-8)


def test_bands_hold(model):
    lower, upper = model.simulate_interval(U_NEW, Y_NEW[:10], 0.9)
    measured = noisy(Y_NEW, seed=5)
    assert np.mean((lower < measured) & (measured < upper)) > 0.8
    assert np.median(upper - lower) < Y.std()


def test_leaving_the_known_range_names_the_step(model):
    u = np.where(np.arange(100) < 60, 0.2, 50.0)
    with pytest.warns(lmnet.RangeWarning, match="at step 6[01]: u") as caught:
        assert np.isfinite(model.simulate(u)).all()
    assert caught[0].message.step in (60, 61)
    with pytest.warns(lmnet.RangeWarning, match="the point is outside the known range"):
        model.linearize(50.0, y0=0.0)


def test_files_and_pickles(model, tmp_path):
    lmnet.save(model, tmp_path / "a.json")
    loaded = lmnet.load(tmp_path / "a.json")
    lmnet.save(loaded, tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    for copy in (loaded, pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.simulate(U_NEW, Y_NEW[:5]), model.simulate(U_NEW, Y_NEW[:5]))
        assert (copy.summary(), repr(copy)) == (model.summary(), repr(model))


def test_it_can_be_read(model):
    assert len(model.rules()) == len(model.local_dynamics()) == model.n_models_
    assert "`y(k)` = " in str(model.rules())
    assert "Free-run error on held-out rows" in model.summary()
    assert "linear baseline" in model.summary()
