import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logit

from kinds import rmse, surface
from lmnet import HilomotRegressor

U = np.linspace(0, 1, 1000)[:, None]
STEP = np.tanh(60 * (U[:, 0] - 0.5)) + U[:, 0] / 2


def activations(model, X):
    validity = model.validity(X)
    return model.validity(validity.T @ X / validity.sum(axis=0)[:, None]).diagonal()


@pytest.mark.filterwarnings("ignore:the rows can be divided")
@pytest.mark.parametrize("sharpening", ["softest", "uniform"])
@given(
    seed=st.integers(0, 1000),
    shape=st.tuples(st.integers(10, 300), st.integers(1, 5)),
    n_models=st.integers(2, 25),
    threshold=st.sampled_from([0.6, 0.95, 0.999]),
    decimals=st.sampled_from([0, 6]),
)
def test_every_model_reaches_the_activation(sharpening, seed, shape, n_models, threshold, decimals):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=shape).round(decimals)
    y = np.sin(X.sum(axis=1)) + 0.1 * rng.standard_normal(len(X))
    model = HilomotRegressor(n_models, min_activation=threshold, sharpening=sharpening).fit(X, y)
    assert activations(model, X).min() >= threshold - 1e-9
    assert_allclose(model.rules()["activation"], activations(model, X), atol=1e-6)


def test_the_papers_hyperbola():
    u = np.linspace(0, 1, 100)[:, None]
    y = 1 / (0.1 + u[:, 0])
    assert rmse(y, HilomotRegressor(5).fit(u, y).predict(u)) < 0.033 * y.std()


def test_the_adjustment_rescues_a_step():
    adjusted = HilomotRegressor(10).fit(U, STEP)
    fixed = HilomotRegressor(10, min_activation=None).fit(U, STEP)
    assert rmse(STEP, adjusted.predict(U)) < 0.005 * STEP.std() < rmse(STEP, fixed.predict(U))
    assert activations(fixed, U).min() < 0.9


@pytest.mark.parametrize("smoothness", [0.5, 1, 2])
def test_fixed_widths_follow_the_distance_between_centres(smoothness):
    model = HilomotRegressor(2, min_activation=None, smoothness=smoothness)
    model.fit(U, np.abs(U[:, 0] - 0.5))
    change = np.ptp(logit(model.validity(np.array([[0.25], [0.75]]))[:, 0]))
    assert change == pytest.approx(12 / smoothness, rel=0.01)


def test_an_oblique_kink_is_found():
    X = np.random.default_rng(0).random((1000, 3))
    y = np.abs(X @ [1, -2, 0] + 0.4)
    rule = HilomotRegressor(2).fit(X, y).rules().iloc[0]
    normal = rule[["gate1[x0]", "gate1[x1]", "gate1[x2]"]].to_numpy(float)
    cosine = abs(normal @ [1, -2, 0]) / np.linalg.norm(normal) / np.sqrt(5)
    assert np.degrees(np.arccos(cosine)) < 4
    assert abs(np.mean(np.sign(rule["gate1"] + X @ normal) * np.sign(X @ [1, -2, 0] + 0.4))) > 0.9


def test_axis_parallel_gates_use_one_input():
    gates = HilomotRegressor(8, oblique=False).fit(*surface()).network_.members[0].partition.gates
    assert (np.count_nonzero(gates[:, 1:], axis=1) == 1).all()


def test_rules_read_as_if_then():
    X, y = surface()
    kinked = np.abs(X["speed"] - 1500).rename("Eng.Torque")
    text = str(HilomotRegressor(2, oblique=False, consequent=["speed"]).fit(X, kinked).rules())
    first, second = (rule.splitlines() for rule in text.split("\n\n"))
    assert first[1].startswith("  IF   speed < 1")
    assert second[1].startswith("  IF   speed > 1")
    assert first[2].startswith("  THEN `Eng.Torque` = 14")
    assert "always" in str(HilomotRegressor(1).fit(X, y).rules())


def test_rules_keep_the_digits_that_a_large_offset_needs():
    seconds = 1.7e9 + 100 * U
    assert "x0 < 17000000" in str(HilomotRegressor(2).fit(seconds, np.abs(U[:, 0] - 0.5)).rules())
