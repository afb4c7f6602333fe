import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from kinds import differences, rmse
from lmnet import LatticeRegressor
from rule_reader import predict_from_rules

X = np.vstack([[0, 0], [1, 1], np.random.default_rng(0).random((4000, 2))])


def hills(X):
    return np.sin(6 * X[:, 0]) * np.cos(4 * X[:, 1])


def test_validities_are_products_of_bumps():
    distances = 3 * X[:, :, None] - np.arange(4)
    bumps = np.where(np.abs(distances) < 1, np.cos(np.pi / 2 * distances) ** 2, 0)
    expected = (bumps[:, 0, :, None] * bumps[:, 1, None, :]).reshape(len(X), 16)
    assert_allclose(LatticeRegressor(4).fit(X, hills(X)).validity(X), expected, atol=1e-12)


def test_the_offset_layout_shifts_alternate_rows():
    rules = LatticeRegressor(3, layout="offset").fit(X, hills(X)).rules()
    assert_allclose(
        rules["peak[x0]"].to_numpy().reshape(3, 3).T,
        [[0, 0.5, 1], [0.25, 0.75, 1.25], [0, 0.5, 1]],
        atol=1e-12,
    )


@pytest.mark.parametrize("layout", ["grid", "offset"])
@pytest.mark.parametrize("estimation", ["local", "global"])
def test_only_cells_with_data_are_stored(layout, estimation):
    band = X[np.abs(X[:, 0] - X[:, 1]) < 0.1]
    model = LatticeRegressor(30, layout=layout, estimation=estimation).fit(band, hills(band))
    assert model.n_models_ < 300
    assert rmse(hills(band), model.predict(band)) < 0.01
    plane = np.linalg.lstsq(np.column_stack([np.ones(len(band)), band]), hills(band))[0]
    assert_allclose(model.predict(np.array([[0.9, 0.1]])), plane @ [1, 0.9, 0.1], atol=1e-3)
    assert_allclose(model.validity(X).sum(axis=1), 1)
    assert_allclose(model.gradient(X), differences(model.predict, X), atol=1e-3)
    frame = pd.DataFrame(X[:200], columns=["x0", "x1"])
    assert_allclose(predict_from_rules(model.rules(), frame), model.predict(X[:200]), atol=1e-9)


def test_a_large_global_system_is_solved_sparsely():
    errors = [
        rmse(hills(X), LatticeRegressor(70, estimation=e).fit(X, hills(X)).predict(X))
        for e in ("global", "local")
    ]
    assert errors[0] < errors[1] < 0.01


def test_the_resolution_adapts_to_the_data():
    noise = np.random.default_rng(1).normal(0, 0.3, len(X))
    clean, noisy, few = (
        LatticeRegressor().fit(X[:n], (hills(X) + k * noise)[:n]).resolution_
        for n, k in ((4000, 0), (4000, 1), (100, 1))
    )
    assert clean > noisy > few > 1


@pytest.mark.parametrize(("resolution", "n_inputs"), [(100, 9), (10**6, 4), (2, 30), (None, 30)])
def test_a_lattice_too_large_is_refused(resolution, n_inputs):
    inputs = np.random.default_rng(0).random((2000, n_inputs))
    with pytest.raises(ValueError, match="name fewer inputs in premise"):
        LatticeRegressor(resolution).fit(inputs, inputs[:, 0])
