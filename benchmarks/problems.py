"""The test functions and the data protocol that the benchmarks share."""

import json
from pathlib import Path

import numpy as np
import pandas as pd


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


def friedman(n_rows, noise, seed, n_inputs=5):
    """Friedman's first function (1991). Inputs after the fifth are irrelevant."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, n_inputs))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
    return X, y + 10 * X[:, 3] + 5 * X[:, 4] + noise * rng.standard_normal(n_rows)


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
