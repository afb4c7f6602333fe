"""Gaussians from clustering."""

from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from lmnet.estimation.data import Data
from lmnet.estimation.linear.least_squares import moments
from lmnet.growth.kmeans import kmeans
from lmnet.model.arrays import Floats
from lmnet.model.partitions.gaussians import Gaussians

Clustering = Literal["gustafson-kessel", "gath-geva", "k-means"]

_NEIGHBOURS = 2  # Moody and Darken's widths: the RMS distance to this many other centres
_SIGMAS_APART = 3.0  # neighbouring centres, as in LOLIMOT
_MAX_ITERATIONS = 40
_CONVERGED = 1e-3  # the largest change of a membership
# Rows on a plane make a cluster's covariance singular. This share of its mean variance, and this
# many rows' worth of the clusters' average, keep it a proper ellipsoid.
_ROUNDNESS = 1e-3
_POOLED_ROWS = 1.0


def cluster(data: Data, count: int, method: Clustering, smoothness: float) -> Gaussians:
    """Up to `count` Gaussians on the premise.

    The two fuzzy methods cluster premise and targets together, so that clusters settle on patches
    where the function is flat. Each Gaussian has its cluster's mean and covariance in the premise.
    """
    centres = kmeans(data.z, data.weights, count)
    if method == "k-means" or len(centres) == 1:
        return _with_neighbour_widths(centres, smoothness)
    points = np.vstack([data.z, data.y])
    memberships = _fuzzy(cdist(centres, data.z.T, "sqeuclidean"))
    memberships = _iterate(points, data.weights, memberships, gath_geva=False)
    if method == "gath-geva":  # it needs a good start
        memberships = _iterate(points, data.weights, memberships, gath_geva=True)
    means, covariances = _statistics(data.z, memberships**2 * data.weights)
    flat = np.flatnonzero(np.ptp(data.z, axis=1) < 1e-9)
    covariances[:, flat, flat] = 1.0  # the same for all, so that a constant input has no say
    variances, axes = np.linalg.eigh(covariances)
    return Gaussians(means, np.sqrt(variances), smoothness, axes=axes.mT)


def _with_neighbour_widths(centres: Floats, smoothness: float) -> Gaussians:
    """Round Gaussians, whose widths follow the distances to the nearest other centres."""
    squares = np.sort(cdist(centres, centres, "sqeuclidean"))[:, 1 : 1 + _NEIGHBOURS]
    widths = np.sqrt(squares.mean(axis=1)) / _SIGMAS_APART if len(centres) > 1 else np.ones(1)
    return Gaussians(centres, np.outer(widths + 1e-9, np.ones(centres.shape[1])), smoothness)


def _fuzzy(squares: Floats) -> Floats:
    """Memberships (clusters, rows) for a fuzziness of 2."""
    closeness = 1 / (squares + 1e-12)
    return closeness / closeness.sum(axis=0)


def _statistics(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Means (clusters, axes) and regularised covariances, for weights (clusters, rows)."""
    sums = moments(np.vstack([np.ones(points.shape[1]), points]), weights + 1e-12)
    mass, means = sums[:, :1, :1], sums[:, 0, 1:] / sums[:, 0, :1]
    scatter = sums[:, 1:, 1:] - mass * means[:, :, None] * means[:, None]
    pooled = _POOLED_ROWS * scatter.sum(axis=0) / mass.sum()
    covariances = (scatter + pooled) / (mass + _POOLED_ROWS)
    floor = _ROUNDNESS * covariances.trace(axis1=1, axis2=2) / len(points) + 1e-10
    return means, covariances + floor[:, None, None] * np.eye(len(points))


def _iterate(points: Floats, weights: Floats, memberships: Floats, gath_geva: bool) -> Floats:
    """Memberships (clusters, rows) after Gustafson and Kessel's iteration, or Gath and Geva's."""
    for _ in range(_MAX_ITERATIONS):
        means, covariances = _statistics(points, memberships**2 * weights)
        whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
        whitened = (w @ points - (w @ m)[:, None] for w, m in zip(whiteners, means, strict=True))
        squares = np.array([np.square(offsets).sum(axis=0) for offsets in whitened])
        log_volume = np.linalg.slogdet(covariances)[1][:, None]
        if gath_geva:  # the distance is the inverse of the posterior probability
            log_prior = np.log(memberships @ weights + 1e-12)[:, None]
            updated = softmax(log_prior - (squares + log_volume) / 2, axis=0)
        else:  # every cluster has the same volume
            updated = _fuzzy(squares * np.exp(log_volume / len(points)))
        change, memberships = np.abs(updated - memberships).max(), updated
        if change < _CONVERGED:
            break
    return memberships
