"""The region that is known to be safe. A plant may not survive the corners of its box."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import nnls

from lmnet.model.arrays import Floats, require
from lmnet.model.features.scaling import Scaling
from lmnet.trust.domain import find_domain

_ROWS = 2000  # a sample's hull lies inside the whole one
_SLACK = 1e-6  # standard deviations


def surrounded_by(X: Floats) -> Callable[[Any], bool]:
    """A test that a point is in the convex hull and the domain of X, (rows, inputs)."""
    X = np.random.default_rng(0).permutation(np.unique(X, axis=0))[:_ROWS]
    refusal = "there are too few measurements to show the inputs' ranges; give them with --bound"
    require(len(X) > 1, refusal)
    scaling = Scaling.of(X, np.ones(len(X)))
    u = scaling.apply(X)
    domain, corners = (
        find_domain(u, None, u.min(axis=1), u.max(axis=1)),
        np.vstack([u, np.ones(len(X))]),
    )

    def holds(point: Any) -> bool:
        place = scaling.apply(np.array(point, dtype=float, ndmin=2))
        return bool(domain.contains(place)[0] and nnls(corners, np.append(place, 1.0))[1] < _SLACK)

    return holds
