"""Data as users bring it: repeats, grids, logs, rare modes and spikes, with default options."""

import copy

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

import lmnet
from kinds import rmse, surface


def saddle(X):
    return np.cos(3 * X[:, 0]) * X[:, 1] + 0.5 * X[:, -1]


def coverage(model, X, y):
    lower, upper = model.predict_interval(X, 0.9)
    return np.mean((lower <= y) & (y <= upper))


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def repeats(rng):
    """Four readings at each of 50 set points, which share most of their error."""
    points = rng.random((50, 3))
    y = np.repeat(saddle(points) + rng.normal(0, 0.1, 50), 4) + rng.normal(0, 0.005, 200)
    return np.repeat(points, 4, axis=0) + rng.normal(0, 1e-3, (200, 3)), y


@pytest.mark.parametrize(
    "options", [{}, {"max_models": 20}, None], ids=["stack", "tree", "hilomot"]
)
def test_repeats_fool_neither_size_nor_band_nor_domain(options, rng):
    (X, y), new = repeats(rng), rng.random((1000, 3))
    model = (lmnet.HilomotRegressor() if options is None else lmnet.LMNRegressor(**options)).fit(
        X, y
    )
    fooled = clone(model).fit(X, y, groups=np.arange(len(X)))
    assert rmse(saddle(new), model.predict(new)) < 0.9 * rmse(saddle(new), fooled.predict(new))
    assert coverage(model, new, saddle(new) + rng.normal(0, 0.1, 1000)) > 0.78
    assert model.in_domain(new).mean() > 0.8
    assert "groups" in model.summary()


def test_given_groups_are_held_out_together(rng):
    X, day = rng.random((300, 2)), np.repeat([f"day {k}" for k in range(15)], 20)
    X[:, 1] = np.repeat(rng.random(15), 20) + 0.02 * X[:, 1]
    y = X[:, 0] + np.repeat(rng.normal(0, 0.3, 15), 20) + rng.normal(0, 0.01, 300)
    model = lmnet.LMNRegressor(max_models=12).fit(X, y, groups=day)
    assert "in 15 groups" in model.summary()
    by_row = model.assess(X, y, groups=np.arange(300)).rmse[0]
    assert model.assess(X, y, groups=day).rmse[0] > max(1.3 * by_row, 0.2)


@pytest.mark.parametrize(
    ("groups", "message"),
    [([1] * 30, "at least 2"), ([1, 2], "one label for each"), ([1, 2, None] * 10, "row 2")],
)
def test_bad_groups_are_named(groups, message, rng):
    with pytest.raises(ValueError, match=message):
        lmnet.LMNRegressor().fit(rng.random((30, 2)), rng.random(30), groups=groups)


def test_two_groups_are_enough(rng):
    X = rng.random((60, 2))
    model = lmnet.LMNRegressor().fit(X, saddle(X), groups=np.arange(60) % 2)
    assert model.assess(X, saddle(X), groups=np.arange(60) % 2).rmse[0] < 0.05


def test_a_drifting_log_predicts_another_day(rng):
    def day():
        signals = lfilter([1], np.poly([0.96] * 2), rng.normal(size=(1400, 4)), axis=0)[1000:]
        signals /= signals.std(axis=0)
        return signals[:, :3], signals[:, :2] @ [1, 0.5] + 0.2 * signals[:, 3]

    (X, y), (new, measured) = day(), day()
    plane = rmse(measured, LinearRegression().fit(X, y).predict(new))
    assert rmse(measured, lmnet.LMNRegressor().fit(X, y).predict(new)) < 1.4 * plane


def test_the_band_grows_between_the_levels_of_a_grid(rng):
    X, new = np.reshape(np.meshgrid(*[np.linspace(0, 1, 4)] * 3), (3, -1)).T, rng.random((500, 3))
    model = lmnet.LMNRegressor().fit(X, saddle(X))
    assert coverage(model, new, saddle(new)) > 0.7
    assert (
        model.predict(new, return_std=True)[1].mean()
        > 3 * model.predict(X, return_std=True)[1].mean()
    )


def test_a_few_exact_points_are_joined_smoothly():
    x, fine = np.linspace(0, 8, 11)[:, None], np.linspace(0, 8, 90)[:, None]
    model = lmnet.LMNRegressor().fit(x, np.cos(x[:, 0]))
    assert rmse(np.cos(fine[:, 0]), model.predict(fine)) < 0.01
    assert "radial units" in model.summary()
    assert "radial units" in str(model.rules())


