import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import lmnet
from lmnet import NARXModel, StateSpaceModel
from plants import hammerstein, linear, noisy, nrmse, steps, two_by_two

pytestmark = pytest.mark.filterwarnings("ignore::lmnet.RangeWarning")
U, U_NEW = steps(600), 0.9 * steps(400, seed=1)
LINEAR = {
    "narx": lambda: NARXModel(2, 2, n_models=1),
    "state space": lambda: StateSpaceModel(2, n_models=1),
}
each_form = pytest.mark.parametrize("make", LINEAR.values(), ids=LINEAR)


@each_form
def test_a_linear_plant_is_recovered(make):
    model = make().fit(U, linear(U))
    assert_allclose(
        np.sort(model.local_dynamics()["poles"][0]), np.sort(np.roots([1, -1.5, 0.7])), atol=1e-5
    )
    assert model.local_dynamics()["gain[y, u]"][0] == pytest.approx(1.5, abs=1e-5)
    assert nrmse(linear(U_NEW)[50:], model.simulate(U_NEW[50:], linear(U_NEW)[50:60])) < 1e-4


def test_the_simulation_error_is_not_biased_by_noise():
    y = noisy(linear(U), 0.3)
    simulated, one_step = (
        NARXModel(2, 2, n_models=1, horizon=h).fit(U, y).simulate(U_NEW) for h in (None, 1)
    )
    assert (
        nrmse(linear(U_NEW)[50:], simulated[50:])
        < 0.05
        < 0.1
        < nrmse(linear(U_NEW)[50:], one_step[50:])
    )


@each_form
def test_units_do_not_matter(make):
    y = noisy(linear(U))
    scaled = make().fit(1e-9 * U + 1e-8, 1e12 * y).simulate(1e-9 * U_NEW + 1e-8, 1e12 * y[:1])
    assert_allclose(scaled / 1e12, make().fit(U, y).simulate(U_NEW, y[:1]), atol=1e-3)


@each_form
def test_no_lag_reaches_across_runs_or_gaps(make):
    us = [steps(n, seed=n) for n in (200, 90, 310)]
    ys = [linear(np.append(np.full(50, 2.0 * k), u))[50:] for k, u in enumerate(us)]
    ys[2][100:103] = us[0][50] = np.nan
    model = make().fit(us, ys)
    assert nrmse(linear(U_NEW)[50:], model.simulate(U_NEW)[50:]) < 1e-4
    assert (
        "596 samples in 5 runs; gaps (NaN) cut the 3 given, and 4 rows were left out"
        in model.summary()
    )
    assert [len(run) for run in model.simulate(us[1:], [y[:3] for y in ys[1:]])] == [90, 310]
    assert np.flatnonzero(np.isnan(model.predict(us, ys)[0])).tolist() == [50]
    assert model.evaluate(us, ys)["rmse"].max() < 1e-3


@pytest.mark.parametrize(
    "model",
    [
        NARXModel({"p": 1, "q": [1, 2]}, [[1, 2], [1, 2]], n_models=4),
        StateSpaceModel(2, n_models=4),
    ],
)
def test_several_named_channels(model):
    u, u_new = (pd.DataFrame(steps(800, seed, 2), columns=["a", "b"]) for seed in (0, 1))
    y, y_new = (pd.DataFrame(two_by_two(own.to_numpy()), columns=["p", "q"]) for own in (u, u_new))
    model.fit(u, noisy(y.to_numpy()) + 0 * y)
    simulated = model.simulate(u_new[["b", "a"]], y_new[["q", "p"]][:10])
    assert nrmse(y_new.to_numpy(), simulated) < 0.15
    assert_array_equal(model.steady_state({"b": 0.2, "a": 0.1}), model.steady_state([0.1, 0.2]))


def test_an_fir_model_with_dead_time():
    y = np.abs(np.roll(U, 5)) + np.roll(U, 6)
    model = NARXModel(0, [0, 1], dead_time=5, n_models=2).fit(U, y)
    assert list(model.rules().filter(like="coef")) == ["coef[`u(k-5)`]", "coef[`u(k-6)`]"]
    assert nrmse(y[10:], model.simulate(U)[10:]) < 0.03


def test_a_model_without_inputs():
    y = np.zeros(1500)
    y[:2] = 0.1
    for k in range(2, 1500):  # a limit cycle
        y[k] = (2.1 - 0.3 * y[k - 1] ** 2) * y[k - 1] * 0.9 - (1.1 - 0.25 * y[k - 1] ** 2) * y[
            k - 2
        ]
    model = NARXModel(2, n_models=4).fit(None, y[:1000])
    assert nrmse(y[1000:1060], model.simulate(y0=y[1000:1010], steps=60)) < 0.1
    with pytest.raises(ValueError, match="takes steps="):
        model.simulate(y0=y[:10])


def test_an_integrating_plant_needs_y0():
    def position(u):
        return np.cumsum(lfilter([0, 0.2], [1, -0.8], u))

    model = lmnet.identify(U, noisy(position(U), 0.002), max_models=2, verbose=False)
    assert nrmse(position(U_NEW), model.simulate(U_NEW, position(U_NEW)[:10])) < 0.05
    model = StateSpaceModel(1, integrates=True, n_models=1).fit(U, position(U))
    with pytest.raises(ValueError, match=r"no single steady state.*y0"):
        model.simulate(U_NEW)
    assert np.abs(model.linearize(0.5, y0=3.0).poles).max() == pytest.approx(1)


