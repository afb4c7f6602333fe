"""The covariance under which one output's measurements are most likely."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import softmax

from lmnet.model import kernels, shapes
from lmnet.model.arrays import Floats, Ints

_ROWS = 800  # that the widths are learned from
_START_ROWS = 200  # on which several starts are tried
MANY_ROWS = 3000  # among more, trees nearly always win, so the best start has to do
_ITERATIONS = 40
_SCATTER = 1.5  # of the widths' logarithms, a priori
_LEAST_NOISE = 1e-11  # of the units' variance; less would need more digits than there are
_MOST_SCALES = 3


class Observations(NamedTuple):
    """Standardised measurements of one output, in random order."""

    z: Floats  # (rows, axes)
    y: Floats  # (rows,)
    weights: Floats  # (rows,)
    groups: Ints  # (rows,): the rows of a group may share a part of their error

    def take(self, rows: slice | Ints) -> "Observations":
        return Observations(self.z[rows], self.y[rows], self.weights[rows], self.groups[rows])


@dataclass(frozen=True)
class Covariance:
    """The covariance of a function and of the errors in its measurements.

    The function's is `variance * sum_s shares[s] * profile(|(z - z') / widths[s]|²)`. Each scale
    s has its own widths, so a function may be a sum of parts in different inputs. The errors' is
    `variance * (noise / weight + shared)`, where `shared` is common to the rows of a group.
    """

    profile: str
    log_errors: Floats  # of noise and shared
    log_scales: Floats  # (scales, 1 + axes): of each one's size, and of its widths
    variance: float = 1.0
    cost: float = np.inf  # minus the logarithm of the evidence and of the prior

    @classmethod
    def of(cls, seen: Observations) -> "Covariance":
        """The best of the profiles, each from a start with much noise and one with little."""
        n_axes = seen.z.shape[1]
        n_starts = 3 if len(seen.y) <= MANY_ROWS else 1
        few, found = seen.take(slice(_START_ROWS)), []
        scale = np.append(0.0, np.full(n_axes, np.log(n_axes) / 2 + 0.3))[None]
        for profile in shapes.catalogue("profiles"):
            starts = (cls(profile, np.full(2, noise), scale).tuned(few) for noise in (-3.0, -10.0))
            found.append(_best(starts).extended(few, n_starts))
        if not _START_ROWS < len(seen.y) <= MANY_ROWS:
            return _best(found)
        more = seen.take(slice(_ROWS // 2))
        best = _best(each.tuned(more) for each in found).extended(more, 1)
        return best.tuned(seen) if len(seen.y) > len(more.y) else best

    @cached_property
    def shares(self) -> Floats:
        """(scales,). They sum to one."""
        return softmax(self.log_scales[:, 0])

    @cached_property
    def widths(self) -> Floats:
        """(scales, axes)."""
        return np.exp(self.log_scales[:, 1:])

    def between(self, first: Floats, second: Floats) -> Floats:
        """The correlations between points (rows, axes) and others."""
        profile = shapes.find("profiles", self.profile)
        squares = (cdist(first / widths, second / widths, "sqeuclidean") for widths in self.widths)
        return np.tensordot(self.shares, list(map(profile, squares)), 1)

    def extended(self, seen: Observations, n_starts: int) -> "Covariance":
        """With as many further scales as the evidence supports, each the best of random starts."""
        if len(self.shares) == _MOST_SCALES:
            return self
        rng = np.random.default_rng(len(self.shares))
        largest = self.log_scales[self.shares.argmax()]
        of_widths = rng.normal(-0.5, 1, (n_starts, len(largest) - 1))
        changes = np.column_stack([np.full(n_starts, -4.0), of_widths])
        starts = (np.vstack([self.log_scales, new]) for new in largest + changes)
        more = _best(replace(self, log_scales=start).tuned(seen) for start in starts)
        return more.extended(seen, n_starts) if more.cost < self.cost else self

    def tuned(self, seen: Observations) -> "Covariance":
        """After some quasi-Newton steps on the evidence of the first rows."""
        seen = seen.take(slice(_ROWS))

        def at(logs: Floats) -> Covariance:
            log_scales = logs[2:].reshape(len(self.shares), -1)
            return replace(self, log_errors=logs[:2], log_scales=log_scales)

        # No row can tell of a width as short as the spacing of an input's levels.
        spacings = (np.ptp(axis) / max(len(np.unique(axis)) - 1, 1) for axis in seen.z.T)
        of_widths = [(np.log(np.clip(1.5 * step, 0.02, 1.2)), 7.0) for step in spacings]
        of_scale = [(-20.0, 20.0), *of_widths]
        found = minimize(
            lambda logs: at(logs).evidence(seen)[:2],
            np.append(self.log_errors, self.log_scales),
            jac=True,
            bounds=[(np.log(_LEAST_NOISE), 5.0)] * 2 + of_scale * len(self.shares),
            options={"maxiter": _ITERATIONS, "maxfun": 2 * _ITERATIONS, "ftol": 1e-5},
        )
        return replace(at(found.x), variance=at(found.x).evidence(seen)[2], cost=found.fun)

    def evidence(self, seen: Observations) -> tuple[float, Floats, float]:
        """The cost at the best variance, its gradient by the logarithms, and that variance."""
        y, profile = seen.y, shapes.find("profiles", self.profile)
        noise, shared = np.exp(self.log_errors)
        points = seen.z / self.widths[:, None]
        is_shared = np.equal.outer(seen.groups, seen.groups)
        squares = np.array([cdist(scaled, scaled, "sqeuclidean") for scaled in points])
        values, slopes = kernels.with_slopes(profile.formula)(squares, profile.reach)
        correlations = np.tensordot(self.shares, values, 1)
        matrix = correlations + shared * is_shared + np.diag(noise / seen.weights)
        lower, failed = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)
        if failed:
            return 1e10, np.zeros(2 + self.log_scales.size), 1.0
        solution, inverse = lapack.dpotrs(lower, y, lower=1)[0], lapack.dpotri(lower, lower=1)[0]
        variance = y @ solution / len(y) + 1e-20
        by_matrix = (inverse + np.tril(inverse, -1).T - np.outer(solution, solution / variance)) / 2
        by_noise = noise * by_matrix.diagonal() @ (1 / seen.weights)
        by_shared = shared * by_matrix[is_shared].sum()
        by_shares = np.tensordot(values, by_matrix)
        slopes *= by_matrix
        pulls = slopes @ points - slopes.sum(axis=2)[..., None] * points
        by_widths = 4 * (pulls * points).sum(axis=1)
        by_sizes = by_shares - self.shares @ by_shares
        by_scales = self.shares[:, None] * np.column_stack([by_sizes, by_widths])
        # The widths of a scale are alike a priori, and each costs half a nat, as in Akaike's rule.
        apart = (self.log_scales[:, 1:].T - self.log_scales[:, 1:].mean(axis=1)).T / _SCATTER
        by_scales[:, 1:] += apart / _SCATTER
        of_data = len(y) * np.log(variance) / 2 + np.log(lower.diagonal()).sum()
        of_prior = (apart**2 + 1).sum() / 2
        return of_data + of_prior, np.append([by_noise, by_shared], by_scales), variance


def _best(candidates: Iterable[Covariance]) -> Covariance:
    return min(candidates, key=lambda covariance: covariance.cost)
