import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from scipy.stats import qmc
from sklearn.exceptions import NotFittedError

import lmnet
from kinds import CLASSES, rmse
from lmnet import ActiveLearner
from lmnet.active import rules

SQUARE = [(0, 1), (0, 1)]
NAMED = {"speed": (1000, 4000), "T [°C]": (-20, 90)}
UNSEEN = np.random.default_rng(9).random((3000, 2))


def front(X):
    X = np.asarray(X)
    return np.tanh(20 * (X[..., 1] - 0.2 - 0.5 * X[..., 0] ** 2))


def quick():
    return lmnet.HilomotRegressor(max_models=8)


def test_it_beats_a_sobol_design_on_a_local_feature():
    regressor = lmnet.LMNRegressor(max_models=12)
    learner = ActiveLearner(SQUARE, regressor).run(front, 128, verbose=False)
    X = qmc.Sobol(2, seed=0).random(128)
    passive = rmse(front(UNSEEN), regressor.fit(X, front(X)).predict(UNSEEN))
    assert len(learner.X_) == 128
    assert rmse(front(UNSEEN), learner.model_.predict(UNSEEN)) < passive / 3
    assert learner.history_["rmse"].iloc[-1] < learner.history_["rmse"].iloc[0] / 5


@pytest.mark.parametrize("kind", CLASSES)
def test_every_regressor_guides_to_new_points_within_the_bounds(kind):
    learner = ActiveLearner(SQUARE, kind())
    for _ in range(3):
        X = learner.ask(15)
        learner.tell(X, front(X))
    assert isinstance(learner.model_, kind)
    assert pdist(learner.X_).min() > 1e-4
    assert 0 <= learner.X_.min() <= learner.X_.max() <= 1


@pytest.mark.parametrize("kind", [lmnet.HilomotRegressor, lmnet.FractalRegressor])
def test_local_rules_go_where_the_error_is(kind):
    def f(x):
        return np.sin(40 * max(x[0] - 0.7, 0))

    X = ActiveLearner([(0, 1)], kind()).run(f, 100, verbose=False).X_
    assert np.mean(X > 0.65) > 0.5


def test_the_variance_after_a_pick_is_that_with_the_point_measured():
    X, candidates = UNSEEN[:60], UNSEEN[60:90]
    posterior = lmnet.LMNRegressor(3).fit(X, front(X)).posterior_
    rule = rules.Variance(posterior, X[:0], candidates)
    rule.take(4)
    afresh = rules.Variance(posterior, candidates[4:5], candidates)
    assert_allclose(rule.weights(), afresh.weights(), rtol=1e-5)


def test_pending_points_are_not_asked_again():
    learner = ActiveLearner(SQUARE, quick()).tell(UNSEEN[:30], front(UNSEEN[:30]))
    asked = np.vstack([learner.ask(3) for _ in range(4)])
    assert pdist(asked).min() > 0.02
    assert_array_equal(learner.pending_, asked)
    assert len(learner.forget(asked[:2]).pending_) == 10
    assert len(learner.forget().pending_) == 0
    assert len(learner.X_) == 30


@given(st.permutations(range(6)), st.integers(0, 6), st.floats(0, 0.01))
def test_answers_come_in_any_order_and_slightly_off(order, count, jitter):
    learner = ActiveLearner(SQUARE)
    X = learner.ask(6)
    for row in order[:count]:
        learner.tell(X[row] + jitter, 1.0)
    assert_array_equal(learner.pending_, X[sorted(order[count:])])


def test_names_and_several_outputs_reach_the_model():
    def f(point):
        return {"flow": point["speed"] / 1000, "=loss": point["T [°C]"] ** 2}

    learner = ActiveLearner(NAMED, quick()).run(f, 20, verbose=False)
    X = learner.ask(3)
    learner.tell(X[["T [°C]", "speed"]], pd.DataFrame(f(X))[["=loss", "flow"]])
    learner.tell(X.iloc[0], pd.Series(f(X.iloc[0])))
    assert_allclose(learner.y_, pd.DataFrame(f(learner.X_)))
    assert learner.model_.network_.outputs.names == ("flow", "=loss")
    assert list(learner.model_.feature_names_in_) == list(NAMED)
    assert len(learner.pending_) == 0