def test_an_unstable_plant_is_fitted_in_pieces():
    y, u = np.zeros(800), steps(800)
    for k in range(799):
        u[k] -= 0.6 * y[k]
        y[k + 1] = 1.1 * y[k] + u[k]
    assert NARXModel(1, 1, n_models=1, horizon=20).fit(u, y).linearize(
        0
    ).poles.max() == pytest.approx(1.1, abs=1e-3)


def test_identify_finds_the_nonlinearity(capsys):
    model = lmnet.identify(U, noisy(hammerstein(U)), dt=0.1, max_models=4)
    assert nrmse(hammerstein(U_NEW), model.simulate(U_NEW, hammerstein(U_NEW)[:10])) < 0.04
    assert model.dt_ == 0.1
    assert "Identifying" in capsys.readouterr().err


def test_identify_keeps_a_linear_plant_linear_and_finds_its_dead_time():
    model = lmnet.identify(U, noisy(linear(U, dead_time=20), 0.05), max_models=3, verbose=False)
    assert model.n_models_ == 1
    assert nrmse(linear(U_NEW, 20)[50:], model.simulate(U_NEW)[50:]) < 0.03


def test_identify_copes_with_no_linear_response():
    def rectified(u):
        return linear(np.abs(u))

    model = lmnet.identify(U, noisy(rectified(U)), max_models=4, verbose=False)
    assert nrmse(rectified(U_NEW), model.simulate(U_NEW, rectified(U_NEW)[:10])) < 0.1


def test_time_limit_and_threads():
    y = noisy(hammerstein(U))
    hurried = lmnet.identify(U, y, time_limit=1e-9, verbose=False)
    assert "time_limit" in hurried.summary()
    assert nrmse(y, hurried.simulate(U, y[:10])) < 0.5
    one, two = (StateSpaceModel(2, n_models=2, n_jobs=n).fit(U, y).simulate(U_NEW) for n in (1, 2))
    assert_array_equal(one, two)


def test_residual_correlations_show_missing_dynamics():
    u = np.random.default_rng(1).normal(size=2000)
    y = noisy(np.roll(u, 1) + 0.5 * np.roll(u, 4), 0.1)
    complete, lacking = (
        NARXModel(0, lags, n_models=1).fit(u, y).residual_correlations(u, y)
        for lags in ([1, 4], [1])
    )
    assert complete["passes"].mean() > 0.9
    assert lacking.query("against == 'u' and abs(correlation) > 0.1")["lag"].tolist() == [4]


@pytest.mark.parametrize(
    "u", [np.sin(0.13 * np.arange(600)), np.column_stack([U, 2 * U]), np.column_stack([U, 0 * U])]
)
def test_poor_excitation_warns(u):
    with pytest.warns(UserWarning, match="poor excitation"):
        NARXModel(n_models=1).fit(u, noisy(linear(u.reshape(600, -1)[:, 0])))


def test_time_stamps():
    y = pd.Series(linear(U), pd.date_range("2024-01-01", periods=600, freq="250ms"))
    assert NARXModel(n_models=1).fit(U, y).dt_ == 0.25
    with pytest.raises(ValueError, match="uneven: row 300 comes 2 after"):
        NARXModel().fit(U, linear(U), time=np.delete(np.arange(601.0), 300))
    with pytest.raises(ValueError, match="should agree"):
        NARXModel().fit(U, y, dt=1.0)


@pytest.mark.parametrize(
    ("model", "u", "y", "message"),
    [
        (NARXModel(), U, U[:-1], "u has 600 rows, but y has 599"),
        (NARXModel(), U[:20], U[:20], "30 samples"),
        (NARXModel(), [U, U], [U], "u has 2 runs"),
        (NARXModel(), U[None], U[None], "time runs along the first axis"),
        (NARXModel(y_lags=[0, 1]), U, U, "each of y_lags"),
        (NARXModel(u_lags={"v": 1}), U, U, "the signals are"),
        (NARXModel(y_lags=280), U, U, "too short"),
        (NARXModel(0, 0), U, U, "1 to 300 lags"),
        (StateSpaceModel(1000), U, U, "n_states should be"),
    ],
)
def test_mistakes(model, u, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(u, y)


def test_memory_does_not_grow_with_samples_times_parameters():
    u = steps(20_000)
    y, model = noisy(hammerstein(u)), NARXModel(6, 6, n_models=1, n_jobs=1)
    model.fit(u[:600], y[:600])
    tracemalloc.start()
    model.set_params(regressor=lmnet.LolimotRegressor(), n_models=40, time_limit=3).fit(u, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 20_000 * 40 * 13


def test_a_member_that_runs_away_under_steps_is_left_out():
    def plant(u):
        return lfilter([0, 0.1, 0.08], [1, -1.5, 0.68], np.clip(4 * u[:, 0] - 2, -0.8, 0.6))

    u = lmnet.aprbs([(0, 1)], 400, hold=(3, 40), random_state=5)
    y = plant(u) + 0.005 * np.random.default_rng(5).normal(size=400)
    model = lmnet.StateSpaceModel(2, max_models=2, n_members=5).fit(u, y)
    unseen = lmnet.aprbs([(0, 1)], 1500, hold=(3, 40), random_state=99)
    with warnings.catch_warnings(action="ignore", category=lmnet.RangeWarning):
        assert np.abs(model.simulate(unseen, plant(unseen)[:20])).max() < 20
