"""The choice of inputs to warp."""

import numpy as np

from lmnet.estimation.data import Problem
from lmnet.estimation.robust import OutlierScreen, fences
from lmnet.model.arrays import Floats
from lmnet.model.features.scaling import Scaling
from lmnet.model.features.warp import Warp

_ROWS = 4000
_LEAST_ROWS = 20  # and two more for each input
_SKEWED = 0.7  # only an input with more skewness than this,
_HEAVY_TAILED = 6.0  # or more kurtosis than this, is considered
_LEAST_LEVELS = 5
_WIDTHS = np.array([3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003])  # in typical distances from the origin
_DEGREE = 4


def choose_warp(problem: Problem) -> Warp | None:
    """Warp a skewed input only if that makes the outputs a simpler function of it.

    The judge is BIC, for a model that is a polynomial in that input and linear in the others.
    So an output that is linear in a skewed input stays linear.
    """
    data = problem.sample(_ROWS)
    if len(data) < _LEAST_ROWS + 2 * len(problem.features.inputs):
        return None
    u = problem.features.standardise(problem.rows.X[:_ROWS])
    low, high = fences(u.T)
    is_inside = ((low <= u.T) & (high >= u.T)).all(axis=1)
    is_sound = is_inside & ~OutlierScreen(data).gross_targets().any(axis=0)
    roots = np.sqrt(data.weights * is_sound)
    warped, chosen = u.copy(), {}
    for j in sorted({*problem.features.premise, *problem.features.consequent}):
        candidates = _candidates(u[j])
        if not candidates:
            continue
        others = np.vstack([np.ones(len(data)), np.delete(warped, j, axis=0)]) * roots
        gram = others @ others.T + 1e-9 * len(data) * np.eye(len(others))
        projector = np.linalg.solve(gram, others)
        curves = [u[j], *(np.arcsinh((u[j] - origin) / width) for origin, width in candidates)]
        scores = np.array([_bic(curve, data.y, roots, others, projector) for curve in curves])
        scores[1:] += np.log(len(data))
        if best := int(scores.argmin()):
            chosen[j], warped[j] = candidates[best - 1], curves[best]
    if not chosen:
        return None
    origin, width = np.array(list(chosen.values())).T
    columns = np.array(list(chosen))
    return Warp(columns, origin, width, Scaling.of(warped[columns].T, data.weights))


def _candidates(values: Floats) -> list[tuple[float, float]]:
    """Origins and widths: from the crowded end of a skewed input, and about the median."""
    if len(np.unique(values)) < _LEAST_LEVELS:
        return []
    standard = (values - values.mean()) / values.std()
    skewness, kurtosis = np.mean(standard**3), np.mean(standard**4)
    origins = [np.median(values)] if kurtosis > _HEAVY_TAILED else []
    if abs(skewness) > _SKEWED:
        origins.append(values.min() if skewness > 0 else values.max())
    return [
        (float(origin), width)
        for origin in origins
        for width in _WIDTHS * np.median(np.abs(values - origin)[values != origin])
        if width > 1e-14
    ]


def _bic(curve: Floats, y: Floats, roots: Floats, others: Floats, projector: Floats) -> float:
    """The least over the polynomial's degree. Orthogonal powers give all degrees at once."""
    unit = (curve - curve.mean()) / curve.std()
    columns = np.vstack([np.vander(unit, _DEGREE + 1, increasing=True).T[1:], y]) * roots
    columns -= columns @ others.T @ projector
    powers, targets = np.linalg.qr(columns[:_DEGREE].T)[0], columns[_DEGREE:]
    total = np.square(targets).sum(axis=1, keepdims=True)
    left = np.maximum(total - np.cumsum(np.square(targets @ powers), axis=1), 1e-12 * len(curve))
    penalty = np.log(len(curve)) * np.arange(_DEGREE) * len(y)
    return float(((len(curve) - len(others) - _DEGREE) * np.log(left).sum(axis=0) + penalty).min())
