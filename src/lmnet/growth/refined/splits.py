"""A round of growth for any objective: which leaves to split, and along which planes.

Each gate is refined afterwards, so a rough plane will do.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.linalg

from lmnet.estimation.estimate import AnyObjective, Effort, Estimate
from lmnet.estimation.linear.least_squares import moments
from lmnet.estimation.objective.base import Residuals
from lmnet.estimation.structure.tree import TreeStructure
from lmnet.model.arrays import Floats

_GROWTH = 0.4  # the share of the leaves that split in a round
_STEEPNESS = 2.0  # the standard deviation of a new gate's argument in its leaf
_FAINT = 0.02  # rows below this share of a leaf's highest validity have no say in its split
_SEARCH_ROWS = 2000
_RANDOM_DIRECTIONS = 6
_AXES = 10  # the most relevant ones are tried


class SplitCandidate(NamedTuple):
    gain: float  # by which it would lower the cost
    node: int
    term_anchor: Floats  # (terms,)
    gate_anchor: Floats  # (1 + axes,)
    gate: Floats  # (1 + axes,)


def split_leaves(
    estimate: Estimate[AnyObjective],
    limit: int,
    min_rows: float,
    effort: Effort,
    rng: np.random.Generator,
) -> Estimate[AnyObjective] | None:
    """The estimate after a round of splits, with at most `limit` leaves.
    None if no leaf can give each of two children `min_rows`.

    Two equal children change nothing. Their contrast is fitted first, while the gates are held.
    """
    structure, parameters = estimate.objective.structure, estimate.network_parameters
    if not isinstance(structure, TreeStructure) or structure.n_models >= limit:
        return None
    residuals = estimate.objective.residuals(estimate.parameters)
    partition = structure.layout.network(parameters)[0]
    leaves = zip(partition.tree.leaves.tolist(), partition.flow(residuals.data.z)[0], strict=True)
    candidates = [
        _best_split(node, validity, residuals, structure.hyperparameters.gates.columns[1:], rng)
        for node, validity in leaves
        if validity @ residuals.data.weights > 2 * min_rows
    ]
    if not candidates:
        return None
    candidates.sort(key=lambda candidate: -candidate.gain)
    room, count = limit - structure.n_models, max(1, round(_GROWTH * structure.n_models))
    chosen = candidates[: room if room < 1.5 * count else count]  # no small round at the end
    _, nodes, term_anchors, gate_anchors, new_gates = map(np.array, zip(*chosen, strict=True))

    models, gates = structure.layout.unpack(parameters)
    models, gates = np.pad(models, [(0, 0), (0, len(nodes)), (0, 0)]), np.vstack([gates, new_gates])
    larger = structure.split(nodes, term_anchors, gate_anchors)
    objective = estimate.objective.with_structure(larger)
    others = estimate.parameters[: -len(parameters)]
    parameters = np.append(others, structure.layout.pack(models, gates))
    damping = max(estimate.damping, 1.0)
    split = replace(estimate, objective=objective, parameters=parameters, damping=damping)
    return split.stepped(effort, n_held=gates.size)


def _best_split(
    node: int,
    validity: Floats,
    residuals: Residuals,
    gate_precision: Floats,
    rng: np.random.Generator,
) -> SplitCandidate:
    """The gate through a leaf's centre whose contrast would explain most of the residuals.

    `validity` (rows,) is the leaf's, and `gate_precision` (axes,) the prior's.
    """
    field = np.flatnonzero(validity >= _FAINT * validity.max())
    rows = field[:_SEARCH_ROWS]
    data, phi, errors = residuals.data.take(rows), validity[rows], residuals.values[:, rows]
    weights = residuals.weights[:, rows] * (len(field) / len(rows))
    share = phi * data.weights / (phi @ data.weights)
    term_anchor, centre = np.append(0.0, data.terms[1:] @ share), data.z @ share
    terms, z = data.terms - term_anchor[:, None], data.z - centre[:, None]

    directions = _directions(z, share, phi * weights * errors, gate_precision, rng)
    normals = np.vstack([directions, residuals.normals])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
    arguments = normals @ z
    steepness = _STEEPNESS / (np.sqrt(np.square(arguments) @ share) + 1e-3)[:, None]
    signed = 0.5 * np.tanh(0.5 * steepness * arguments) * phi  # the contrast's factor in the blend
    gains = np.zeros(len(normals))
    for e, w, precision in zip(errors, weights, residuals.precision, strict=True):
        # The leaf's model can move too, so what that could explain is projected out.
        of_leaf = _regularised(moments(terms, (phi * phi * w)[None])[0], precision)
        of_contrast = _regularised(moments(terms, signed * signed * w), precision)
        mixed = moments(terms, signed * (phi * w))
        gram = of_contrast - mixed @ np.linalg.solve(of_leaf, mixed)
        gradient = (signed * (w * e)) @ terms.T
        gains += (np.linalg.solve(gram, gradient[..., None])[..., 0] * gradient).sum(axis=1) / 2
    k = gains.argmax()
    gate = np.append(0.0, steepness[k] * normals[k])
    return SplitCandidate(gains[k], node, term_anchor, np.append(0.0, centre), gate)


def _regularised(gram: Floats, precision: Floats) -> Floats:
    return gram + np.eye(len(precision)) * (precision + 1e-10 * gram)


def _directions(
    z: Floats, share: Floats, errors: Floats, precision: Floats, rng: np.random.Generator
) -> Floats:
    """Normals (candidates, axes): the axes, the two directions in which the weighted errors
    (outputs, rows) bend most, and draws from the prior."""
    relevance = np.sqrt(precision.min() / precision)
    covariance, *bends = moments(z * relevance[:, None], np.vstack([share, errors]))
    covariance += np.eye(len(z)) * (0.1 * covariance.trace() / len(z) + 1e-12)
    strongest = max(bends, key=lambda bend: np.square(bend).sum())
    extremes = scipy.linalg.eigh(strongest, covariance, check_finite=False)[1][:, [0, -1]].T
    oblique = np.vstack([extremes, rng.standard_normal((_RANDOM_DIRECTIONS, len(z)))]) * relevance
    return np.vstack([np.eye(len(z))[np.argsort(precision, kind="stable")[:_AXES]], oblique])
