import numpy as np

import lmnet
from kinds import rmse, surface
from lmnet.report.verdict import dynamic_verdict, static_verdict
from plants import linear, noisy, steps

X, y = surface()


def verdict_on(model, X, y):
    return static_verdict(model, model.view().read_rows(X, y))


def test_training_rows_never_pass_for_unseen_ones():
    model = lmnet.HilomotRegressor(6).fit(X, y)
    whole, part = verdict_on(model, X[::-1], y[::-1]), verdict_on(model, X[:100], y[:100])
    assert whole.findings[0].startswith("On rows held out of the fit")
    assert whole.scores[0].rmse > whole.scores[1].rmse
    assert "unknown" in part.findings[0]
    assert model.record_.assessment is None


def test_new_rows_are_the_test():
    model, (new_X, new_y) = lmnet.HilomotRegressor(6).fit(X, y), surface(seed=1)
    verdict = verdict_on(model, new_X, new_y)
    assert verdict.findings[0].startswith(
        f"On 400 new rows, torque is typically off by {rmse(new_y, model.predict(new_X)):.3g}"
    )


def test_it_says_where_the_model_is_weak():
    noise = np.random.default_rng(0).normal(size=400) * (X["load"] > 0.85)
    cautions = " ".join(
        verdict_on(
            lmnet.HilomotRegressor(2).fit(X, noise), X + np.array([300, 0, 0]), noise
        ).cautions
    )
    for part in ("explains only", "outside the known domain", "where load is above"):
        assert part in cautions


def test_a_dynamic_verdict_leads_with_a_run_that_goes_badly():
    u = steps(400)
    measured = noisy(linear(u))
    model = lmnet.NARXModel(2, 2, n_models=1).fit(u, measured)
    assert "held out of the fit" in dynamic_verdict(model, u, measured).findings[0]
    assert "the runs given" in dynamic_verdict(model, u, 1.5 * measured).findings[0]
