"""The test functions and the data protocol that the benchmarks share."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def hyperbola():
    u = np.linspace(0, 1, 100)[:, None]
    return u, 1 / (0.1 + u[:, 0])


def step():
    u = np.linspace(0, 1, 1000)[:, None]
    return u, np.tanh(60 * (u[:, 0] - 0.5)) + u[:, 0] / 2


def corner():
    axis = np.linspace(0, 1, 50)
    u = np.array(np.meshgrid(axis, axis)).reshape(2, -1).T
    return u, 0.1 / (0.1 + (2 - u.sum(axis=1)) / 2)


def friedman_of(X):
    """Friedman's first function (1991). Inputs after the fifth are irrelevant."""
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    return y + 10 * X[:, 3] + 5 * X[:, 4]


def friedman(n_rows, noise, seed, n_inputs=5):
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, n_inputs))
    return X, friedman_of(X) + noise * rng.standard_normal(n_rows)


def rmse(measured, predicted):
    return float(np.sqrt(np.mean(np.square(measured - predicted))))


def static_index(folder):
    return json.loads((Path(folder) / "static" / "index.json").read_text())


def static_split(folder, name, seed=0, target=0):
    """Training and test rows of a static set: a random 80% and the rest."""
    entry = static_index(folder)[name]
    frame = pd.read_csv(Path(folder) / "static" / entry["file"])
    X, y = frame[entry["inputs"]].to_numpy(float), frame[entry["targets"][target]].to_numpy(float)
    order = np.random.RandomState(seed).permutation(len(frame))
    train, test = np.split(order, [int(0.8 * len(frame))])
    return X[train], y[train], X[test], y[test]


# For active learning: a function of points (rows, inputs), its bounds and its budget.
UNIT = (0.0, 1.0)
FEATURES = {
    "step": (lambda X: np.tanh(60 * (X[:, 0] - 0.5)) + X[:, 0] / 2, [UNIT], 60),
    "corner": (lambda X: 0.1 / (0.1 + (2 - X.sum(axis=1)) / 2), [UNIT] * 2, 200),
    "fractal paper": (
        lambda X: np.sin(10 * np.pi * np.sin(np.pi * X[:, 0] ** 3) * (X[:, 0] + 0.5)),
        [(-0.5, 0.5)],
        100,
    ),
    "curved front": (
        lambda X: np.tanh(30 * (X[:, 1] - 0.3 - 0.4 * X[:, 0] ** 2)) + X[:, 0],
        [UNIT] * 2,
        200,
    ),
    "peak": (lambda X: 1 / (0.05 + np.square(X - 0.7).sum(axis=1)), [UNIT] * 3, 300),
}


def two_tanks(u):
    """The lower level of two tanks in series, with free outflows. The pump runs from 0 to 1."""
    upper, lower, levels = 0.3, 0.3, np.empty(len(u))
    for k, pump in enumerate(u):
        levels[k] = lower
        for _ in range(4):
            between = 0.05 * np.sqrt(upper)
            upper = min(max(upper + 0.055 * pump - between, 0.0), 1.0)
            lower = max(lower + between - 0.05 * np.sqrt(lower), 0.0)
    return levels


def saturated(u):
    """A Hammerstein plant: an input from 0 to 1 saturates, and then drives a damped resonance."""
    return lfilter([0, 0.1, 0.08], [1, -1.5, 0.68], np.clip(4 * u - 2, -0.8, 0.6))


def ridges(n_rows, n_inputs, seed=0):
    """Three bent ridges in random directions, with noise. No default was chosen on it."""
    X = np.random.default_rng(seed).uniform(-1, 1, (n_rows, n_inputs))
    a, b, c = (
        np.random.default_rng(n_inputs).normal(size=(3, n_inputs)) @ X.T * np.sqrt(3 / n_inputs)
    )
    return X, np.sin(1.5 * a) + np.tanh(2 * b) * c + 0.1 * np.random.default_rng(seed + 1).normal(
        size=n_rows
    )