def test_the_degree_is_chosen(rng):
    X = rng.uniform(-1, 1, (300, 4))
    y = np.sign(X[:, 0]) * (np.square(X[:, 1:]).sum(axis=1) + X[:, 1] * X[:, 2])
    X[:, 0] += np.sign(X[:, 0]) / 2  # a gap between the two regimes
    y += rng.normal(0, 0.01, 300)
    assert "quadratic" in lmnet.LMNRegressor().fit(X, y).summary()
    assert "linear" in lmnet.LMNRegressor().fit(X, X[:, 0] + rng.normal(0, 0.1, 300)).summary()


def test_outputs_fitted_together_are_as_fitted_alone(rng):
    X, new = rng.random((80, 2)), rng.random((200, 2))
    Y = np.column_stack([saddle(X), 1e3 * (np.abs(X[:, 0] - 0.4) + rng.normal(0, 0.05, 80))])
    together = lmnet.LMNRegressor().fit(X, Y).predict(new)
    for y, predicted in zip(Y.T, together.T, strict=True):
        assert rmse(lmnet.LMNRegressor().fit(X, y).predict(new), predicted) < 1e-3 * y.std()


def test_a_rare_mode_is_no_error(rng):
    X, is_on = rng.random((480, 3)), np.arange(480) % 60 == 0
    X[:, 2] = is_on + rng.normal(0, 1e-3, 480)
    y = np.where(is_on, 3, saddle(X)) + rng.normal(0, 0.02, 480)
    model = lmnet.LMNRegressor().fit(X, y)
    assert rmse(3, model.predict(X[is_on])) < 0.1
    assert model.suspects_.empty


def test_only_a_copy_within_rounding_is_dropped(rng):
    celsius, drop = rng.uniform(0, 100, 200), rng.uniform(0, 0.5, 200)
    X = pd.DataFrame(
        {"C": celsius.round(2), "F": (1.8 * celsius + 32).round(2), "outlet": celsius - drop}
    )
    summary = lmnet.HilomotRegressor(1).fit(X, np.sin(celsius / 5)).summary()
    assert "not asked for: F\n" in summary


def test_a_target_that_is_mostly_zero_keeps_its_mean(rng):
    X = rng.random((400, 2))
    y = (rng.random(400) < 0.25) * rng.gamma(4, 1, 400)
    model = lmnet.LMNRegressor().fit(X, y)
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.2)
    assert (model.suspects_["score"].abs() < 50).all()


def test_one_wild_row_changes_nothing_online(fitted):
    model, point = copy.deepcopy(fitted), surface(1, seed=3)[0]
    before = model.predict(point)
    model.partial_fit(point, [-9999.0]).partial_fit(point.assign(load=-999.0), before)
    assert model.predict(point) == pytest.approx(before)
    assert not model.in_domain(point.assign(load=-999.0)).any()


def test_a_lasting_shift_is_believed_row_by_row(rng):
    X = rng.random((700, 2))
    model = lmnet.HilomotRegressor(2).fit(X[:200], X[:200, 0] + rng.normal(0, 0.01, 200))
    for row in X[200:]:
        model.partial_fit([row], [row[0] + 1], forgetting=0.95)
    assert rmse(X[:, 0] + 1, model.predict(X)) < 0.05


def test_the_domain_does_not_depend_on_the_seed(rng):
    X, box = rng.normal(size=(300, 3)), rng.uniform(-4, 4, (2000, 3))
    one, other = (lmnet.HilomotRegressor(1, random_state=s).fit(X, X[:, 0]) for s in (0, 1))
    assert (one.in_domain(box) == other.in_domain(box)).all()


def test_compare_ranks_models_on_the_same_hold_outs(rng):
    X, y = repeats(rng)
    models = {
        "tree": lmnet.HilomotRegressor(3),
        "plane": LinearRegression(),
        "same": lmnet.HilomotRegressor(1),
    }
    table = lmnet.compare(models, X, y)
    assert 0.08 < table["rmse"]["tree"] < table["rmse"]["plane"]
    assert table["rmse"]["same"] == pytest.approx(table["rmse"]["plane"], rel=1e-3)
    # Fifty independent errors fix an RMSE to about a tenth.
    assert 0.05 < table["standard_error"]["plane"] / table["rmse"]["plane"] < 0.2
    assert table["n_models"]["tree"] == 3
    assert table["numbers"]["tree"] > table["numbers"]["same"]
    assert lmnet.compare(models, X, np.column_stack([y, -y])).index.names == ["model", "output"]
