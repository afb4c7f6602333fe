"""What HILOMOT and LOLIMOT share."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

import lmnet
from kinds import differences, rmse, surface, truth

pytestmark = pytest.mark.parametrize("regressor", [lmnet.HilomotRegressor, lmnet.LolimotRegressor])
X, y = surface()
X_new, y_new = surface(300, seed=1)
TERMS = np.column_stack([np.ones(len(X)), X])


def coefficients(model):
    return model.rules().filter(regex="^(intercept|coef)").to_numpy()


def test_local_estimation_is_weighted_least_squares(regressor):
    model = regressor(5).fit(X, y)
    for validity, found in zip(model.validity(X).T, coefficients(model), strict=True):
        root = np.sqrt(validity)
        expected = np.linalg.lstsq(TERMS * root[:, None], y * root)[0]
        assert rmse(root * (TERMS @ expected), root * (TERMS @ found)) < 1e-3 * y.std()


def test_global_estimation_minimises_the_error_of_the_blend(regressor):
    model = regressor(5, estimation="global").fit(X, y)
    design = (model.validity(X)[:, :, None] * TERMS[:, None]).reshape(len(X), -1)
    least = rmse(y, design @ np.linalg.lstsq(design, y)[0])
    assert least <= rmse(y, model.predict(X)) < 1.02 * least
    assert least < rmse(y, regressor(5).fit(X, y).predict(X))


@pytest.mark.parametrize("estimation", ["local", "global"])
def test_ridge_is_scikit_learns(regressor, estimation):
    standardised = (X - X.mean()) / X.std(ddof=0)
    model = regressor(1, ridge=50.0, estimation=estimation).fit(X, y)
    assert_allclose(model.predict(X), Ridge(50.0).fit(standardised, y).predict(standardised))


def test_premise_and_consequent_are_separate(regressor):
    model = regressor(4, premise=["speed"], consequent=["load"]).fit(X, y)
    assert_array_equal(model.validity(X.assign(load=0.0)), model.validity(X))
    assert list(model.rules().filter(like="coef")) == ["coef[load]"]
    assert (model.gradient(X)[:, 2] == 0).all()


def test_no_consequent_means_constants(regressor):
    by_degree, by_list = regressor(4, degree=0).fit(X, y), regressor(4, consequent=[]).fit(X, y)
    assert_array_equal(by_degree.predict(X), by_list.predict(X))


def physics(x):
    speed, load, heat = x.T
    return pd.DataFrame({"wave": np.sin(speed / 1000) * load, "drag": speed**2, "heat": heat})


def test_a_basis_brings_prior_knowledge(regressor):
    model = regressor(basis=physics).fit(X, truth(X))
    assert model.n_models_ == 1
    assert_allclose(coefficients(model), [[82, 40, 10 / 3000**2, 0.06]], rtol=1e-8)
    assert "40 wave" in str(model.rules())
    assert_allclose(model.gradient(X_new), differences(truth, X_new), rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize(
    ("basis", "message"),
    [
        (lambda x: x.T, "should return shape"),
        (lambda x: np.where(x > 1, x, np.nan), "returned nan as term"),
        (lambda x: x - x.mean(axis=0), "from that row alone"),
    ],
)
def test_a_bad_basis(regressor, basis, message):
    with pytest.raises(ValueError, match=message):
        regressor(basis=basis).fit(X, y)


def test_aicc_picks_the_best_size_not_the_last(regressor):
    model = regressor().fit(*surface(noise=3.0))
    history = model.history_.set_index("n_models")
    assert model.n_models_ == history["aicc"].idxmin() < history.index.max()
    assert "AICc" in model.stopped_


def test_validation_rows_pick_the_size(regressor):
    linear = regressor(1).fit(X, y).predict(X_new)
    assert regressor().fit(X, y, X_val=X_new, y_val=linear).n_models_ == 1
    model = regressor().fit(X, y, X_val=X_new[X_new.columns[::-1]], y_val=y_new)
    errors = model.history_.set_index("n_models")["validation_rmse"]
    assert model.n_models_ == errors.idxmin() > 5
    assert errors.min() == pytest.approx(rmse(y_new, model.predict(X_new)), rel=0.15)


def test_max_models(regressor):
    assert regressor(max_models=3).fit(X, y).n_models_ == 3


def test_an_exact_size_is_met_with_thin_models(regressor):
    assert regressor(8).fit(X[:20], y[:20]).n_models_ == 8
    with pytest.warns(UserWarning, match="only 2 of the 5"):
        assert regressor(5).fit([[0.0], [1.0]], [0.0, 1.0]).n_models_ == 2


def test_a_smaller_network_comes_from_the_history(regressor):
    model = regressor(9).fit(X, y)
    smaller = model.at_size(4, X, y)
    assert_array_equal(smaller.predict(X_new), regressor(4).fit(X, y).predict(X_new))
    assert model.n_models_ == model.n_models == 9
    with pytest.raises(ValueError, match="holds 1 to 9 local models, not 12"):
        model.at_size(12, X, y)


def test_growth_resumes_from_a_file(regressor, tmp_path):
    lmnet.save(regressor(4).fit(X, y), tmp_path / "model.json")
    model = lmnet.load(tmp_path / "model.json")
    splits, before = model.network_.members[0].partition.tree.splits, model.score(X_new, y_new)
    model.set_params(warm_start=True, n_models=9).fit(*surface(seed=2))
    assert_array_equal(model.network_.members[0].partition.tree.splits[:3], splits)
    assert model.history_["n_models"].tolist() == list(range(1, 10))
    assert model.score(X_new, y_new) > before
    with pytest.raises(ValueError, match="can only add"):
        model.set_params(n_models=2).fit(X, y)


@pytest.mark.parametrize("estimation", ["local", "global"])
def test_regrowing_leaves_the_rest_alone(regressor, estimation):
    model = regressor(5, estimation=estimation).fit(X, y)
    changed = y + 10 * model.validity(X)[:, 2] * np.sin(X["T [K]"] / 5)
    regrown = model.regrow([2], X, changed, n_models=4)
    assert (model.n_models_, regrown.n_models_) == (5, 8)
    fixed = "^(intercept|coef|gate|mean|sigma)"
    old = model.rules().drop(2).filter(regex=fixed).dropna(axis=1, how="all")
    new = regrown.rules().drop([2, 3, 4, 5])[old.columns]
    assert_allclose(new, old, rtol=1e-12)
    assert regrown.score(X, changed) > model.score(X, changed)


def test_regrowing_can_merge(regressor):
    merged = regressor(6).fit(X, y).regrow([0, 5], X, y, n_models=1)
    assert_allclose(merged.predict(X), regressor(1).fit(X, y).predict(X))


@pytest.mark.parametrize("smoothness", [0.01, 0.3, 3.0])
def test_smoothness_sets_the_overlap(regressor, smoothness):
    options = {"min_activation": None} if regressor is lmnet.HilomotRegressor else {}
    usual = regressor(8, **options).fit(X, y)
    model = regressor(8, smoothness=smoothness, **options).fit(X, y)
    is_sharper = model.validity(X).max(axis=1).mean() > usual.validity(X).max(axis=1).mean()
    assert is_sharper == (smoothness < 1)
    assert model.score(X, y) > 0.4
    assert model.history_["rmse"].iloc[-1] == pytest.approx(rmse(y, model.predict(X)), rel=0.3)


def test_progress_is_on_request(regressor, capsys):
    regressor(3).fit(X, y)
    assert capsys.readouterr() == ("", "")
    regressor(3, verbose=True).fit(X, y)
    assert "size 3" in capsys.readouterr().err


def test_assessment_is_of_unseen_rows(regressor):
    noise = np.random.default_rng(0).standard_normal(len(X))
    model = regressor(40).fit(pd.concat([X, X]), np.tile(noise, 2))
    assessment = model.assess(pd.concat([X, X]), np.tile(noise, 2))
    assert assessment.rmse[0] > 1 > rmse(noise, model.predict(X))
    assert assessment.linear_rmse[0] == pytest.approx(1, abs=0.1)
    assert "held-out rows" in model.summary()
