"""Small simulated plants."""

import numpy as np
from scipy.signal import lfilter


def steps(n, seed=0, width=1):
    """Levels between -1 and 1 that are held for random times."""
    rng = np.random.default_rng(seed)
    held = np.cumsum(rng.random((n, width)) < 0.15, axis=0)
    levels = np.take_along_axis(rng.uniform(-1, 1, (n + 1, width)), held, axis=0)
    return levels[:, 0] if width == 1 else levels


def linear(u, dead_time=0):
    """Poles at 0.75 ± 0.37j, a gain of 1.5 and an offset of 10."""
    return 10 + lfilter(np.append(np.zeros(dead_time), [0, 0.2, 0.1]), [1, -1.5, 0.7], u)


def hammerstein(u):
    return linear(np.tanh(3 * u))


def two_by_two(u):
    first = lfilter([0, 0.3], [1, -0.7], u[:, 0] + u[:, 1])
    return np.column_stack(
        [np.tanh(2 * first), 100 * lfilter([0, 0.1], [1, -0.9], u[:, 1] - first)]
    )


def noisy(y, share=0.01, seed=0):
    return y + share * y.std(axis=0) * np.random.default_rng(seed).standard_normal(y.shape)


def nrmse(y, simulated):
    return np.max(np.sqrt(np.mean(np.square(y - simulated), axis=0)) / np.std(y, axis=0))