def test_units_change_nothing():
    low, span = np.array([1e6, -3e-5]), np.array([1e3, 1e-7])
    plain, scaled = ActiveLearner(SQUARE), ActiveLearner(np.column_stack([low, low + span]))
    plain.tell(UNSEEN[:20], front(UNSEEN[:20]))
    scaled.tell(low + span * UNSEEN[:20], 1e5 * front(UNSEEN[:20]))
    assert_allclose((scaled.ask(4) - low) / span, plain.ask(4), atol=1e-6)


def test_only_feasible_points_are_asked():
    learner = ActiveLearner([*SQUARE, (5, 5)], quick(), feasible=lambda x: x[0] + x[1] < 0.3)
    X = learner.run(front, 25, verbose=False).X_
    assert X[:, :2].sum(axis=1).max() < 0.3
    assert (X[:, 2] == 5).all()
    with pytest.raises(ValueError, match="no feasible point"):
        ActiveLearner(SQUARE, feasible=lambda x: False).ask()


def test_a_region_that_fails_is_avoided():
    def f(x):
        return np.nan if x[0] > 0.6 else front(x)

    learner = ActiveLearner(SQUARE, lmnet.LMNRegressor(max_models=4)).run(f, 100, verbose=False)
    assert len(learner.failed_) < 20  # a blind design loses 40
    assert learner.X_[:, 0].max() > 0.55


def test_a_seed_repeats_and_a_learner_pickles():
    learner = ActiveLearner(SQUARE, quick(), random_state=3).run(front, 20, verbose=False)
    again = ActiveLearner(SQUARE, quick(), random_state=3).run(front, 20, verbose=False)
    assert_array_equal(pickle.loads(pickle.dumps(learner)).ask(3), again.ask(3))


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ([(1, 0)], "lower first"),
        ([(0, np.inf)], "finite"),
        ([(0, 1, 2)], "one .low, high. for each"),
        ({"a": 3}, "one .low, high. for each"),
        ([], "one .low, high. for each"),
        ([(2, 2)], "free to move"),
    ],
)
def test_bad_bounds(bounds, message):
    with pytest.raises(ValueError, match=message):
        ActiveLearner(bounds)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (UNSEEN[:3], [1, 2], "3 rows, but y has 2"),
        ([[1, 2, 3]], [1], "3 columns"),
        ([[0, np.nan]], [1], "NaN"),
        ([[0, 0]], ["high"], "should hold numbers"),
        ([[0, 0]], [1, 2], "2 outputs, but earlier results had 1"),
    ],
)
def test_a_bad_answer_changes_nothing(X, y, message):
    learner = ActiveLearner(SQUARE).tell([0.5, 0.5], 1.0)
    with pytest.raises(ValueError, match=message):
        learner.tell(X, y)
    assert learner.y_.tolist() == [1.0]


def test_there_is_no_model_before_a_result():
    with pytest.raises(NotFittedError):
        _ = ActiveLearner(SQUARE).tell([0, 0], np.inf).model_


def test_results_in_another_order_than_their_points_are_refused():
    learner = ActiveLearner({"a": (0, 1)})
    X = learner.ask(5)
    with pytest.raises(ValueError, match="different orders"):
        learner.tell(X, X["a"][::-1])
    assert learner.tell(X[::-1], X["a"][::-1]).y_.tolist() == X["a"][::-1].tolist()


def test_a_script_that_tells_its_data_again_adds_nothing(tmp_path):
    for _ in range(2):
        learner = ActiveLearner([(0, 1)], checkpoint=tmp_path / "log")
        learner.tell([0.1, 0.1, 0.5, 0.9], [1.0, 1.0, 2.0, np.nan])
    assert (len(learner.X_), len(learner.failed_)) == (3, 1)
    assert len(learner.tell([0.5], [2.1]).X_) == 4


@pytest.mark.parametrize("answer", [-0.5, None])
def test_feasible_must_say_yes_or_no(answer):
    with pytest.raises(ValueError, match="True or False"):
        ActiveLearner([(0, 1)], feasible=lambda x: answer).ask()


def test_a_lone_peak_is_followed_up():
    def spike(x):
        return x.sum() + 4 * np.exp(-np.square(x - 0.6).sum() / 0.002)

    learner = ActiveLearner([(0, 1)] * 2).tell([0.61, 0.59], spike(np.array([0.61, 0.59])))
    learner.run(spike, 90, verbose=False)
    assert (np.linalg.norm(learner.X_ - 0.6, axis=1) < 0.1).sum() > 10
    assert np.abs(learner.model_.predict(learner.X_) - learner.y_).max() < 0.4
