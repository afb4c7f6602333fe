"""Laws that hold for every kind of model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

import lmnet
from kinds import differences, rmse, surface, truth, two_outputs
from rule_reader import predict_from_rules

X, y = surface()
X_new, _ = surface(300, seed=1)
anywhere = arrays(float, (5, 3), elements=st.floats(allow_nan=False, allow_infinity=False))
# From two ranges below the data to two above.
nearby = arrays(float, (5, 3), elements=st.floats(-2, 3)).map(
    lambda u: u * [3000, 1, 50] + [0, 0, 300]
)
seeds = st.integers(0, 2**31)


def test_beats_a_linear_model_on_unseen_rows(fitted):
    linear = lmnet.HilomotRegressor(1).fit(X, y)
    assert rmse(truth(X_new), fitted.predict(X_new)) < 0.4 * rmse(
        truth(X_new), linear.predict(X_new)
    )


@given(points=anywhere)
def test_validities_sum_to_one_anywhere(fitted, points):
    validity = fitted.validity(np.vstack([X_new, points]))
    assert validity.shape == (305, fitted.n_models_)
    assert validity.min() >= 0
    assert_allclose(validity.sum(axis=1), 1, atol=1e-12)


@given(points=anywhere)
def test_answers_are_finite_anywhere(fitted, points):
    assert np.isfinite(fitted.predict(points)).all()
    assert np.isfinite(fitted.gradient(points)).all()


@settings(max_examples=4)
@given(seed=seeds)
def test_gradient_matches_differences(fitted, seed):
    scale, points = X.std().to_numpy(), surface(60, seed=seed)[0]
    assert_allclose(
        fitted.gradient(points) * scale, differences(fitted.predict, points) * scale, atol=1e-4
    )


@settings(max_examples=3)
@given(points=nearby)
def test_rule_table_reproduces_predict(fitted, points):
    rules, rows = fitted.rules(), pd.DataFrame(np.vstack([X_new, points]), columns=X.columns)
    assert (rules["member"] >= 0).sum() == fitted.n_models_
    assert_allclose(predict_from_rules(rules, rows), fitted.predict(rows), rtol=1e-8, atol=1e-7)


@settings(max_examples=4)
@given(points=nearby, repeats=st.integers(1, 3000))
def test_chunks_equal_the_whole(fitted, points, repeats):
    one_by_one = np.concatenate([fitted.predict(row[None]) for row in points])
    assert_allclose(
        fitted.predict(np.tile(points, (repeats, 1))),
        np.tile(one_by_one, repeats),
        rtol=1e-12,
        atol=1e-10,
    )


@settings(max_examples=3)
@example(powers=np.array([-9, 12, 0.5, -7]), offsets=np.array([0, -1, -91, 100]))
@given(
    powers=arrays(float, 4, elements=st.floats(-12, 12)),
    offsets=arrays(float, 4, elements=st.floats(-100, 100)),
)
def test_units_do_not_matter(kind, fitted, powers, offsets):
    other = kind().fit((X + offsets[:3]) * 10 ** powers[:3], (y + offsets[3]) * 10 ** powers[3])
    predicted = (
        other.predict((X_new + offsets[:3]) * 10 ** powers[:3]) / 10 ** powers[3] - offsets[3]
    )
    assert_allclose(predicted, fitted.predict(X_new), atol=1e-3)


@given(points=anywhere | nearby)
def test_the_distance_agrees_with_the_domain(fitted, points):
    rows = np.vstack([X_new, points])
    assert_array_equal(fitted.domain_distance(rows) <= 1, fitted.in_domain(rows))


def test_the_distance_grows_outside_and_the_ranges_are_the_datas(fitted):
    assert (
        np.diff(fitted.domain_distance([[speed, 0.5, 320] for speed in (4e3, 5e3, 9e3)])) > 0
    ).all()
    assert_array_equal(fitted.ranges_, [X.min(), X.max()])
    assert fitted.predict(X.iloc[0][::-1]) == fitted.predict(X[:1])


def test_weights_are_repeats_in_any_order(kind):
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 4, len(X))
    repeats = rng.permutation(np.repeat(np.arange(len(X)), counts))
    weighted, repeated = kind().fit(X, y, counts), kind().fit(X.iloc[repeats], y.iloc[repeats])
    assert_array_equal(weighted.predict(X_new), repeated.predict(X_new))


def test_weights_may_be_normalised(kind, fitted):
    model = kind().fit(X, y, np.full(len(X), 1 / len(X)))
    assert_allclose(model.predict(X_new), fitted.predict(X_new), atol=1e-3)


def test_same_seed_same_model(kind):
    big = surface(2500)
    first, second = (kind(random_state=7).fit(*big) for _ in range(2))
    assert_array_equal(first.predict(X_new), second.predict(X_new))


def test_several_outputs(kind):
    X, Y = two_outputs()
    model = kind().fit(X, Y)
    assert (model.predict(X) - Y).std().div(Y.std()).max() < 0.3
    scale = X.std().to_numpy() / Y.std().to_numpy()[:, None]
    rounding = 1e-3 if model.network_.added_units else 1e-5  # their large weights cancel
    assert_allclose(
        model.gradient(X_new) * scale, differences(model.predict, X_new) * scale, atol=rounding
    )
    assert_allclose(
        predict_from_rules(model.rules(), X_new, "flow: "), model.predict(X_new)[:, 1], rtol=1e-7
    )


def test_a_column_of_targets_keeps_its_shape(kind):
    model = kind().fit(X, y.to_frame())
    assert model.predict(X_new).shape == (300, 1)
    assert model.gradient(X_new).shape == (300, 1, 3)


def test_frames_are_matched_by_name(fitted):
    shuffled = X_new[["T [K]", "speed", "load"]].assign(remark="text")
    assert_array_equal(fitted.predict(shuffled), fitted.predict(X_new.to_numpy()))
    with pytest.raises(ValueError, match="'load' is not in X; did you mean 'Load'"):
        fitted.predict(X_new.rename(columns={"load": "Load"}))


def test_file_round_trips_bit_for_bit(fitted, tmp_path):
    lmnet.save(fitted, tmp_path / "a.json")
    loaded = lmnet.load(tmp_path / "a.json")
    lmnet.save(loaded, tmp_path / "b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    assert_array_equal(loaded.predict(X_new), fitted.predict(X_new))
    assert type(loaded) is type(fitted)
    assert loaded.get_params() == fitted.get_params()
    assert loaded.rules().equals(fitted.rules())
    assert loaded.history_.equals(fitted.history_)
    assert_array_equal(loaded.predict_interval(X_new), fitted.predict_interval(X_new))
    assert_array_equal(loaded.in_domain(X_new), fitted.in_domain(X_new))
    assert loaded.summary() == fitted.summary()


def test_bands_hold(fitted):
    X_test, y_test = surface(3000, seed=2)
    for level in (0.5, 0.9):
        lower, upper = fitted.predict_interval(X_test, level)
        assert np.mean((lower < y_test) & (y_test < upper)) == pytest.approx(level, abs=0.1)
    mean, std = fitted.predict(X_test, return_std=True)
    assert 0.6 < np.std((y_test - mean) / std) < 1.4


@given(points=anywhere)
def test_bands_are_finite_anywhere(fitted, points):
    lower, upper = fitted.predict_interval(points)
    assert np.isfinite(upper - lower).all()
    assert (upper >= lower).all()


def test_the_domain_has_edges(fitted):
    outside = X_new.assign(speed=X_new["speed"] + 3600)
    assert fitted.in_domain(X_new).mean() > 0.95
    assert not fitted.in_domain(outside).any()
    assert np.median(fitted.predict(outside, True)[1]) > 1.5 * np.median(
        fitted.predict(X_new, True)[1]
    )


def test_online_learning_keeps_the_accuracy_and_every_law(fitted, tmp_path):
    lmnet.save(fitted, tmp_path / "model.json")
    model = lmnet.load(tmp_path / "model.json").partial_fit(*surface(seed=3))
    assert rmse(truth(X_new), model.predict(X_new)) < 1.15 * rmse(
        truth(X_new), fitted.predict(X_new)
    )
    assert_array_equal(model.validity(X_new), fitted.validity(X_new))
    assert_allclose(predict_from_rules(model.rules(), X_new), model.predict(X_new), rtol=1e-9)
    scale = X.std().to_numpy()
    assert_allclose(
        model.gradient(X_new) * scale, differences(model.predict, X_new) * scale, atol=1e-4
    )

    lmnet.save(model, tmp_path / "model.json")
    resumed = lmnet.load(tmp_path / "model.json")
    for learner in (model, resumed):
        learner.partial_fit(*surface(50, seed=4), forgetting=0.99)
    assert_array_equal(resumed.predict(X_new), model.predict(X_new))


def test_pickles(fitted):
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(X_new), fitted.predict(X_new))
