"""Finding a loop's state: from the first outputs of a run, or at rest."""

import numpy as np
from scipy.optimize import least_squares, root

from lmnet.model.arrays import Floats
from lmnet.model.system import Simulator

_PRIOR_WIDTH = 2.0  # a run may start farther out than the training runs usually were
_FITTED_ROWS = 500  # later outputs say little more about the initial state
_DIFFERENCE = 1e-6
_SETTLING_STEPS = 300
_MARGINAL = 1e-4  # a pole this close to 1 integrates
_SAME_REST = 0.05  # of an output's range; steady states that are closer count as one


def _prior(simulator: Simulator, u0: Floats) -> tuple[Floats, Floats]:
    """The state given the first input, as a mean and a square root of the covariance."""
    n = simulator.loop.wiring.n_states
    deviation = np.sqrt(simulator.covariance.diagonal().clip(0))
    scale = deviation + 1e-12 * np.abs(simulator.mean) + 1e-150
    correlation = simulator.covariance / np.outer(scale, scale)
    from_u = np.linalg.solve(correlation[n:, n:] + 1e-9 * np.eye(len(u0)), correlation[n:, :n]).T
    variances, directions = np.linalg.eigh(correlation[:n, :n] - from_u @ correlation[n:, :n])
    standard_u = np.clip((u0 - simulator.mean[n:]) / scale[n:], -1e3, 1e3)
    mean = simulator.mean[:n] + scale[:n] * (from_u @ standard_u)
    return mean, scale[:n, None] * directions * np.sqrt(np.maximum(variances, 0) + 1e-6)


def initial_state(simulator: Simulator, u: Floats, y0: Floats) -> Floats:
    """The most likely state at the start of u, given the first outputs, which may hold NaN.

    Whatever they leave open is as it usually was in training, so any number of them will do.
    """
    y0 = y0[:_FITTED_ROWS]
    loop, (mean, roots), is_known = simulator.loop, _prior(simulator, u[0]), ~np.isnan(y0)
    if len(mean) == 0 or not is_known.any():
        return mean
    roots, n_rows = _PRIOR_WIDTH * roots, len(y0)

    def residuals(points: Floats) -> Floats:
        bounds = n_rows * np.arange(len(points) + 1)
        trace = loop.run(mean + points @ roots.T, np.tile(u[:n_rows], (len(points), 1)), bounds)
        errors = np.clip(loop.outputs(trace[:-1]).reshape(-1, *y0.shape) - y0, -1e150, 1e150)
        # A model's error drifts slowly, so the outputs' changes say more than their level suggests.
        levels, changes = errors / simulator.noise[0], np.diff(errors, axis=1) / simulator.noise[1]
        both = np.hstack([levels[:, is_known], changes[:, is_known[1:] & is_known[:-1]]])
        return np.hstack([np.clip(both, -1e15, 1e15), points])

    def jacobian(point: Floats) -> Floats:
        here, *moved = residuals(point + _DIFFERENCE * np.eye(1 + len(point), len(point), -1))
        return (moved - here).T / _DIFFERENCE

    start, options = np.zeros(len(mean)), {"method": "lm", "max_nfev": 40}
    found = least_squares(lambda x: residuals(x[None])[0], start, jacobian, **options)
    return mean + roots @ found.x


def steady_state(simulator: Simulator, u0: Floats) -> Floats | None:
    """The state at rest under a constant input, or None if there is no single one.

    Stable states inside the known range come first, then any stable one, then any at all.
    """
    loop, (mean, roots) = simulator.loop, _prior(simulator, u0)
    wiring, n = loop.wiring, len(mean)
    if n == 0:
        return mean
    scale = np.linalg.norm(roots, axis=1) + np.sqrt(simulator.covariance.diagonal()[:n].clip(0))
    starts = mean + np.vstack([0 * mean, 1.5 * roots.T[-3:], -1.5 * roots.T[-3:]])
    bounds = _SETTLING_STEPS * np.arange(len(starts) + 1)
    settled = loop.run(starts, np.tile(u0, (bounds[-1], 1)), bounds)[bounds[1:] - 1, :n]

    def drift(point: Floats) -> tuple[Floats, Floats]:
        """`x(k+1) - x(k)` and its Jacobian, for a standardised state."""
        signals = loop.signals((mean + scale * point)[None], u0[None])[0]
        A = loop.jacobian(signals[wiring.taps])[:n, :n] * scale / scale[:, None]
        return (signals[wiring.sources] - mean) / scale - point, A - np.eye(n)

    found = []
    for start in (*settled, mean):
        point = root(drift, (start - mean) / scale, jac=True, method="lm").x
        change, slope = drift(point)
        poles = 1 + np.linalg.eigvals(slope)
        is_at_rest = np.abs(change).max() < 1e-9 * (1 + np.abs(point).max())
        if is_at_rest and np.abs(poles - 1).min() > _MARGINAL:
            signals = loop.signals((mean + scale * point)[None], u0[None])
            rank = (np.abs(poles).max() >= 1, simulator.departure(signals) is not None)
            found.append((rank, signals[0]))
    if not found:
        return None
    best = np.array([signals for rank, signals in found if rank == min(rank for rank, _ in found)])
    extent = 4 * loop.network.outputs.scaling.scale[-wiring.n_outputs :]
    is_single = (np.ptp(loop.outputs(best), axis=0) < _SAME_REST * extent).all()
    return best[0, :n] if is_single else None
