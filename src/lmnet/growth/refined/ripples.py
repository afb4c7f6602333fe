"""Noticing a fit that has taken a ripple for noise.

No single split explains much of a wave, or of a bend through a few points, so the evidence gives
up too soon. But unlike noise, such residuals agree with their neighbours'.
"""

import numpy as np
from scipy.spatial import KDTree

from lmnet.estimation.data import Data
from lmnet.model.arrays import Floats

_ROWS = 2000
_AGREEMENT = 0.5  # the correlation between neighbours' residuals
_UNEXPLAINED = 0.01  # of an output's variance; a fit that leaves less has not missed a ripple


def roughness(data: Data, residual: Floats) -> Floats:
    """(outputs,): the mean square by which residuals differ from their neighbours', which bounds
    the noise. It is infinite for an output whose residuals are like noise."""
    z, first = np.unique(data.z[:, :_ROWS].T, axis=0, return_index=True)
    if len(z) < 3:
        return np.full(len(residual), np.inf)
    errors = residual[:, first]
    rough = np.square(errors - errors[:, KDTree(z).query(z, [2])[1][:, 0]]).mean(axis=1) / 2
    mse = np.square(errors).mean(axis=1)
    agreement = 1 - rough / (mse + 1e-300)
    is_smooth = (mse > _UNEXPLAINED) & (agreement > _AGREEMENT)
    return np.where(is_smooth, rough, np.inf)
