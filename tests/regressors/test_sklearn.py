import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kinds import CLASSES, surface
from lmnet import LatticeRegressor


@parametrize_with_checks([r(premise=[0]) if r is LatticeRegressor else r() for r in CLASSES])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("regressor", CLASSES)
def test_search_over_a_pipeline(regressor):
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), regressor())
    option = f"{pipeline.steps[-1][0]}__premise"
    grid = {option: [["T [K]"], ["speed", "load"]]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*surface(200))
    assert search.best_params_[option] == ["speed", "load"]
    assert np.max(search.cv_results_["mean_test_score"]) > 0.95
