"""Stacking: the weights with which unlike models are added up (Breiman, 1996)."""

import numpy as np
from scipy.optimize import nnls

from lmnet.model.arrays import Floats, Ints
from lmnet.selection.scores import BY_HEART, capped

_DRAWS = 50
_NEAR_WEIGHT = 3.0  # far errors are those of single trees, and scatter more
_LEAST_WEIGHT = 0.15  # a model with less is not worth its size


def stacking_weights(far: Floats, near: Floats | None, groups: Ints, unseen: float) -> Floats:
    """Weights (models,) that sum to one, and give the least squared error on new points.

    `far` (models, rows) holds the errors of held-out `groups` (rows,). If new points may also lie
    close to the rows, `near` holds those of single rows, and counts in proportion. Each
    model also has an `unseen` error variance of its own. Few rows choose weights poorly, so these
    are a mean over Bayesian bootstraps.
    """
    chances = np.random.default_rng(0).exponential(size=(_DRAWS, groups.max() + 1))[:, groups]
    products = np.einsum("dn,an,bn->dab", chances, far, far) / len(groups)
    products = products + unseen * np.eye(len(far))
    if near is not None:
        near = np.sign(near) * np.sqrt(capped(np.square(near)))
        ratio = np.square(far).mean(axis=1).min() / (np.square(near).mean(axis=1).min() + 1e-300)
        products += near @ near.T / near.shape[1] * _NEAR_WEIGHT * min(ratio, BY_HEART)
    weights = np.mean([_least_error(product) for product in products], axis=0)
    weights[weights < _LEAST_WEIGHT] = 0.0
    return weights / weights.sum()


def _least_error(products: Floats) -> Floats:
    """The w >= 0 of sum one with the least `w @ products @ w`."""
    lower = np.linalg.cholesky(products + np.diag(1e-9 * products.diagonal() + 1e-30))
    weights = nnls(lower.T, np.linalg.solve(lower, np.ones(len(lower))))[0]
    return weights / weights.sum()
