import numpy as np
import pytest
from numpy.testing import assert_allclose

import lmnet
from kinds import surface
from lmnet import ClusterRegressor


def stripes():
    """Two long, slanted clusters side by side, each with its own plane."""
    rng = np.random.default_rng(0)
    along, side = rng.normal(size=600), rng.choice([-1.0, 1.0], 600)
    across = 0.8 * side + rng.normal(0, 0.1, 600)
    return np.column_stack([along + across, along - across]), side * (along + 3)


@pytest.mark.parametrize("clustering", ["gustafson-kessel", "gath-geva"])
def test_fuzzy_clusters_are_oblique(clustering):
    model = ClusterRegressor(2, clustering=clustering).fit(*stripes())
    assert model.score(*stripes()) > 0.999
    partition = model.network_.members[0].partition
    assert_allclose(np.abs(partition.axes), np.sqrt(0.5), atol=0.1)
    assert (partition.widths[:, 1] > 4 * partition.widths[:, 0]).all()


def test_kmeans_widths_follow_the_neighbours():
    x = np.repeat([0.0, 1.0, 10.0], 20)[:, None]
    rules = (
        ClusterRegressor(3, clustering="k-means")
        .fit(x, x[:, 0] ** 2)
        .rules()
        .sort_values("mean[x0]")
    )
    assert_allclose(rules["mean[x0]"], [0, 1, 10], atol=1e-9)
    assert_allclose(3 * rules["sigma[x0]"], np.sqrt([50.5, 41, 90.5]), rtol=1e-6)


def test_the_wide_gaussian_reactivates_behind_the_narrow_one():
    x = np.append(np.linspace(0, 0.8, 200), np.linspace(0.85, 1, 200))[:, None]
    model = ClusterRegressor(2, clustering="gath-geva").fit(
        x, np.where(x[:, 0] < 0.82, 0, 5) + x[:, 0]
    )
    (found,) = model.reactivation().to_dict("records")
    assert model.rules()["centre[x0]"][found["rule"]] < 0.6
    assert found["at[x0]"] > 1
    assert not found["in_domain"]
    assert model.validity([[found["at[x0]"]]])[0, found["rule"]] == pytest.approx(found["peak"])
    assert found["dip"] < 0.2 < 0.9 < found["peak"]


@pytest.mark.parametrize(
    "regressor", [lmnet.HilomotRegressor, lmnet.FractalRegressor, lmnet.LatticeRegressor]
)
def test_trees_and_lattices_have_one_peak_along_any_line(regressor):
    X, y = surface()
    model = regressor().fit(X, y)
    assert model.reactivation().empty
    for start, end in X.to_numpy()[:40].reshape(20, 2, 3):
        validity = model.validity(start + np.linspace(-1, 2, 200)[:, None] * (end - start))
        rising, falling = (
            np.maximum.accumulate(validity),
            np.maximum.accumulate(validity[::-1])[::-1],
        )
        assert_allclose(validity, np.minimum(rising, falling), atol=1e-9)


def test_equal_gaussians_do_not_reactivate():
    x = np.linspace(0, 1, 200)[:, None]
    assert lmnet.LolimotRegressor(2).fit(x, x[:, 0] ** 2).reactivation(margin=10).empty
