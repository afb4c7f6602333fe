"""The search for the plane that best splits one leaf between two local models."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmnet.estimation.data import Data
from lmnet.estimation.linear.least_squares import LeastSquares, moments
from lmnet.growth.loop import first_least
from lmnet.model.arrays import Flags, Floats

# A new gate's argument changes by this much from one child's centre to the other's, which gives
# each an activation above 0.99 before the gates above take their share.
SPAN = 12.0
# Per standard deviation. The search uses a softer gate than that, because the error then has
# fewer local minima, and the planes found leave more even halves for later splits.
_SEARCH_STEEPNESS = 4.0
_OFFSETS = np.array([-1.2, -0.6, 0.6, 1.2])  # further starts, in standard deviations
_MAX_ITERATIONS = 6
_ENOUGH = 0.005  # an iteration that gains less than this share is the last
_MAX_TURN = 0.7  # of one iteration, in radians or standard deviations
_FLAT = 1e-10  # a direction with less variance than this share of the largest holds no data
# A row counts for a child only if it lies this far beyond the gate's midpoint, so that
# sharpening can always hand it over in full.
_MARGIN = 0.1


def sigmoid(argument: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * argument)


class Trial(NamedTuple):
    """Two local models, estimated on both sides of a plane."""

    plane: Floats  # (1 + directions,): an offset and a unit normal, in whitened coordinates
    error: float
    psi: Floats  # (rows,)
    inverses: Floats  # (2, terms, terms)
    local: Floats  # (2, outputs, rows)


@dataclass(frozen=True)
class PlaneSearch:
    """One leaf's rows, each with its weight `q`, and what the two children must satisfy."""

    data: Data
    q: Floats
    inside: Flags  # the rows that would remain if every gate above were a hard switch
    prior: Floats  # the moments that each child borrows
    min_rows: float  # the weight of rows `inside` that each child needs
    least_squares: LeastSquares
    smoothness: float

    def best_gate(
        self, residual: Floats, inherited: Floats | None, oblique: bool
    ) -> tuple[Floats, float] | None:
        """The gate (1 + axes,) and the error that it leaves, or None if no plane has enough rows.

        `residual` (outputs, rows) is the unsplit leaf's; `inherited` is the parent's normal.
        """
        share = self.q / self.q.sum()
        centre = self.data.z @ share
        centred = self.data.z - centre[:, None]
        covariance = (centred * share) @ centred.T
        variances, directions = np.linalg.eigh(covariance)
        filled = variances > _FLAT * variances[-1] + 1e-24
        if not filled.any():
            return None
        whitener = (directions[:, filled] / np.sqrt(variances[filled])).T
        colouring = directions[:, filled] * np.sqrt(variances[filled])
        points = np.vstack([self.data.terms[0], whitener @ centred])
        axes = np.flatnonzero(covariance.diagonal() > _FLAT * variances[-1])
        normals = [colouring[axes]]
        if oblique and len(whitener) > 1:
            normals.append(_curved_directions(points[1:], share * residual))
            if inherited is not None:
                normals.append((inherited @ colouring)[None])
        starts = np.vstack(normals)
        starts /= np.linalg.norm(starts, axis=1, keepdims=True) + 1e-300
        found = self._start(starts, points)
        if found is None:
            return None
        index, trial = found
        if not oblique:
            whitener = np.zeros((1, len(centre)))
            whitener[0, axes[index]] = covariance[axes[index], axes[index]] ** -0.5
            points = np.vstack([points[0], whitener @ centred])
            trial = trial._replace(plane=np.array([trial.plane[0], 1.0]))
        trial = self._descend(trial, points)
        normal = trial.plane[1:] @ whitener
        gate = np.append(trial.plane[0] - normal @ centre, normal)
        return gate * self._steepness(trial.plane @ points), trial.error

    def _steepness(self, distance: Floats) -> float:
        """The gate's steepness, in inverse proportion to the distance between the centres."""
        left, right = self.q * (distance <= 0), self.q * (distance > 0)
        apart = right @ distance / right.sum() - left @ distance / left.sum()
        return SPAN / (apart * self.smoothness)

    def _start(self, normals: Floats, points: Floats) -> tuple[int, Trial] | None:
        """The best of the planes through the centre, and of some parallel to that one."""
        found = self._best(np.column_stack([np.zeros(len(normals)), normals]), points)
        if found is None:  # skewed rows: the centre lies in the tail, so cut at the medians
            medians = np.median(normals @ points[1:, self.inside], axis=1)
            return self._best(np.column_stack([-medians, normals]), points)
        index, trial = found
        shifted = np.column_stack([_OFFSETS, np.tile(normals[index], (len(_OFFSETS), 1))])
        other = self._best(shifted, points)
        return index, other[1] if other and other[1].error < trial.error else trial

    def _best(self, planes: Floats, points: Floats) -> tuple[int, Trial] | None:
        """Estimate both children for each plane (planes, 1 + directions), and keep the best."""
        data, n_terms = self.data, self.data.n_terms
        arguments = (planes * (_SEARCH_STEEPNESS / self.smoothness)) @ points
        counted = data.weights * self.inside
        smaller_side = np.minimum((arguments > _MARGIN) @ counted, (arguments < -_MARGIN) @ counted)
        allowed = smaller_side >= self.min_rows
        if not allowed.any():
            return None
        psi = sigmoid(arguments)
        right = psi * self.q
        sides = moments(data.columns, np.concatenate([self.q - right, right])) + self.prior
        inverses = np.linalg.inv(self.least_squares.gram(sides))
        coefficients = sides[:, n_terms:, :n_terms] @ inverses
        local = coefficients.reshape(-1, n_terms) @ data.terms
        local = local.reshape(2, len(planes), data.n_outputs, -1)
        residual = data.y - local[0] - psi[:, None] * (local[1] - local[0])
        errors = np.where(allowed, ((residual * residual) @ self.q).sum(axis=1), np.inf)
        k = first_least(errors)
        return k, Trial(planes[k], errors[k], psi[k], inverses[k :: len(planes)], local[:, k])

    def _descend(self, trial: Trial, points: Floats) -> Trial:
        """Gauss-Newton steps on the plane, with both children estimated anew at each."""
        for _ in range(_MAX_ITERATIONS):
            step = self._newton_step(trial, points)
            planes = trial.plane + np.outer([2.0, 0.7], step)
            planes /= np.linalg.norm(planes[:, 1:], axis=1, keepdims=True)
            found = self._best(planes, points)
            if found is None or found[1].error >= trial.error:
                break
            previous, trial = trial, found[1]
            if trial.error > (1 - _ENOUGH) * previous.error:
                break
        return trial

    def _newton_step(self, trial: Trial, points: Floats) -> Floats:
        """The Gauss-Newton step. Its Jacobian includes how the two estimates follow the plane."""
        terms, psi = self.data.terms, trial.psi
        normal = np.append(0.0, trial.plane[1:])
        tangent = np.eye(len(normal)) - np.outer(normal, normal)  # the steepness stays fixed
        d_psi = (tangent @ points) * (_SEARCH_STEEPNESS / self.smoothness * psi * (1 - psi))
        weighted = d_psi * self.q
        system = np.zeros((len(normal) + 1, len(normal) + 1))
        for y, left, right in zip(self.data.y, *trial.local, strict=True):
            d_left = (weighted * (left - y)) @ terms.T @ trial.inverses[0]
            d_right = (weighted * (y - right)) @ terms.T @ trial.inverses[1]
            jacobian = d_psi * (right - left) + d_left @ terms
            jacobian += ((d_right - d_left) @ terms) * psi
            residual = y - left - psi * (right - left)
            system += moments(np.vstack([jacobian, residual]), self.q[None])[0]
        hessian, gradient = system[:-1, :-1], system[:-1, -1]
        damping = 1e-3 * hessian.trace() / len(normal) + 1e-100
        step = np.linalg.solve(hessian + damping * np.eye(len(normal)), gradient)
        return step * (_MAX_TURN / max(float(np.linalg.norm(step)), _MAX_TURN))


def _curved_directions(points: Floats, residual: Floats) -> Floats:
    """The two directions along which weighted residuals (outputs, rows) curve most, up and down."""
    curvatures = moments(points, residual)
    _, vectors = np.linalg.eigh(curvatures[np.square(curvatures).sum(axis=(1, 2)).argmax()])
    return vectors[:, [0, -1]].T
