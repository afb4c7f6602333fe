"""How much a network relies on each input."""

import numpy as np

from lmnet.estimation.data import Problem
from lmnet.model.network import BareNetwork

_ROWS = 500
_VALUES = 20_000  # with many inputs, fewer rows are enough


def relevance(network: BareNetwork, problem: Problem) -> dict[str, list[float]]:
    """The RMS change of the standardised outputs when an input's values are shuffled among the
    rows: everywhere, in the premise only, and in the local models only. Each as shares."""
    features = network.features
    X = problem.rows.X[: min(_ROWS, _VALUES // len(network.inputs))]
    z, terms = features.evaluate(X)
    usual = network.respond(z, terms)
    changes = np.zeros((3, X.shape[1]))
    for j in range(X.shape[1]):
        shuffled = X.copy()
        shuffled[:, j] = np.roll(X[:, j], 1)  # the rows are in random order
        other_z, other_terms = features.evaluate(shuffled)
        for role, parts in enumerate([(other_z, other_terms), (other_z, terms), (z, other_terms)]):
            changes[role, j] = np.sqrt(np.mean(np.square(network.respond(*parts) - usual)))
    changes[changes < 1e-12] = 0.0
    shares = changes / np.maximum(changes.sum(axis=1, keepdims=True), 1e-12)
    return dict(zip(("total", "premise", "consequent"), shares.tolist(), strict=True))
