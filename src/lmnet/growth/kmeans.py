"""K-means, with centres that depend neither on the data's units nor on the number of threads.

The points (axes, rows) are standardised and in random order. The centres are (centres, axes).
"""

import functools

import numpy as np
import scipy.cluster.vq
from scipy.spatial.distance import cdist
from threadpoolctl import ThreadpoolController

from lmnet.model.arrays import Floats

_MAX_STEPS = 20
_controller = functools.cache(ThreadpoolController)


def kmeans(points: Floats, weights: Floats, count: int) -> Floats:
    """Up to `count` centres of weighted points."""
    from sklearn.cluster import KMeans

    rows = _rounded(points.T)
    seeds = _seeds(rows, count)
    model = KMeans(len(seeds), init=seeds, max_iter=_MAX_STEPS, tol=0)
    with _controller().limit(limits=1, user_api="openmp"):
        labels = model.fit_predict(rows, sample_weight=weights)
    sums = np.array([np.bincount(labels, weights * axis) for axis in points]).T  # without rounding
    mass = np.bincount(labels, weights)
    return sums[mass > 0] / mass[mass > 0, None]


def cover(points: Floats, count: int) -> Floats:
    """Up to `count` centres after two steps of k-means, which are all that a cover needs.

    Every fit calls this. SciPy takes no weights, but saves 1 ms a call and 0.1 s of imports.
    """
    rows = _rounded(points.T)
    seeds = _seeds(rows, count)
    if len(seeds) == 1:  # SciPy would read a single number as the count
        return rows.mean(axis=0, keepdims=True)
    return scipy.cluster.vq.kmeans(rows, seeds, thresh=np.finfo(float).max)[0]


def _rounded(rows: Floats) -> Floats:
    """The rows to six decimals. Other units change the last bits, which would decide ties."""
    return np.rint(np.ascontiguousarray(rows) * 2**20) / 2**20


def _seeds(rows: Floats, count: int) -> Floats:
    """First centres: half on random rows, and half each on the row farthest from all so far.

    For 512 centres of 3,000 rows in 8 axes this takes 10 ms, and scikit-learn's k-means++ 90 ms.
    """
    rows = rows[: 8 * count]
    distinct = np.sort(np.unique(rows, axis=0, return_index=True)[1])
    chosen = distinct[: (count + 1) // 2].tolist()
    squares = cdist(rows[chosen], rows, "sqeuclidean").min(axis=0)
    while len(chosen) < count and squares.max() > 0:
        chosen.append(squares.argmax())
        squares = np.minimum(squares, cdist(rows[chosen[-1:]], rows, "sqeuclidean")[0])
    return rows[chosen]
