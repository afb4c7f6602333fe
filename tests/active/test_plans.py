import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.stats import qmc

import lmnet
from plants import hammerstein, noisy, steps, two_by_two

BOUNDS = [(-3.0, 5.0), (1e3, 2e3)]


def test_a_design_is_more_even_than_sobol_and_so_is_its_start():
    X, sobol = lmnet.space_filling([(0, 1)] * 3, 64), qmc.Sobol(3, seed=0).random(64)
    assert pdist(X).min() > 1.5 * pdist(sobol).min()
    assert pdist(X[:16]).min() > 1.4 * pdist(X).min()


def test_a_design_keeps_to_its_constraint_and_away_from_existing_points():
    bounds, existing = (
        {"a": (0, 1), "b": (0, 1)},
        np.random.default_rng(0).random((300, 2)) * [0.5, 1],
    )
    X = lmnet.space_filling(bounds, 10, feasible=lambda p: p["b"] < p["a"], existing=existing)
    assert (X["b"] < X["a"]).all()
    assert X["a"].min() > 0.5


@given(
    st.sampled_from([lmnet.aprbs, lmnet.multisine]),
    st.integers(40, 500),
    st.floats(1e-3, 1e3),
    st.integers(0, 99),
)
def test_signals_keep_their_limits(signal, n_samples, rate, seed):
    u = signal(BOUNDS, n_samples, rate=[rate, 50 * rate], dt=0.1, random_state=seed)
    assert u.shape == (n_samples, 2)
    assert (np.clip(u, *np.transpose(BOUNDS)) == u).all()
    assert (np.abs(np.diff(u, axis=0)) <= np.array([0.1, 5]) * rate + 1e-9).all()


def test_aprbs_holds_its_levels_and_covers_the_range():
    u = lmnet.aprbs([(2, 4)], 1000, hold=(4, 9))[:, 0]
    lengths = np.diff(np.flatnonzero(np.diff(u)))
    assert (lengths.min(), lengths.max()) == (4, 9)
    assert_allclose(np.unique(u), np.linspace(2, 4, len(lengths) + 2))


def test_a_multisine_has_a_flat_band_a_low_peak_and_unrelated_inputs():
    u = lmnet.multisine([(-1, 1)] * 2, 1000, band=(1, 10), dt=0.01)
    spectrum = np.abs(np.fft.rfft(u[:, 0]))[1:]
    assert np.flatnonzero(spectrum > 1e-6).tolist() == list(range(9, 100, 2))
    assert np.ptp(spectrum[9:100:2]) < 1e-6
    assert 1 / u.std() < 1.9
    assert abs(np.corrcoef(u.T)[0, 1]) < 1e-9


def test_the_next_input_goes_where_the_measurements_have_not():
    u = steps(300) * 0.5 - 0.5
    y = noisy(hammerstein(u))
    model = lmnet.NARXModel(2, 2, n_models=2).fit(u, y)
    more = [lmnet.next_input(model, [(-1, 1)], 150, u=u, y=y, random_state=s) for s in range(3)]

    def usual_gap(added):
        points = np.column_stack([both := np.append(u, added), hammerstein(both)])
        return (
            KDTree(points)
            .query(np.column_stack([wanted := steps(3000, 5), hammerstein(wanted)]))[0]
            .mean()
        )

    assert np.mean(np.greater(more, 0)) > 0.6
    blind = [lmnet.aprbs([(-1, 1)], 150, hold=(3, 40), random_state=s) for s in range(3)]
    assert sum(map(usual_gap, more)) < sum(map(usual_gap, blind))


def test_the_next_input_keeps_names_and_rates_from_the_last_sample_on():
    u = pd.DataFrame(steps(300, width=2), columns=["a", "b"])
    y = two_by_two(u.to_numpy())
    model = lmnet.StateSpaceModel(2, n_models=1).fit(u, y, dt=0.5)
    more = lmnet.next_input(model, {"b": (-1, 1), "a": (-2, 2)}, 50, u=u, y=y, rate={"a": 0.2})
    assert list(more) == ["a", "b"]
    assert np.abs(np.diff(np.append(u["a"].iloc[-1], more["a"]))).max() <= 0.1 + 1e-12
    assert 0.5 < more["b"].abs().max() <= 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lmnet.aprbs(BOUNDS, 100, hold=(9, 3)), "greatest hold"),
        (lambda: lmnet.aprbs(BOUNDS, 100, rate=0), "rate should"),
        (lambda: lmnet.aprbs(BOUNDS, 10**9), "n_samples should"),
        (lambda: lmnet.multisine(BOUNDS, 100, band=(0, 2)), "half the sampling rate"),
        (lambda: lmnet.multisine(BOUNDS, 10), "1 frequencies for 2 inputs"),
        (lambda: lmnet.space_filling(BOUNDS, 0), "n should"),
    ],
)
def test_bad_options(call, message):
    with pytest.raises(ValueError, match=message):
        call()
